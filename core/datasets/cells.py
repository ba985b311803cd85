"""Gives columns their kind, number or text, and keeps the counts that settle it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from splitproof.core.datasets import limits
from splitproof.core.datasets.numbers import MISSING, NO_NUMBER, Decimal, to_numbers

JUNK_SHARE = 0.01
JUNK_CELLS = 2


@dataclass(frozen=True)
class Shape:
    """The columns that every file of a dataset is read into."""

    columns: tuple[str, ...]
    text: tuple[str, ...]
    pinned: tuple[str, ...]
    """Text whatever their cells look like."""
    missing: tuple[str, ...]


@dataclass
class Tally:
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
    frame: pl.DataFrame, shape: Shape, decimal: Decimal, name: str, tallies: dict[str, Tally]
) -> pl.DataFrame:
    """The frame in the dataset's shape. Its cells are added to `tallies`."""
    text, pinned, absent = set(shape.text), set(shape.pinned), pl.Series(dtype=pl.Float64)
    given = {column.name: column for column in _trimmed(frame, shape.missing)}
    columns = []
    for column in shape.columns:
        cells = given[column] if column in given else absent.extend_constant(None, frame.height)
        tally, place = tallies[column], f"column {column!r} of {name}"
        if cells.dtype == pl.String:
            if column in pinned:
                tally.add(0, cells.count())
            else:
                numbers = _count_numbers(cells, decimal, place, tally)
                cells = cells if column in text else numbers
        else:
            tally.add(cells.count(), 0)
            cells = _as_text(cells) if column in text else cells.cast(pl.Float64)
        if column in text:
            cells = _note_values(cells, place, tally)
        columns.append(cells.alias(column))
    return pl.DataFrame(columns)


def _trimmed(frame: pl.DataFrame, missing: tuple[str, ...]) -> pl.DataFrame:
    changes = []
    for name, kind in frame.schema.items():
        if kind.is_numeric() or kind == pl.Boolean:
            continue
        cell = _spelled(name, kind).str.strip_chars(" \t\n\0\xa0")
        changes.append(pl.when(~cell.is_in([*MISSING, *missing])).then(cell).alias(name))
    return frame.lazy().with_columns(changes).collect(engine="in-memory") if changes else frame


def _spelled(name: str, kind: pl.DataType) -> pl.Expr:
    column = pl.col(name)
    if kind.is_nested():
        return pl.struct(value=column).struct.json_encode()
    if kind == pl.Binary:
        return column.bin.encode("hex")
    if kind == pl.Duration:
        return (column.dt.total_microseconds() / 1e6).cast(pl.String)
    return column.cast(pl.String)


def _count_numbers(cells: pl.Series, decimal: Decimal, place: str, tally: Tally) -> pl.Series:
    numbers = to_numbers(cells, decimal, place)
    words = cells.count() - numbers.count()
    tally.add(numbers.count(), words and words - int(cells.is_in(NO_NUMBER).sum()))
    return numbers


def _as_text(numbers: pl.Series) -> pl.Series:
    if numbers.dtype.is_float():
        return numbers.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return numbers.cast(pl.String)


def _note_values(cells: pl.Series, place: str, tally: Tally) -> pl.Series:
    values = cells.unique().drop_nulls()
    if (values.str.len_chars() > limits.MAX_CELL_CHARACTERS).any():
        raise limits.long_cell(place[0].upper() + place[1:])
    if (values.str.len_bytes() != values.str.len_chars()).any():
        cells = cells.str.normalize("NFC")
        values = cells.unique().drop_nulls()
    tally.add(0, 0, values.bottom_k(limits.MAX_CATEGORIES + 1).to_list())
    return cells
