"""95% intervals from leaving out one unit at a time, since a device's rows are not independent.

The jackknife keeps its coverage with few, unequal units, where a bootstrap is too narrow. No
interval is narrower than Wilson's on the rows behind that very score: a recall rests on the
attacks alone, however many benign rows there are.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl
from scipy.special import ndtri, stdtr, stdtrit

from splitproof.core.models.metrics import Ranking, class_scores, count_metrics

MIN_UNITS = 5
MAX_UNITS = 50
CONFIDENCE = 0.95
QUANTILE = (1 + CONFIDENCE) / 2
Interval = tuple[float, float]


@dataclass(frozen=True)
class Units:
    """The sets of rows that are left out in turn. Many are bundled into MAX_UNITS."""

    of_row: np.ndarray
    count: int
    name: Literal["devices", "rows"] = "devices"

    @classmethod
    def of(
        cls, owner: np.ndarray, truth: np.ndarray, name: Literal["devices", "rows"] = "devices"
    ) -> Units:
        """Units are dealt out by their share of a class, so those that matter most stay apart."""
        distinct, inverse = np.unique(owner, return_inverse=True)
        share = np.bincount(inverse, 1 / np.bincount(truth)[truth])
        bundles = np.argsort(np.argsort(-share.round(12), kind="stable")) % MAX_UNITS
        return cls(bundles[inverse], min(len(distinct), MAX_UNITS), name)

    @classmethod
    def by_device(cls, devices: pl.Series, twins: np.ndarray, truth: np.ndarray) -> Units:
        """Without devices, rows, with twins together."""
        if devices.is_null().all():
            rows = np.where(twins >= 0, twins + len(twins), np.arange(len(twins)))
            return cls.of(rows, truth, "rows")
        return cls.of(devices.rank("dense").fill_null(0).to_numpy(), truth)

    @property
    def enough(self) -> bool:
        return self.count >= MIN_UNITS


@dataclass(frozen=True)
class Jackknife:
    """What the units say about one score."""

    left_out: np.ndarray
    """The score without each unit in turn, or NaN where it is then undefined."""
    mass: np.ndarray
    """How much of the score's denominator each unit holds."""
    rows: float
    """How many independent rows that denominator is worth at most."""

    @property
    def variance(self) -> float:
        return float((len(self.left_out) - 1) * self.left_out.var())

    @property
    def units(self) -> int:
        return int(np.count_nonzero(self.mass))

    @property
    def freedom(self) -> float:
        """Degrees of freedom, which fall when a few units hold most of the rows."""
        shares, most = self.mass / self.mass.sum(), max(1, self.units - 1)
        return float(np.clip(1 / (shares @ shares), min(MIN_UNITS - 1, most), most))

    @property
    def t(self) -> float:
        return float(stdtrit(self.freedom, QUANTILE))

    def minus(self, other: Jackknife) -> Jackknife:
        """Of the difference between two scores on the same rows."""
        return replace(self, left_out=self.left_out - other.left_out)

    def interval(self, score: float, variance: float, lowest: float = 0) -> Interval:
        """Wilson's interval at the rows that `variance` implies, or at the score's own if wider.

        It stays inside the score's range, and has a width even when no row was wrong.
        """
        share = float(np.clip((score - lowest) / (1 - lowest), 0, 1))
        pull = ndtri(QUANTILE) ** 2 / self.rows
        if variance > 0 and 0 < share < 1:
            pull = max(pull, self.t**2 * variance / (share * (1 - share) * (1 - lowest) ** 2))
        middle, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
        low, high = lowest + (1 - lowest) * np.array([middle - half, middle + half]) / (1 + pull)
        return float(np.clip(low, lowest, score)), float(np.clip(high, score, 1))

    def p_value(self, difference: float, variance: float) -> float:
        """Two-sided, for a paired difference."""
        if variance <= 0:
            return float(difference == 0)
        return float(2 * stdtr(self.freedom, -abs(difference) / np.sqrt(variance)))


class UnitCounts:
    """A confusion matrix for each unit, from which the jackknife of any counted score follows."""

    def __init__(
        self, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, units: Units, size: int
    ) -> None:
        self._truth, self._weights, self._units = truth, weights, units
        keys = (units.of_row * size + truth) * size + predicted
        self.cells = np.bincount(keys, weights, units.count * size**2).reshape(-1, size, size)
        # Sums of weights round, and a count that is really 0 must come out as 0.
        rows = np.bincount(keys, minlength=units.count * size**2).reshape(-1, size, size)
        self._others = np.where(rows.sum(axis=0) > rows, self.cells.sum(axis=0) - self.cells, 0)
        self._actual, self._called = self.cells.sum(axis=2), self.cells.sum(axis=1)
        self._either = self._actual + self._called - self.cells.diagonal(axis1=1, axis2=2)
        # What one more row of each class would weigh.
        squares, totals = np.bincount(truth, weights**2, size), self._actual.sum(axis=0)
        self._step = squares / np.where(totals, totals, 1)
        self._by_class = class_scores(self._others)

    def of_class(self, code: int) -> dict[str, Jackknife]:
        """Precision, recall and F1. A false alarm from any other class moves the first and last."""
        masses = {"precision": self._called, "recall": self._actual, "f1": self._either}
        steps = {"precision": self._step.max(), "recall": self._step[code], "f1": self._step.max()}
        return {
            name: Jackknife(self._by_class[name][:, code], mass[:, code], rows / steps[name])
            for name, mass in masses.items()
            if (rows := mass[:, code].sum())
        }

    def overall(self, binary: bool, attack_score: np.ndarray | None = None) -> dict[str, Jackknife]:
        """The counted scores, and with an attack score the two areas."""
        totals = self._actual.sum(axis=0)
        present = np.flatnonzero(totals)
        sizes, rows = self._actual.sum(axis=1), totals.sum() / self._step.max()
        # Where every class counts alike, the rarest decides how much is known.
        even = (self._actual[:, present] / totals[present]).sum(axis=1)
        rarest = float((totals[present] / self._step[present]).min())
        each_class = self._either.sum(axis=0)[present] / self._step.max()
        bases = {
            "macro_f1": (even, len(present) ** 2 / (1 / each_class).sum()),
            "mcc": (even, 2 * rarest) if binary else (sizes, rows),
        }
        replicates = [count_metrics(counts, binary) for counts in self._others]
        if attack_score is not None:
            ranking = Ranking(self._truth, attack_score, self._weights)
            bases |= dict.fromkeys(("roc_auc", "pr_auc"), (even, rarest))
            for unit, metrics in enumerate(replicates):
                curve = ranking.curve(self._units.of_row != unit)
                metrics |= {"roc_auc": curve.roc_auc(), "pr_auc": curve.pr_auc()}
        found = {
            name: Jackknife(
                np.array([one[name] for one in replicates], float), *bases.get(name, (sizes, rows))
            )
            for name in replicates[0]
        }
        return found | (self.of_class(1) if binary else {})


def holm(p_values: list[float]) -> list[float]:
    """
    >>> holm([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(raised, 1)[np.argsort(order)].tolist()
