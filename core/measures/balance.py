"""Measures of how rows and classes are spread over the splits.

Counts run along the last axis, so one call can measure many candidate splits.
"""

from collections.abc import Sequence

import numpy as np

from splitproof.core.measures.counts import shares
from splitproof.core.measures.distance import js_terms, total_variation


def ratio_error(rows: np.ndarray, targets: Sequence[float]) -> np.ndarray:
    """The largest gap between a split's share of the rows and its target, as a fraction.

    >>> round(float(ratio_error(np.array([60, 20, 20]), (0.7, 0.15, 0.15))), 6)
    0.1
    """
    return np.abs(shares(rows) - np.asarray(targets)).max(axis=-1)


def membership(family_of_class: np.ndarray) -> np.ndarray:
    """The class-by-family matrix of ones and zeros that `ais` and `ascs` take."""
    return np.eye(int(family_of_class.max()) + 1)[family_of_class]


def ais(train: np.ndarray, evaluations: Sequence[np.ndarray], members: np.ndarray) -> np.ndarray:
    """Attack invariance: 1 minus the mean total variation of the family mix from train's."""
    families = train @ members
    return 1 - np.mean([total_variation(families, rows @ members) for rows in evaluations], axis=0)


def family_divergences(train: np.ndarray, other: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Per family, the JS divergence of its class mix: 1 if `other` lacks it, 0 if train does."""
    family = members.argmax(axis=1)
    in_train, in_other = train @ members, other @ members
    terms = js_terms(
        train / np.maximum(in_train, 1)[..., family], other / np.maximum(in_other, 1)[..., family]
    )
    return np.where(in_other > 0, terms @ members, 1.0) * (in_train > 0)


def ascs(train: np.ndarray, evaluations: Sequence[np.ndarray], members: np.ndarray) -> np.ndarray:
    """Semantic consistency: 1 minus the mean divergence over train's families and the splits."""
    totals = [family_divergences(train, rows, members).sum(axis=-1) for rows in evaluations]
    with np.errstate(invalid="ignore"):
        return 1 - np.mean(totals, axis=0) / (train @ members > 0).sum(axis=-1)


def defined(value: float | np.ndarray) -> float | None:
    """A measure as it is stored: None where it is undefined."""
    return float(value) if np.isfinite(value) else None
