"""Finds test rows that are almost copies of training rows, which signatures cannot see."""

import numpy as np

from splitproof.core.common.text import percent
from splitproof.core.measures.draws import subsample
from splitproof.core.probes.findings import Detail, MissingInputError, Outcome, flag_if
from splitproof.core.probes.subject import Subject

QUERIES, QUERIES_PER_CLASS, NEIGHBOURS = 3000, 600, 8000
LEAST_QUERIES = 30
TOLERATED_EXCESS, SIGMAS = 0.05, 4
# Devices differ in how typical they are, so only this share of the usual distance counts as near.
NEAR = 0.6


def near_twins(context: Subject) -> Outcome:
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
        known = rng.permutation(train[context.y[train] == code])[:NEIGHBOURS]
        asked = rng.permutation(test[context.y[test] == code])[:QUERIES_PER_CLASS]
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
    return Outcome(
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

    def least(rows: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        points = x[rows].astype(np.float64)
        partial = (neighbours**2).sum(axis=1) - 2 * points @ neighbours.T
        return partial.min(axis=1, where=allowed, initial=np.inf) + (points**2).sum(axis=1)

    return np.stack([least(asked, is_offered), least(controls, is_other)]).round(10)


def _excess(distances: np.ndarray) -> float:
    """How much more of test than of the controls lies within a short distance, beyond chance."""
    test, control = np.sort(distances, axis=1)
    radii = test[test <= NEAR**2 * np.median(control)]
    ours, theirs = test.searchsorted(radii, "right"), control.searchsorted(radii, "right")
    gaps = ours - theirs
    return float(gaps[gaps > SIGMAS * np.sqrt(ours + theirs)].max(initial=0) / len(test))
