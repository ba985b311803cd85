"""A first look at each file: its columns, and how its text is written."""

from splitproof.core.reading.base import Head, Options
from splitproof.core.reading.files import Source
from splitproof.core.reading.formats import new_readers


class HeadReader:
    """Takes a first look at the files of one dataset."""

    def __init__(self, options: Options) -> None:
        self._options, self._readers = options, new_readers()

    def read(self, source: Source) -> Head | str:
        """The head, or why the file is not data."""
        return self._readers[source.format].head(source, self._options) if source.size else "empty"
