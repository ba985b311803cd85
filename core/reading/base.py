"""What the reader of a format provides, and what all readers share."""

import re
import unicodedata
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Protocol

import polars as pl
from polars.datatypes import DataTypeClass

from splitproof.core.reading.dialect import Dialect
from splitproof.core.reading.files import Source
from splitproof.core.reading.numbers import Decimal

_INVISIBLE = str.maketrans("", "", "\0\ufeff")

SHORT_FLOATS: dict[DataTypeClass, int] = {pl.Float16: 16, pl.Float32: 32}

LINES_REPORTED = 100
SAMPLE_ROWS = 100


class Options(Protocol):
    """What a user can say about how files are written. None leaves it to the reader."""

    @property
    def separator(self) -> str | None: ...
    @property
    def decimal(self) -> Literal[".", ","] | None: ...
    @property
    def encoding(self) -> str | None: ...
    @property
    def sheet(self) -> str | None: ...


@dataclass(frozen=True)
class Head:
    """What the start of a file says: its columns, and how its cells are written."""

    origin: Source
    source: Source
    """What is read: the origin, or a staged copy of it."""
    columns: tuple[str, ...]
    dialect: Dialect | None = None
    """Only delimited text has one."""
    encoding: str | None = None
    decimal: Decimal = "."
    first_row: tuple[str, ...] = ()
    is_empty: bool = False
    float_bits: tuple[int, ...] = ()
    """Of Parquet, per column: 16 or 32 for floats that short, and else 64."""

    @property
    def has_header(self) -> bool:
        return self.dialect is None or self.dialect.header is not None


@dataclass
class LineCount:
    """The rows read from one file, and the lines that were left out as malformed."""

    rows: int = 0
    malformed: int = 0
    first_malformed: list[int] = field(default_factory=list)

    def reject(self, line: int) -> None:
        self.malformed += 1
        if len(self.first_malformed) < LINES_REPORTED:
            self.first_malformed.append(line)


class Format(Protocol):
    """The reader of one file format. To add one, write a module and list it in `formats`.

    An instance serves one dataset, so it may remember what it learnt from earlier files.
    """

    suffixes: ClassVar[tuple[str, ...]]

    def head(self, source: Source, options: Options) -> Head | str:
        """The file's head, or why it is not data, as words to follow "It is"."""

    def sample(self, head: Head, skip: Container[str]) -> Mapping[str, Sequence[str]]:
        """About `SAMPLE_ROWS` cells of each column that may hold text, to guess its kind."""

    def frames(
        self, files: Sequence[tuple[Head, LineCount]], text: Collection[str], rows: int
    ) -> Iterator[pl.DataFrame]:
        """Every row of files that are written alike, in order, with each file's count kept.

        The `text` columns keep their spelling. A frame should not hold many times `rows` rows.
        """


def name_of(files: Sequence[tuple[Head, LineCount]]) -> str:
    """For messages about files that are read together."""
    first, last = (files[end][0].source.name for end in (0, -1))
    return first if first == last else f"one of the files from {first} to {last}"


def tidy(text: str) -> str:
    """One Unicode form, without padding or runs of spaces."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def column_names(cells: Iterable[str]) -> tuple[str, ...]:
    """A header's names, trimmed and made unique.

    >>> column_names([" Label", "a", "a", ""])
    ('Label', 'a', 'a.1', 'column_4')
    """
    typed = [tidy(cell) or f"column_{place}" for place, cell in enumerate(cells, 1)]
    # polars would take these for patterns that select other columns.
    typed = [f"({name})" if re.fullmatch(r"\*|\^.*\$", name) else name for name in typed]
    reserved = set(typed)
    names: dict[str, None] = {}
    for name in typed:
        unique, copy = name, 0
        while unique in names or (copy and unique in reserved):
            copy += 1
            unique = f"{name}.{copy}"
        names[unique] = None
    return tuple(names)
