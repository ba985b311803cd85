"""Finds identical rows with different labels, which no model can get all right."""

import polars as pl

from splitproof.core.common.text import percent
from splitproof.core.probes.findings import Detail, MissingInputError, Outcome, flag_if
from splitproof.core.probes.subject import Subject


def label_conflict(context: Subject) -> Outcome:
    if not context.candidates or len(context.labels) < 2:
        raise MissingInputError("It needs a feature and two classes.")
    conflicts = (
        context.labelled.filter(pl.col("twin") >= 0)
        .group_by("twin", "class")
        .len("rows")
        .filter(pl.len().over("twin") > 1)
        .group_by("twin")
        .agg(
            classes=pl.col("class").cast(pl.String).sort().str.join(", "),
            rows=pl.col("rows").sum(),
            lost=pl.col("rows").sum() - pl.col("rows").max(),
        )
        .group_by("classes")
        .agg(pl.col("rows", "lost").sum(), groups=pl.len())
        .sort("rows", "classes", descending=[True, False])
        .collect(engine="streaming")
    )
    total = context.labelled.select(pl.len()).collect(engine="streaming").item()
    ceiling = 1 - int(conflicts["lost"].sum()) / total
    if conflicts.is_empty():
        message = "No two identical rows have different labels."
    else:
        message = (
            f"{conflicts['rows'].sum():,} rows equal a row of another class in every feature, "
            f"so no model of the features has an accuracy above {percent(ceiling)}. The largest "
            f"set of them mixes {conflicts['classes'][0]}."
        )
    return Outcome(
        status=flag_if(len(conflicts)),
        message=message,
        value=ceiling,
        rows=total,
        details=tuple(
            Detail(subject=classes, note=f"{rows:,} rows, of which {lost:,} must be missed.")
            for classes, rows, lost, _ in conflicts.iter_rows()
        ),
    )
