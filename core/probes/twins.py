"""Counts the rows that repeat another row, which a random split would put on both sides."""

import polars as pl

from splitproof.core.common.text import percent
from splitproof.core.probes.findings import Detail, MissingInputError, Outcome, flag_if
from splitproof.core.probes.subject import Subject

TOLERATED_TWINS = 0.01


def twins(context: Subject) -> Outcome:
    if not context.candidates:
        raise MissingInputError("It needs a feature.")
    twin = pl.col("twin")
    classes, distinct = pl.collect_all(
        [
            context.population.group_by(pl.col("class").cast(pl.String))
            .agg(rows=pl.len(), twinned=(twin >= 0).sum())
            .sort(pl.col("twinned") / pl.col("rows"), "class", descending=[True, False]),
            context.population.select(twin.filter(twin >= 0).n_unique()),
        ],
        engine="streaming",
    )
    total, twinned = context.input_rows, int(classes["twinned"].sum())
    repeats = twinned - distinct.item()
    return Outcome(
        status=flag_if(twinned > TOLERATED_TWINS * total),
        message=(
            f"{twinned:,} rows ({percent(twinned / total)}) equal another row in every feature. "
            f"Keeping one of each would remove {repeats:,}."
            if twinned
            else "Every row differs from every other in some feature."
        ),
        value=twinned / total,
        rows=total,
        details=tuple(
            Detail(subject=name, note=f"{percent(count / rows)} of its {rows:,} rows have a twin.")
            for name, rows, count in classes.iter_rows()
            if count
        ),
    )
