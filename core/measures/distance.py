"""How far apart two distributions are. Each measure is NaN where a side is empty."""

import numpy as np

from splitproof.core.measures.counts import shares

TINY = 1e-300


def js_terms(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Each outcome's part of the Jensen-Shannon divergence, base 2."""
    middle = np.maximum((p + q) / 2, TINY)
    return (p * np.log2(p / middle + TINY) + q * np.log2(q / middle + TINY)) / 2


def js_divergence(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two count vectors, along the last axis."""
    return np.maximum(js_terms(shares(first), shares(second)).sum(axis=-1), 0)


def total_variation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two count vectors, along the last axis."""
    return np.abs(shares(first) - shares(second)).sum(axis=-1) / 2


def ks_distance(first: np.ndarray, second: np.ndarray) -> float:
    """The exact Kolmogorov-Smirnov distance of two ascending arrays without NaN.

    >>> ks_distance(np.array([1.0, 2, 3, 4]), np.array([3.0, 4]))
    0.5
    """
    if len(first) == 0 or len(second) == 0:
        return float("nan")

    def gaps(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = second[positions]
        ahead = (positions + 1) / len(second) - first.searchsorted(values, "right") / len(first)
        behind = first.searchsorted(values, "left") / len(first) - positions / len(second)
        return ahead, behind

    # Look at every step-th value, then only inside the stretches that could hold a larger gap.
    step = max(1, int(np.sqrt(len(second))) // 8)
    marks = np.append(np.arange(0, len(second), step), len(second) - 1)
    ahead, behind = gaps(marks)
    best = max(ahead.max(), behind.max())
    at_marks = np.maximum(ahead[:-1], behind[1:])
    ceilings = at_marks + np.diff(marks) / len(second)
    is_open = (ceilings > best) & (second[marks[:-1]] != second[marks[1:]])
    if is_open.any():
        inside = (marks[:-1][is_open, None] + np.arange(step)).ravel()
        ahead, behind = gaps(np.minimum(inside, len(second) - 1))
        best = max(best, ahead.max(), behind.max())
    return float(best)
