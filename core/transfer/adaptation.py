"""Moves a target's numbers to where the source's lie, so the source's model is used as it is.

Both methods see only unlabelled training rows, as matrices with NaN for missing values.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

RIDGE = 1e-3
Mover = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Distribution:
    """What adaptation needs to know about one dataset, worked out once."""

    rows: np.ndarray

    @cached_property
    def ascending(self) -> list[np.ndarray]:
        return [np.sort(column[~np.isnan(column)]) for column in self.rows.T]

    @cached_property
    def ranks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Per column, the distinct values and the middle of each one's share of the rows."""
        distinct = (np.unique_counts(column) for column in self.ascending)
        return [(values, (n.cumsum() - n / 2) / max(1, int(n.sum()))) for values, n in distinct]

    @cached_property
    def mean(self) -> np.ndarray:
        return np.array([column.mean() if len(column) else 0 for column in self.ascending])

    @cached_property
    def _axes(self) -> tuple[np.ndarray, np.ndarray]:
        centred = self.centred(self.rows)
        variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        return np.maximum(variances, 0) + RIDGE, axes

    def centred(self, rows: np.ndarray) -> np.ndarray:
        """A missing value counts as the mean."""
        offsets = rows - self.mean
        np.copyto(offsets, 0, where=np.isnan(offsets))
        return offsets

    def covariance_power(self, power: float) -> np.ndarray:
        variances, axes = self._axes
        return (axes * variances**power) @ axes.T


def coral(source: Distribution, target: Distribution) -> Mover:
    """Gives the target the source's means and covariances."""
    recolour = target.covariance_power(-0.5) @ source.covariance_power(0.5)
    return lambda rows: target.centred(rows) @ recolour + source.mean


def quantile(source: Distribution, target: Distribution) -> Mover:
    """Gives each target value the source's value of the same rank."""

    def move(rows: np.ndarray) -> np.ndarray:
        moved = rows.copy(order="F")
        for column, ours, (values, ranks) in zip(
            moved.T, source.ascending, target.ranks, strict=True
        ):
            if len(ours) and len(values):
                images = ours[(ranks * len(ours)).astype(int)]
                column[:] = np.where(np.isnan(column), np.nan, np.interp(column, values, images))
        return moved

    return move


METHODS: dict[str, Callable[[Distribution, Distribution], Mover]] = {
    "coral": coral,
    "quantile": quantile,
}
