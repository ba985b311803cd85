"""The formats that can be read, and a first look at each file through the one that fits."""

from splitproof.core.reading.base import Format, Head, Options
from splitproof.core.reading.excel import Excel
from splitproof.core.reading.files import Source
from splitproof.core.reading.parquet import Parquet
from splitproof.core.reading.text import Text

FORMATS: dict[str, type[Format]] = {"text": Text, "parquet": Parquet, "excel": Excel}
FORMAT_OF_SUFFIX = {suffix: name for name, kind in FORMATS.items() for suffix in kind.suffixes}


def new_readers() -> dict[str, Format]:
    return {name: kind() for name, kind in FORMATS.items()}


class HeadReader:
    """Takes a first look at the files of one dataset."""

    def __init__(self, options: Options) -> None:
        self._options, self._readers = options, new_readers()

    def read(self, source: Source) -> Head | str:
        """The head, or why the file is not data."""
        return self._readers[source.format].head(source, self._options) if source.size else "empty"
