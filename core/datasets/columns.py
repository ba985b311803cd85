"""Reads columns from a table's Parquet parts, as frames or as float64 arrays."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from threading import Lock

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from splitproof.core.common.scratch import Scratch
from splitproof.core.datasets.card import Part, Table
from splitproof.core.measures.counts import run_starts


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


def read_encoded(path: Path, names: Sequence[str]) -> Iterator[Encoded]:
    footer = pq.read_metadata(path)
    position = _positions(footer)
    with closing(_open(path, footer)) as reader:
        for name in names:
            yield Encoded.of_arrow(reader.read_column(position[name]))


def _positions(footer: pq.FileMetaData) -> dict[str, int]:
    return {name: number for number, name in enumerate(footer.schema.names)}


def _open(path: Path, footer: pq.FileMetaData) -> pq.ParquetReader:
    # ParquetFile indexes every column's name on opening, which costs as much as a small column.
    reader = pq.ParquetReader()
    reader.open(str(path), metadata=footer, read_dictionary=range(footer.num_columns))
    return reader


def read_part(part: Part, names: Iterable[str], rows: np.ndarray | None = None) -> pl.DataFrame:
    """Some columns of one part, in the order asked for; with `rows`, only those positions."""
    # pyarrow takes names literally, where polars would read `^a.*$` or `*` as a pattern.
    with pq.ParquetFile(part.values, pre_buffer=False) as file:
        columns = ((name, file.read([name], use_threads=False).column(0)) for name in names)
        if rows is None:
            return pl.DataFrame([pl.Series(name, column) for name, column in columns])
        # Taken in polars, a few strings would keep the whole column's text alive.
        chosen = pl.Series(rows).to_arrow()
        return pl.DataFrame([pl.Series(name, column.take(chosen)) for name, column in columns])


class ColumnReader:
    """Reads chosen rows of one column at a time, parsing each part's footer only once."""

    def __init__(self, table: Table, rows: np.ndarray) -> None:
        """It is quick when `rows` is a few ascending stretches."""
        self._parts = [(part.values, pq.read_metadata(part.values)) for part in table.parts]
        self._position = _positions(self._parts[0][1])
        self._kept_open = [_open(*part) for part in self._parts[: _spare_descriptors()]]
        # pyarrow does not promise that threads may share a reader.
        self._locks = [Lock() for _ in self._parts]
        self._scratch = Scratch(len(rows))
        sizes = [part.rows for part in table.parts]
        part_of = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[rows]
        firsts = np.cumsum([0, *sizes])
        # Per part: where a run of its rows goes in the result, and which rows those are.
        self._moves: list[list[tuple[slice, np.ndarray]]] = [[] for _ in sizes]
        for start, stop in pairwise([*run_starts(part_of).tolist(), len(rows)]):
            local = (rows[start:stop] - firsts[part_of[start]]).astype(np.int32)
            self._moves[part_of[start]].append((slice(start, stop), local))

    def __call__(self, name: str) -> Encoded:
        """The values last until this thread's next call."""
        values, vocabularies = self._scratch.values, []
        for number, moves in enumerate(self._moves):
            is_open = number < len(self._kept_open)
            reader = self._kept_open[number] if is_open else _open(*self._parts[number])
            with self._locks[number]:
                piece = Encoded.of_arrow(reader.read_column(self._position[name]))
            for span, local in moves:
                piece.values.take(local, out=values[span], mode="clip")
                if piece.categories is not None:
                    vocabularies.append((span, piece.categories))
        if not len(values):
            return Encoded(values, piece.categories)
        return unify(values, vocabularies)


def _spare_descriptors() -> int:
    return os.sysconf("SC_OPEN_MAX") // 4 if hasattr(os, "sysconf") else 128
