"""Count tables that store only their occupied cells."""

import numpy as np

# Up to this many cells per key, a dense count is quicker than a sort.
DENSE_CELLS_PER_KEY = 4
DENSE_CELLS_ALWAYS = 1 << 16


def fits_dense(cells: int, keys: int) -> bool:
    return cells <= max(DENSE_CELLS_ALWAYS, min(DENSE_CELLS_PER_KEY * keys, 1 << 24))


def key_type(cells: int) -> type[np.signedinteger]:
    """The narrowest type worth using for keys below this: half the width sorts twice as fast."""
    return np.int32 if cells < 2**31 else np.int64


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    changes = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:])
    return changes.nonzero()[0]


def tally(keys: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The distinct non-negative keys, ascending, and the total weight of each.

    >>> tally(np.array([7, 2, 7]), np.array([1, 5, 3]))
    (array([2, 7]), array([5, 4]))
    """
    if len(keys) == 0:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    if fits_dense(int(keys.max()), len(keys)):
        totals = np.bincount(keys, weights)
        distinct = (totals != 0).nonzero()[0]
        return distinct, totals[distinct].astype(np.int64)
    if weights is None:
        ordered = np.sort(keys)
        starts = run_starts(ordered)
        return ordered[starts], np.diff(starts, append=len(ordered))
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    starts = run_starts(ordered)
    if len(starts) == len(ordered):
        return ordered, weights[order]
    totals = np.cumsum(weights[order])[np.append(starts[1:], len(ordered)) - 1]
    return ordered[starts], np.diff(totals, prepend=0)


def crosstab(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], weights: np.ndarray | None = None
) -> np.ndarray:
    """A dense table of total weights."""
    keys = rows.astype(np.int64) * shape[1] + columns
    return np.bincount(keys, weights, shape[0] * shape[1]).round().astype(np.int64).reshape(shape)


def shares(counts: np.ndarray) -> np.ndarray:
    """Counts as fractions of their total along the last axis; NaN where the total is zero."""
    totals = counts.sum(axis=-1, keepdims=True)
    return counts / (totals if totals.all() else np.where(totals, totals, np.nan))
