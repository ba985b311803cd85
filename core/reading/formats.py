"""The formats that can be read, and reading files through whichever fits."""

from splitproof.core.reading.base import Format
from splitproof.core.reading.excel import Excel
from splitproof.core.reading.parquet import Parquet
from splitproof.core.reading.text import Text

FORMATS: dict[str, type[Format]] = {"text": Text, "parquet": Parquet, "excel": Excel}
FORMAT_OF_SUFFIX = {suffix: name for name, kind in FORMATS.items() for suffix in kind.suffixes}


def new_readers() -> dict[str, Format]:
    return {name: kind() for name, kind in FORMATS.items()}
