"""Columns as float64 arrays. Text is coded by position in its categories, and missing is NaN."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa


def positions_in[Text: (pl.Series, pl.Expr)](names: Sequence[str] | pl.Series, cells: Text) -> Text:
    """Each cell's position among the names, or null for null. Any other cell is an error."""
    known = pl.Series(names, dtype=pl.String)
    return cells.replace_strict(known, pl.int_range(len(known), dtype=pl.Int32, eager=True))


@dataclass(frozen=True)
class Encoded:
    values: np.ndarray
    categories: pl.Series | None = None

    @classmethod
    def of(cls, column: pl.Series) -> Encoded:
        if column.dtype != pl.String:
            return cls(column.cast(pl.Float64).to_numpy())
        categories = column.drop_nulls().unique().sort()
        return cls(positions_in(categories, column).cast(pl.Float64).to_numpy(), categories)

    @classmethod
    def of_arrow(cls, column: pa.ChunkedArray) -> Encoded:
        """Text must have been read as a dictionary, which spares building every string."""
        array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        if not pa.types.is_dictionary(array.type):
            # pyarrow's own `to_numpy` would import pandas.
            return cls(pl.Series(array).to_numpy() if array.null_count else np.from_dlpack(array))
        return cls(
            pl.Series(array.indices).cast(pl.Float64).to_numpy(), pl.Series(array.dictionary)
        )

    def look_up(self, table: np.ndarray) -> np.ndarray:
        """For text: each row's entry in a table that has one per category, then one for missing."""
        return table[np.fmin(self.values, len(table) - 1).astype(np.intp)]


def unify(values: np.ndarray, vocabularies: Sequence[tuple[slice, pl.Series]]) -> Encoded:
    """Recodes, in place, stretches that each had their own categories to one ascending list."""
    if not vocabularies:
        return Encoded(values)
    categories = pl.concat([vocabulary for _, vocabulary in vocabularies]).unique().sort()
    for span, vocabulary in vocabularies:
        codes = np.append(categories.search_sorted(vocabulary, "left").to_numpy(), np.nan)
        values[span] = Encoded(values[span]).look_up(codes)
    return Encoded(values, categories)


def join(pieces: Iterable[Encoded], rows: int) -> Encoded:
    """Consecutive pieces as one column, holding only one piece at a time."""
    values, vocabularies, start = np.empty(rows), [], 0
    for piece in pieces:
        span = slice(start, start := start + len(piece.values))
        values[span] = piece.values
        if piece.categories is not None:
            vocabularies.append((span, piece.categories))
    return unify(values, vocabularies)


def encode(pieces: Iterable[pl.Series], rows: int) -> Encoded:
    return join(map(Encoded.of, pieces), rows)
