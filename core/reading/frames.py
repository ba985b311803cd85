"""Reads files as a stream of frames, with every column typed as number or text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

import polars as pl
import polars.selectors as cs
from polars.datatypes import DataTypeClass

from splitproof.core.common.errors import InputError
from splitproof.core.common.text import listing
from splitproof.core.reading import limits
from splitproof.core.reading.base import SHORT_FLOATS, Head, LineCount, name_of
from splitproof.core.reading.formats import FORMATS, new_readers
from splitproof.core.reading.numbers import (
    MISSING,
    NO_NUMBER,
    PADDING,
    Decimal,
    is_number,
    to_numbers,
)

JUNK_SHARE = 0.01
JUNK_CELLS = 2
PART_CELLS = 10_000_000
PART_ROWS = 250_000
# Each column of each part has a fixed cost, so wide tables get larger parts.
WIDE_PART_CELLS, WIDE_PART_ROWS = 20_000_000, 50_000
PART_BYTES = 256 * 2**20


FILES_SAMPLED = 4


@dataclass(frozen=True)
class Schema:
    """The columns that every file of a dataset is read into."""

    columns: tuple[str, ...]
    text: tuple[str, ...]
    pinned: tuple[str, ...]
    """Text whatever their cells look like."""
    missing: tuple[str, ...]
    shortened: tuple[tuple[str, int], ...] = ()
    """Columns whose numbers are rounded to a float of so many bits."""


@dataclass
class CellCounts:
    """Sums over a column's cells, so the order of rows and files cannot matter."""

    numbers: int = 0
    words: int = 0
    values: list[str] = field(default_factory=list)
    """Of a text column: its first distinct values in sorted order, one more than a feature's."""

    def add(self, numbers: int, words: int, values: Iterable[str] = ()) -> None:
        self.numbers += numbers
        self.words += words
        if values:
            self.values = sorted({*self.values, *values})[: limits.MAX_CATEGORIES + 1]

    @property
    def is_text(self) -> bool:
        allowed = max(JUNK_CELLS, JUNK_SHARE * (self.numbers + self.words))
        return self.words > 0 and (self.words > allowed or self.words >= self.numbers)


def typed(
    frame: pl.DataFrame, shape: Schema, decimal: Decimal, name: str, tallies: dict[str, CellCounts]
) -> pl.DataFrame:
    """The frame in the dataset's shape. Its cells are added to `tallies`."""
    try:
        frame = _plain_types(frame, shape)
    except pl.exceptions.PanicException:
        nested = listing(column for column, kind in frame.schema.items() if kind.is_nested())
        raise InputError(
            f"The nested columns of {name} ({nested}) cannot all be read as text: remove them."
        ) from None
    missing = [*MISSING, *shape.missing]
    given = {cells.name: cells for cells in frame}
    strings = [column for column, cells in given.items() if cells.dtype == pl.String]
    numbers = pl.DataFrame([cells for cells in frame if cells.dtype != pl.String])
    not_a_number = _select(numbers, cs.float().is_nan().sum())
    for cells in numbers:
        nans = not_a_number[cells.name].item() if cells.dtype.is_float() else 0
        tallies[cells.name].add(len(cells) - cells.null_count() - nans, 0)
    for column in strings:
        if column not in shape.pinned:
            place = f"column {column!r} of {name}"
            as_numbers, words = to_numbers(given[column], decimal, shape.missing, place)
            tallies[column].add(int(as_numbers.is_not_nan().sum()), words)
            given[column] = given[column] if column in shape.text else as_numbers
    text = pl.DataFrame([_as_text(given[column]) for column in shape.text])
    given |= {cells.name: cells for cells in _cleaned(text, missing, name, tallies)}
    codes = pl.Series(shape.missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    whole = pl.DataFrame([given[column] for column in shape.columns])
    if len(codes):
        whole = _select(
            whole,
            *(
                pl.col(c.name)
                if c.dtype == pl.String
                else pl.col(c.name).replace(codes.unique(), None)
                for c in whole
            ),
        )
    return _shorten(whole, shape) if shape.shortened else whole


def _shorten(frame: pl.DataFrame, shape: Schema) -> pl.DataFrame:
    kinds = {bits: kind for kind, bits in SHORT_FLOATS.items()}
    changed = []
    for name, bits in shape.shortened:
        if name not in shape.text:
            rounded = frame[name].cast(kinds[bits]).cast(pl.Float64)
            changed.append(rounded.zip_with(rounded.is_finite(), frame[name]))
    return frame.with_columns(changed)


def _select(frame: pl.DataFrame, *expressions: pl.Expr) -> pl.DataFrame:
    return frame.lazy().select(expressions).collect(engine="in-memory")


def _plain_types(frame: pl.DataFrame, shape: Schema) -> pl.DataFrame:
    """Every column of the shape, as String or Float64. Whole numbers wanted as text stay whole."""
    kinds, text = frame.schema, set(shape.text)
    if len(kinds) == len(shape.columns) and set(kinds.values()) <= {pl.Float64(), pl.String()}:
        return frame
    changes = []
    for name in shape.columns:
        kind: pl.DataType | DataTypeClass | None = kinds.get(name)
        column = pl.col(name)
        if isinstance(kind, pl.BaseExtension):
            kind, column = kind.ext_storage(), column.ext.storage()
        if kind is None:
            column = pl.repeat(None, frame.height, dtype=pl.Float64)
        elif kind.is_numeric() or kind == pl.Boolean:
            column = column if name in text else column.cast(pl.Float64)
        elif kind.is_nested():
            column = pl.struct(value=column).struct.json_encode()
        elif kind == pl.Binary:
            column = column.bin.encode("hex")
        elif kind == pl.Duration:
            column = column.dt.total_microseconds() / 1e6
        else:
            column = column.cast(pl.String)
        changes.append(column.alias(name))
    return _select(frame, *changes)


def _as_text(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


def _cleaned(
    text: pl.DataFrame, missing: list[str], name: str, tallies: dict[str, CellCounts]
) -> pl.DataFrame:
    """Trims text and blanks what is missing. The distinct values show what work is needed."""
    changes = []
    for distinct in _select(text, cs.all().unique().drop_nulls().implode()):
        values, column = distinct.item(), pl.col(distinct.name)
        if (values.str.len_chars() > limits.MAX_CELL_CHARACTERS).any():
            raise limits.long_cell(f"Column {distinct.name!r} of {name}")
        tidied = values.str.strip_chars(PADDING).str.normalize("NFC")
        if not tidied.equals(values):
            column, values = column.replace(values, tidied), tidied.unique()
        is_missing = values.is_in(missing)
        if tokens := values.filter(is_missing).to_list():
            column = pl.when(*(column != token for token in tokens)).then(column)
        first = values.filter(~is_missing).bottom_k(limits.MAX_CATEGORIES + 1)
        tallies[distinct.name].add(0, 0, first.to_list())
        changes.append(column)
    return _select(text, *changes)


def part_rows(columns: int) -> int:
    wide = min(WIDE_PART_ROWS, WIDE_PART_CELLS // columns)
    return min(PART_ROWS, max(PART_CELLS // columns, wide))


class FrameReader:
    """Counts each file's rows and each column's cells as it goes."""

    def __init__(self, heads: Sequence[Head], shape: Schema) -> None:
        self._files = [(head, LineCount()) for head in heads]
        self._shape = shape
        self.counts = [count for _, count in self._files]
        self.tallies = {column: CellCounts() for column in shape.columns}

    def __iter__(self) -> Iterator[pl.DataFrame]:
        limit, readers = part_rows(len(self._shape.columns)), new_readers()
        for _, run in groupby(self._files, key=lambda file: _parse_key(file[0])):
            files = list(run)
            head = files[0][0]
            frames = readers[head.source.format].frames(files, self._shape.text, limit)
            give_kinds = partial(
                typed,
                shape=self._shape,
                decimal=head.decimal,
                name=name_of(files),
                tallies=self.tallies,
            )
            for _, alike in groupby(frames, key=lambda frame: frame.dtypes):
                yield from map(give_kinds, in_parts(alike, limit))


def _parse_key(head: Head) -> object:
    """Files with equal keys can be parsed together."""
    dialect = head.dialect and (head.dialect.separator, head.dialect.is_zeek)
    return head.source.format, head.columns, head.decimal, dialect


def in_parts(frames: Iterable[pl.DataFrame], limit: int) -> Iterator[pl.DataFrame]:
    """The same rows, in frames of about `limit` rows. It keeps no part that it has yielded."""
    waiting: list[pl.DataFrame] = []

    def release() -> Iterator[pl.DataFrame]:
        whole = pl.concat(waiting).rechunk()
        waiting.clear()
        return whole.iter_slices(-(-whole.height // max(1, round(whole.height / limit))))

    rows = size = 0
    for frame in frames:
        waiting.append(frame)
        rows, size = rows + frame.height, size + int(frame.estimated_size())
        del frame
        if rows >= limit or size > PART_BYTES:
            rows = size = 0
            yield from release()
    if rows:
        yield from release()


def guess_text_columns(heads: Sequence[Head], shape: Schema) -> tuple[str, ...]:
    """From a few rows. A wrong guess costs time and nothing else."""
    tallies = {column: CellCounts() for column in shape.columns if column not in shape.pinned}
    blank = {*MISSING, *NO_NUMBER, *shape.missing}
    for head in heads[:: -(-len(heads) // FILES_SAMPLED)]:
        sample = FORMATS[head.source.format]().sample(head, shape.pinned)
        for name in sample.keys() & tallies.keys():
            for cell, times in Counter(sample[name]).items():
                if cell.strip() not in blank:
                    tallies[name].add(*((times, 0) if is_number(cell) else (0, times)))
    return tuple(name for name in shape.columns if name not in tallies or tallies[name].is_text)
