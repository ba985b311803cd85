"""Which inputs a fitted model leans on, from its training and validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from splitproof.core.models.learner import Fitted, Lesson
from splitproof.core.models.results import Explanation

PREDICTIONS_FOR_IMPORTANCE = 10_000
ROWS_FOR_ATTENTION = 512


@dataclass(frozen=True)
class Influence:
    method: Literal["gain", "permutation"]
    importance: np.ndarray
    attention: np.ndarray | None

    def by_feature(self, owners: Sequence[str]) -> Explanation:
        """Shares that add up to 1. `owners` names the feature behind each input."""

        def shares(weights: np.ndarray) -> dict[str, float]:
            totals = dict.fromkeys(owners, 0.0)
            for owner, weight in zip(owners, weights / (weights.sum() or 1), strict=True):
                totals[owner] += float(weight)
            return totals

        attention = {} if self.attention is None else shares(self.attention)
        return Explanation(
            method=self.method, importance=shares(self.importance), attention=attention
        )


def explain(fitted: Fitted, lesson: Lesson) -> Influence:
    x = lesson.validation[0] if lesson.validation else lesson.x
    rows = x[np.random.default_rng(lesson.seed).permutation(len(x))[:ROWS_FOR_ATTENTION]]
    attention = fitted.attention(rows) if fitted.attention else None
    if fitted.gain is not None:
        return Influence("gain", np.nan_to_num(fitted.gain.astype(float)), attention)
    rows = rows[: max(64, PREDICTIONS_FOR_IMPORTANCE // x.shape[1])]
    return Influence("permutation", _permutation(fitted, rows), attention)


def _permutation(fitted: Fitted, rows: np.ndarray) -> np.ndarray:
    """How far the probabilities move when one input takes another row's value."""
    swapped = np.roll(rows, 1, axis=0)
    row, column = np.nonzero(swapped != rows)
    altered = rows[row]
    altered[np.arange(len(row)), column] = swapped[row, column]
    moves = np.abs(fitted.probabilities(altered) - fitted.probabilities(rows)[row]).sum(axis=1)
    return np.bincount(column, moves, rows.shape[1]).astype(float)
