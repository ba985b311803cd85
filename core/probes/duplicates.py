"""Probes for duplicate rows (twins): exact, near, and with conflicting labels."""

import numpy as np
import polars as pl

from splitproof.core.common.text import percent
from splitproof.core.measures.sampling import subsample
from splitproof.core.probes.context import ProbeContext
from splitproof.core.probes.results import Detail, MissingInputError, ProbeOutcome, flag_if

TOLERATED_TWINS = 0.01
QUERIES, QUERIES_PER_CLASS, NEIGHBOURS = 3000, 600, 8000
LEAST_QUERIES = 30
TOLERATED_EXCESS, SIGMAS = 0.05, 4
# Devices differ in how typical they are, so only this share of the usual distance counts as near.
NEAR = 0.6


def twins(context: ProbeContext) -> ProbeOutcome:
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
    return ProbeOutcome(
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


def label_conflict(context: ProbeContext) -> ProbeOutcome:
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
    return ProbeOutcome(
        status=flag_if(len(conflicts)),
        message=message,
        value=ceiling,
        rows=total,
        details=tuple(
            Detail(subject=classes, note=f"{rows:,} rows, of which {lost:,} must be missed.")
            for classes, rows, lost, _ in conflicts.iter_rows()
        ),
    )


def near_twins(context: ProbeContext) -> ProbeOutcome:
    context.need_devices()
    context.need_features()
    x, device = context.ranks(context.candidates), context.device
    train, test = (
        context.rows_in("train"),
        subsample(context.rows_in("test"), QUERIES, context.seed),
    )
    train = train[device[train] >= 0]
    rng = np.random.default_rng(context.seed)
    distances = {}
    for code, name in enumerate(context.classes):
        is_member = context.y == code
        known, asked = train[is_member.take(train)], test[is_member.take(test)]
        known = rng.permutation(known)[:NEIGHBOURS]
        asked = rng.permutation(asked)[:QUERIES_PER_CLASS]
        if len(asked) and len(np.unique(device[known])) > 1:
            distances[name] = _nearest(x, device, known, asked, rng)
    rows = sum(pair.shape[1] for pair in distances.values())
    if rows < LEAST_QUERIES:
        raise MissingInputError(
            f"It needs {LEAST_QUERIES} test rows of classes that two training devices share."
        )
    excess = _excess(np.hstack(list(distances.values())))
    is_near = excess > TOLERATED_EXCESS
    by_class = {name: _excess(pair) for name, pair in distances.items()}
    return ProbeOutcome(
        status=flag_if(is_near),
        message=(
            f"Test rows lie closer to train than one training device does to the others: "
            f"{percent(excess)} more of them have a very near neighbour."
            if is_near
            else "Test rows have no more very near neighbours in train than training devices do."
        ),
        value=excess,
        rows=rows,
        details=tuple(
            Detail(subject=name, note=f"{percent(gap)} more of its test rows are very near.")
            for name, gap in by_class.items()
            if gap > TOLERATED_EXCESS
        ),
    )


def _nearest(
    x: np.ndarray,
    device: np.ndarray,
    known: np.ndarray,
    asked: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Squared distances to train: from test rows, and from training rows to other devices."""
    controls = rng.choice(known, len(asked), replace=len(asked) > len(known))
    is_other = device[controls, None] != device[known]
    # More neighbours give nearer ones, so each test row gets as many as its control has.
    is_offered = np.arange(len(known)) < is_other.sum(axis=1, keepdims=True)
    neighbours = x[known].astype(np.float64)
    # With each squared length as one more column, a distance takes a single product.
    neighbours = np.column_stack([-2 * neighbours, (neighbours**2).sum(axis=1)])

    def least(rows: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        points = x[rows].astype(np.float64)
        partial = np.column_stack([points, np.ones(len(points))]) @ neighbours.T
        np.putmask(partial, ~allowed, np.inf)
        return partial.min(axis=1) + (points**2).sum(axis=1)

    return np.stack([least(asked, is_offered), least(controls, is_other)]).round(10)


def _excess(distances: np.ndarray) -> float:
    """How much more of test than of the controls lies within a short distance, beyond chance."""
    test, control = np.sort(distances, axis=1)
    radii = test[test <= NEAR**2 * np.median(control)]
    ours, theirs = test.searchsorted(radii, "right"), control.searchsorted(radii, "right")
    gaps = ours - theirs
    return float(gaps[gaps > SIGMAS * np.sqrt(ours + theirs)].max(initial=0) / len(test))
