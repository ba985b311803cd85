"""Every way in which rows are drawn at random."""

import numpy as np

RARE_CLASS_ROWS = 100


def stable_rng(seed: int) -> np.random.RandomState:
    """For any draw that decides a split.

    numpy promises the streams of `RandomState` and `PCG64`, and not that of `Generator`.
    """
    return np.random.RandomState(np.random.PCG64(seed))


def stratified_sample(y: np.ndarray, limit: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions of a sample that keeps rare classes, and how many rows each stands for."""
    counts, rng = np.bincount(y), np.random.default_rng(seed)
    taken = quotas(counts, limit)
    drawn = zip(np.cumsum(counts) - counts, counts, taken, strict=True)
    ranks = np.concatenate([start + rng.choice(n, k, replace=False) for start, n, k in drawn])
    picked = np.sort(np.argsort(y, kind="stable")[ranks])
    return picked, counts[y[picked]] / taken[y[picked]]


def quotas(counts: np.ndarray, limit: int) -> np.ndarray:
    """Rows per class, in proportion and at most `limit` in all, after a floor for rare classes."""
    if counts.sum() <= limit:
        return counts
    floor = np.minimum(
        counts, max(1, min(RARE_CLASS_ROWS, limit // (2 * int(np.count_nonzero(counts)))))
    )
    rest = counts - floor
    ends = np.cumsum(rest) * max(0, limit - floor.sum()) // max(1, rest.sum())
    return floor + np.diff(ends, prepend=0)


def cap_classes(rows: np.ndarray, y: np.ndarray, limit: int, seed: int) -> np.ndarray:
    """At most about `limit` of the rows. Only the largest classes lose any."""
    if len(rows) <= limit:
        return rows
    rng = np.random.default_rng(seed)
    sizes = np.bincount(y[rows])
    caps = np.arange(1, sizes.max() + 1)
    cap = caps[np.minimum(sizes, caps[:, None]).sum(axis=1) <= max(limit, len(sizes))].max()
    shuffled = rng.permutation(rows)
    ordered = shuffled.take(np.argsort(y.take(shuffled), kind="stable"))
    place = np.arange(len(ordered)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.sort(ordered[place < cap])


def subsample(rows: np.ndarray, limit: int, seed: int) -> np.ndarray:
    if len(rows) <= limit:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, limit, replace=False))


def halves(rows: np.ndarray, y: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A random split in two that shares out each class evenly."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    ordered = shuffled.take(np.argsort(y.take(shuffled), kind="stable"))
    return ordered[::2], ordered[1::2]


def in_proportion(y: np.ndarray, weights: np.ndarray, seed: int = 0) -> np.ndarray:
    """Which rows restore the class mix, for what takes no weights. Every class keeps a row."""
    kept = np.random.default_rng(seed).random(len(y)) < weights / weights.max(initial=0)
    kept[np.unique(y, return_index=True)[1]] = True
    return kept
