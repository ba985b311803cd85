"""The probes' own model: a small random forest, which needs no scaling or tuning."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from splitproof.core.models.folds import Fold
from splitproof.core.models.metrics import confusion, count_metrics
from splitproof.core.models.training import Job, fit
from splitproof.core.models.zoo import MODELS
from splitproof.core.runs.samples import Samples


@dataclass(frozen=True)
class ForestScore:
    counts: np.ndarray
    """The confusion matrix, with the truth down."""
    gain: np.ndarray
    """The importance of each column."""


def score_forest(
    x: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray, *, seed: int, trees: int
) -> ForestScore:
    """Without columns it answers the largest class."""
    labels = [str(code) for code in range(y.max() + 1)]
    taught, asked = (
        Samples(pl.DataFrame({"code": y[rows]}), pl.DataFrame(x[rows], orient="row"))
        for rows in (train, test)
    )
    fold = Fold(taught, (asked,), is_prepared=True)
    fitted = fit(Job(MODELS["forest"], fold, labels, seed, parameters={"n_estimators": trees}))
    gain = np.array([*fitted.explanation.importance.values()] or [0.0] * x.shape[1])
    return ForestScore(confusion(y[test], fitted.predictions[0].predicted, len(labels)), gain)


def even_macro_f1(counts: np.ndarray) -> float:
    """Macro-F1 as if every class had equally many test rows, so that the mix cannot move it."""
    return count_metrics(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))["macro_f1"] or 0
