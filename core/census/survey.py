"""The one pass over every row: signatures, twins, counts and the sample."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Literal

import numpy as np
import polars as pl

from splitproof.core.census.columns import Encoded, join, unify
from splitproof.core.census.index import Cells, RowIndex, number_cells
from splitproof.core.census.parts import read_encoded
from splitproof.core.census.sample import Sample, choose_rows, sampled_names
from splitproof.core.census.signatures import cell_words, sign
from splitproof.core.census.table import Part, Table
from splitproof.core.census.twins import ALONE, TwinCounts, count_twins, find_twins
from splitproof.core.common.parallel import each, stream
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.runtime import release_memory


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
    pieces = (piece for part in table.parts for piece in read_encoded(part.tags, [name]))
    return join(pieces, sum(part.rows for part in table.parts)).values


@dataclass(frozen=True)
class _PartSurvey:
    signatures: np.ndarray
    sampled: list[Encoded]
    """The sample's rows of each sampled column, then of the time and of the file."""
    lone_values: dict[str, int]
    """The candidates that have one value throughout the part, with that value's word."""


def survey(table: Table, progress: Progress = silent) -> Census:
    card, spans = table.card, part_spans(table)
    rows, names = spans[-1][1].stop, sampled_names(card)
    chosen = choose_rows(rows, len(names))
    high, low = np.empty(rows, np.uint64), np.empty(rows, np.uint64)
    sampled = np.empty((len(names) + 2, len(chosen)))
    vocabularies: list[list[tuple[slice, pl.Series]]] = [[] for _ in sampled]
    digest, lone_values = hashlib.sha256(), []
    work = partial(_survey_part, card.names("feature"), names)
    tasks = [(part, within(chosen, span)) for part, span in spans]
    outcomes = stream(work, tasks, "Signing rows", progress, portable=True)
    for outcome, (_, span) in zip(outcomes, spans, strict=True):
        high[span], low[span] = outcome.signatures.T
        digest.update(outcome.signatures.astype("<u8", copy=False).data)
        lone_values.append(outcome.lone_values.items())
        in_sample = slice(*chosen.searchsorted([span.start, span.stop]))
        for line, piece in enumerate(outcome.sampled):
            sampled[line, in_sample] = piece.values
            if piece.categories is not None:
                vocabularies[line].append((in_sample, piece.categories))
    each(lambda line: unify(sampled[line], vocabularies[line]), range(len(sampled)))

    progress("Finding twins", 0, 1)
    release_memory()
    twin = find_twins(high, low)
    del low
    cell_counts, cell = number_cells(table)
    twins, group_of_twin = count_twins(twin, cell)
    group = np.append(group_of_twin, ALONE)[twin[chosen]]
    release_memory()
    return Census(
        table=table,
        cells=Cells.of(cell_counts, table),
        index=RowIndex(cell, twin, high),
        twins=twins,
        sample=Sample(chosen, group, time=sampled[-2], file=sampled[-1], values=sampled[:-2]),
        constant=tuple(sorted(name for name, _ in set(lone_values[0]).intersection(*lone_values))),
        signatures_sha256=digest.hexdigest(),
    )


def _survey_part(
    candidates: list[str], names: list[str], task: tuple[Part, np.ndarray]
) -> _PartSurvey:
    part, chosen = task
    signed, sampled, lone_values = {}, [], {}
    columns = chain(
        read_encoded(part.values, names), read_encoded(part.tags, ["time", "source_file"])
    )
    for name, column in zip([*names, None, None], columns, strict=True):
        sampled.append(
            column if len(chosen) == part.rows else replace(column, values=column.values[chosen])
        )
        if name in candidates:
            signed[str(name)] = column
            bits = column.values.view(np.uint64)
            if (bits[:100] == bits[0]).all() and (bits == bits[0]).all():
                lone_values[str(name)] = int(
                    cell_words(replace(column, values=column.values[:1]))[0]
                )
    return _PartSurvey(sign(signed, part.rows), sampled, lone_values)
