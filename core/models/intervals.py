"""Uncertainty from leaving out one device at a time, since a device's rows are not independent.

The jackknife keeps its coverage with few, unequal devices, where a bootstrap is too narrow.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from splitproof.core.models.metrics import Metrics, Weights

MIN_GROUPS = 5
MAX_GROUPS = 50
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Groups:
    """The sets of rows that are left out in turn."""

    of_row: np.ndarray
    count: int
    unit: Literal["devices", "rows"]
    weights: Weights = None
    """Of the rows."""

    @classmethod
    def of(cls, devices: pl.Series, twins: np.ndarray, weights: Weights = None) -> Groups:
        """Devices, bundled when there are many. Without devices, rows, with twins together."""
        unit: Literal["devices", "rows"] = "rows" if devices.is_null().all() else "devices"
        if unit == "devices":
            owner = devices.rank("dense").fill_null(0).to_numpy()
        else:
            owner = np.where(twins >= 0, twins + len(twins), np.arange(len(twins)))
        distinct, place = np.unique(owner, return_inverse=True)
        bundles = np.random.default_rng(0).permutation(len(distinct)) % MAX_GROUPS
        return cls(bundles[place], min(len(distinct), MAX_GROUPS), unit, weights)

    @property
    def enough(self) -> bool:
        return self.count >= MIN_GROUPS

    @property
    def freedom(self) -> float:
        """Degrees of freedom, which fall when a few groups hold most of the rows."""
        sizes = np.bincount(self.of_row, self.weights)
        shares = sizes / sizes.sum()
        return float(np.clip(1 / (shares @ shares), MIN_GROUPS - 1, self.count - 1))

    @property
    def reach(self) -> float:
        return float(stdtrit(self.freedom, (1 + CONFIDENCE) / 2))


def stacked(replicates: list[Metrics]) -> dict[str, np.ndarray]:
    """Each metric's value without each group, with NaN where it is undefined."""
    return {name: np.array([one[name] for one in replicates], float) for name in replicates[0]}


def variance(by_seed: np.ndarray, scores: np.ndarray) -> float:
    """Of a mean over seeds. `by_seed` has a row of leave-one-out values for each of `scores`."""
    left_out = by_seed.mean(axis=0)
    from_seeds = scores.var(ddof=1) / len(scores) if len(scores) > 1 else 0
    return float((len(left_out) - 1) * left_out.var() + from_seeds)


def interval(score: float, spread: float, groups: Groups, lowest: float = 0) -> tuple[float, float]:
    """Wilson's interval at the number of independent rows that the variance `spread` implies.

    It stays inside the score's range, and has a width even when no row was wrong.
    """
    share = float(np.clip((score - lowest) / (1 - lowest), 0, 1))
    rows = float(len(groups.of_row))
    if spread > 0 and 0 < share < 1:
        rows = min(rows, share * (1 - share) * (1 - lowest) ** 2 / spread)
    pull = groups.reach**2 / rows
    middle, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = lowest + (1 - lowest) * np.array([middle - half, middle + half]) / (1 + pull)
    return float(np.clip(low, lowest, score)), float(np.clip(high, score, 1))


def p_value(difference: float, spread: float, groups: Groups) -> float:
    """Two-sided, for a paired difference with the variance `spread`."""
    if spread <= 0:
        return float(difference == 0)
    return float(2 * stdtr(groups.freedom, -abs(difference) / np.sqrt(spread)))


def holm(p_values: list[float]) -> list[float]:
    """
    >>> holm([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(raised, 1)[np.argsort(order)].tolist()
