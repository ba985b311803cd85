"""Whole columns as float64 arrays, one at a time. Text is coded by rank, and missing is NaN."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

import numpy as np
import polars as pl

from splitproof.core.census.table import Part, Table


@dataclass(frozen=True)
class Encoded:
    values: np.ndarray
    categories: pl.Series | None = None
    """For text, the ascending categories that `values` number from 0."""


def encode(pieces: Iterable[pl.Series], rows: int) -> Encoded:
    """Joins consecutive pieces of one column, holding only one piece at a time."""
    values = np.empty(rows)
    vocabularies: list[tuple[slice, pl.Series]] = []
    start = 0
    for piece in pieces:
        span = slice(start, start := start + len(piece))
        if piece.dtype == pl.String:
            vocabulary = piece.drop_nulls().unique().sort()
            vocabularies.append((span, vocabulary))
            piece = piece.cast(pl.Enum(vocabulary)).to_physical()
        values[span] = piece.cast(pl.Float64).to_numpy()
    if not vocabularies:
        return Encoded(values)
    categories = pl.concat([vocabulary for _, vocabulary in vocabularies]).unique().sort()
    for span, vocabulary in vocabularies:
        if len(vocabulary) < len(categories):
            codes = np.append(categories.search_sorted(vocabulary).to_numpy(), np.nan)
            values[span] = codes[np.fmin(values[span], len(vocabulary)).astype(np.intp)]
    return Encoded(values, categories)


def read_part(part: Part, names: Iterable[str]) -> pl.DataFrame:
    """Some columns of one part, in the order asked for."""
    import pyarrow.parquet as pq

    # pyarrow takes names literally, where polars would read `^a.*$` or `*` as a pattern.
    with pq.ParquetFile(part.values) as file:
        return cast(pl.DataFrame, pl.from_arrow(file.read(list(names), use_threads=False)))


class ColumnReader:
    """Reads one column across all parts, parsing each part's footer only once."""

    def __init__(self, table: Table) -> None:
        import pyarrow.parquet as pq

        self._parts = [(part.values, pq.read_metadata(part.values)) for part in table.parts]
        self._rows = sum(part.rows for part in table.parts)

    def __call__(self, name: str) -> Encoded:
        import pyarrow.parquet as pq

        def pieces() -> Iterable[pl.Series]:
            for path, footer in self._parts:
                with pq.ParquetFile(path, metadata=footer) as file:
                    yield pl.Series(file.read([name], use_threads=False).column(name))

        return encode(pieces(), self._rows)
