"""The one pass over every row: signatures, twins, counts and the sample."""

import hashlib
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from splitproof.core.census.columns import encode, read_part
from splitproof.core.census.index import Cells, RowIndex, number_cells
from splitproof.core.census.sample import Sample, choose_rows, sampled_names
from splitproof.core.census.signatures import sign
from splitproof.core.census.table import Part, Table
from splitproof.core.census.twins import ALONE, TwinCounts, count_twins, find_twins
from splitproof.core.common.parallel import each, stream
from splitproof.core.common.progress import Progress, silent


@dataclass(frozen=True)
class Census:
    table: Table
    cells: Cells
    index: RowIndex
    twins: TwinCounts
    sample: Sample
    constant: tuple[str, ...]
    """Candidates with one value on every row of the dataset."""
    signatures_sha256: str

    @property
    def is_sample_whole(self) -> bool:
        return len(self.sample.rows) == len(self.index)


def part_spans(table: Table) -> list[tuple[Part, slice]]:
    """Each part with the positions of its rows in the dataset."""
    ends = np.cumsum([part.rows for part in table.parts]).tolist()
    return [(p, slice(end - p.rows, end)) for p, end in zip(table.parts, ends, strict=True)]


def within(rows: np.ndarray, span: slice) -> np.ndarray:
    """Of ascending dataset positions, those in the span, counted from its start."""
    first, last = rows.searchsorted([span.start, span.stop])
    return rows[first:last] - span.start


def read_tag(table: Table, name: Literal["time", "source_file"]) -> np.ndarray:
    """Every row's time, or the rank of its file's name."""
    pieces = (pl.read_parquet(p.tags, columns=[str(name)], glob=False)[name] for p in table.parts)
    kind = pl.Float64 if name == "time" else pl.String
    return encode((piece.cast(kind) for piece in pieces), sum(p.rows for p in table.parts)).values


def survey(table: Table, progress: Progress = silent) -> Census:
    card, spans = table.card, part_spans(table)
    rows, names = spans[-1][1].stop, sampled_names(card)
    chosen = choose_rows(rows, len(names))
    high, low = np.empty(rows, np.uint64), np.empty(rows, np.uint64)
    digest = hashlib.sha256()
    pieces, lone_values = [], []
    work = partial(_survey_part, card.names("feature"), names)
    tasks = [(part, within(chosen, span)) for part, span in spans]
    outcomes = stream(work, tasks, "Signing rows", progress, portable=True)
    for (signatures, sampled, tags, lone), (_, span) in zip(outcomes, spans, strict=True):
        high[span], low[span] = signatures.T
        digest.update(signatures.astype("<u8", copy=False).data)
        pieces.append((sampled, tags))
        lone_values.append(lone)

    progress("Finding twins", 0, 1)
    twin = find_twins(high, low)
    del low
    cell_counts, cell = number_cells(table)
    twins, group_of_twin = count_twins(twin, cell)

    values = np.empty((len(names), len(chosen)))

    def fill(line: int) -> None:
        column = (frame.get_column(names[line]) for frame, _ in pieces)
        values[line] = encode(column, len(chosen)).values

    each(fill, range(len(names)))
    tags = pl.concat([tags for _, tags in pieces])
    sample = Sample(
        rows=chosen,
        group=np.append(group_of_twin, ALONE)[twin[chosen]],
        time=encode([tags["time"]], len(chosen)).values,
        file=encode([tags["source_file"]], len(chosen)).values,
        values=values,
    )
    constant = tuple(
        name
        for name, value in lone_values[0].items()
        if all(name in lone and lone[name] == value for lone in lone_values)
    )
    cells, index = Cells.of(cell_counts, table), RowIndex(cell, twin, high)
    return Census(table, cells, index, twins, sample, constant, digest.hexdigest())


def _survey_part(
    candidates: list[str], names: list[str], task: tuple[Part, np.ndarray]
) -> tuple[np.ndarray, pl.DataFrame, pl.DataFrame, dict[str, object]]:
    part, chosen = task
    frame = read_part(part, names)
    tags = pl.read_parquet(part.tags, columns=["time", "source_file"], glob=False)
    columns = [frame.get_column(name) for name in candidates]
    lone: dict[str, object] = {
        c.name: c.min() for c in columns if c.head(500).n_unique() == 1 == c.n_unique()
    }
    sampled = frame if len(chosen) == part.rows or not names else frame[chosen]
    tags = tags[chosen].cast({"time": pl.Float64, "source_file": pl.String})
    return sign(pl.DataFrame(columns), part.rows), sampled, tags, lone
