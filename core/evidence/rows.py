"""Rows of a run, all of them or a stratified sample, read a part at a time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from splitproof.core.census.columns import positions_in
from splitproof.core.census.parts import read_part
from splitproof.core.census.survey import part_spans, within
from splitproof.core.census.table import Part, Table
from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.parallel import each
from splitproof.core.datasets.taxonomy import UNLABELLED
from splitproof.core.evidence.assignments import read_span
from splitproof.core.evidence.samples import Samples
from splitproof.core.evidence.shards import with_taxonomy
from splitproof.core.measures.draws import stratified_sample
from splitproof.core.splits.places import QUARANTINE, SPLITS

# An audit quarantines rows without a label, but a checked split keeps them where they were.
HAS_LABEL = pl.col("class") != UNLABELLED


def read_rows(
    table: Table,
    assignments: Path,
    holdouts: Sequence[str],
    splits: Sequence[str],
    columns: Sequence[str],
    limit: int | None,
    seed: int,
    where: pl.Expr,
) -> Samples:
    card, spans = table.card, part_spans(table)
    for asked, known, what in [
        (splits, [*SPLITS, QUARANTINE], "split"),
        (columns, [column.name for column in card.columns], "column"),
    ]:
        if wrong := [name for name in asked if name not in known]:
            raise InputError(f"This run has no {what} {wrong[0]!r}: {choices(wrong[0], known)}")

    names = [entry.name for entry in card.classes]
    is_wanted = pl.col("split").is_in(list(splits)) & where
    code = pl.when(is_wanted).then(positions_in(names, pl.col("class")))
    codes = pl.scan_parquet(assignments, glob=False).select(code.cast(pl.Int16).fill_null(-1))
    label = codes.collect(engine="streaming").to_series().to_numpy()
    chosen = np.flatnonzero(label >= 0)
    total = len(chosen)
    weight = pl.lit(1.0)
    if limit is not None and total > limit:
        picked, weights = stratified_sample(label[chosen], limit, seed)
        chosen, weight = chosen[picked], pl.lit(pl.Series(weights))

    def gather(task: tuple[Part, slice]) -> tuple[pl.DataFrame, pl.DataFrame]:
        (part, span), rows = task, within(chosen, task[1])
        time = pl.read_parquet(part.tags, columns=["time"], glob=False)["time"].cast(pl.Float64)
        lines = read_span(assignments, span).with_columns(time.fill_nan(None))[rows]
        return lines, read_part(part, columns, rows).fill_nan(None)

    pieces = each(gather, [task for task in spans if len(within(chosen, task[1]))] or spans[:1])
    tags = with_taxonomy(pl.concat([tags for tags, _ in pieces]), card).with_columns(
        benign=pl.col("class").is_in([entry.name for entry in card.classes if entry.benign]),
        holdout=pl.col("class").is_in(list(holdouts)),
        weight=weight,
    )
    return Samples(tags, pl.concat([values for _, values in pieces]), total)
