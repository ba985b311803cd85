"""How unfamiliar a row looks, and how well that tells holdout classes from known ones."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import polars as pl

from splitproof.core.models.folds import Fold
from splitproof.core.models.metrics import Curve, Metrics, Ranking, ratio
from splitproof.core.models.results import HoldoutScore, Subset

KNOWN_ROWS_REJECTED = 0.05
RIDGE = 1e-3
ROWS_FOR_COVARIANCE = 20_000
SUBSETS: dict[Subset, pl.Expr] = {
    "all": pl.lit(True),
    "unseen_devices": pl.col("device_seen").eq_missing(False),
    "no_twin": ~pl.col("train_twin"),
}


def from_probabilities(probabilities: np.ndarray) -> dict[str, np.ndarray]:
    logs = np.log(probabilities, where=probabilities > 0, out=np.zeros_like(probabilities))
    return {
        "probability": 1 - probabilities.max(axis=1),
        "entropy": -(probabilities * logs).sum(axis=1),
    }


def class_distances(fold: Fold) -> list[np.ndarray]:
    """For each of the fold's test sets, how far its rows lie from the training classes."""
    distance = class_distance(fold.train_inputs, fold.train.tags["class"].rank("dense").to_numpy())
    return [distance(one.rows)[one.inverse] for one in fold.test_inputs]


def class_distance(x: np.ndarray, classes: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The Mahalanobis distance to the nearest class mean, with one covariance for all classes."""
    names, codes = np.unique(classes, return_inverse=True)
    means = np.array([x[codes == code].mean(axis=0, dtype=float) for code in range(len(names))])
    step = -(-len(x) // ROWS_FOR_COVARIANCE)
    offsets = x[::step] - means[codes[::step]]
    variances, axes = np.linalg.eigh(offsets.T @ offsets / len(offsets))
    whitening = axes / np.sqrt(np.maximum(variances, 0) + RIDGE)
    centres = means @ whitening

    def distance(rows: np.ndarray) -> np.ndarray:
        white = rows @ whitening
        nearest = ((centres**2).sum(axis=1) - 2 * white @ centres.T).min(axis=1, initial=np.inf)
        squared = np.einsum("ij,ij->i", white, white) + nearest
        # Equal rows must tie, whichever block of the matrix product they fell in.
        return np.sqrt(np.maximum(squared, 0)).astype(np.float32).astype(float)

    return distance


def rejection_threshold(validation: np.ndarray, weights: np.ndarray) -> float:
    """Rows that score above this are called unknown."""
    order = np.argsort(validation)
    # NumPy's "higher" quantile, which takes no weights.
    place = weights[order].cumsum() - 1
    return float(validation[order[np.argmax(place >= place[-1] * (1 - KNOWN_ROWS_REJECTED))]])


def open_set_metrics(curve: Curve | None) -> Metrics:
    names = "open_set_auroc", "open_set_auprc", "fpr_at_95_tpr"
    if curve is None:
        return dict.fromkeys(names)
    return dict(zip(names, (curve.roc_auc(), curve.pr_auc(), curve.fpr_at_95_tpr()), strict=True))


def holdout_scores(
    tags: pl.DataFrame,
    scores: Mapping[str, np.ndarray],
    thresholds: Mapping[str, float],
    alerted: np.ndarray | None,
    caught: np.ndarray | None = None,
) -> Iterator[HoldoutScore]:
    """Each holdout class, and each subset of its rows, against all known-class rows."""
    is_holdout, weights = tags["holdout"].to_numpy(), tags["weight"].to_numpy()
    names = sorted(tags["class"].filter(is_holdout).unique())
    subsets = {
        name: is_holdout & tags.with_columns(member=rule)["member"].to_numpy()
        for name, rule in SUBSETS.items()
    }
    for kind, score in scores.items() if names else ():
        ranking = Ranking(is_holdout, score, weights)
        for name in [None, *names] if len(names) > 1 else names:
            for subset, members in subsets.items():
                rows = members if name is None else members & (tags["class"] == name).to_numpy()
                curve = ranking.curve(rows | ~is_holdout)
                over = score > thresholds[kind] if kind in thresholds else None
                yield HoldoutScore(
                    holdout=name,
                    subset=subset,
                    score=kind,
                    rows=int(rows.sum()),
                    auroc=curve.roc_auc(),
                    auprc=curve.pr_auc(),
                    fpr_at_95_tpr=curve.fpr_at_95_tpr(),
                    rejected=_share(over, rows, weights),
                    alerted=_share(alerted, rows, weights),
                    caught=_share(caught, rows, weights),
                )


def _share(flags: np.ndarray | None, rows: np.ndarray, weights: np.ndarray) -> float | None:
    return None if flags is None else ratio(weights[rows & flags].sum(), weights[rows].sum())
