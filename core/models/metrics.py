"""Scores from counts. Each agrees with scikit-learn, and is None where it is undefined.

`weights` say how many rows each row counts for, as scikit-learn's `sample_weight` does.
Intervals need each score fifty times over, on nearly the same rows. From counts and one sort, that
is about 40 times as fast as scikit-learn's metrics.
"""

from dataclasses import dataclass

import numpy as np

Metrics = dict[str, float | None]
Counts = tuple[tuple[int, ...], ...]
Weights = np.ndarray | None

TITLES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "macro_f1": "Macro-F1",
    "mcc": "MCC",
    "roc_auc": "ROC-AUC",
    "pr_auc": "PR-AUC",
    "open_set_auroc": "Open-set AUROC",
    "open_set_auprc": "Open-set AUPRC",
    "fpr_at_95_tpr": "FPR at 95% TPR",
}
COUNTED = tuple(TITLES)[:6]
CLOSED_SET = tuple(TITLES)[:8]
BINARY_LABELS = ("benign", "attack")


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def confusion(
    truth: np.ndarray, predicted: np.ndarray, classes: int, weights: Weights = None
) -> np.ndarray:
    """Row counts with the truth down and the prediction across, from codes below `classes`."""
    cells = truth.astype(np.int64) * classes + predicted
    return np.bincount(cells, weights, classes * classes).reshape(classes, classes)


def as_counts(counts: np.ndarray) -> Counts:
    return tuple(map(tuple, counts.round().astype(int).tolist()))


def class_scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Each class's precision, recall and F1, or NaN, from one confusion matrix or a stack."""
    hits = counts.diagonal(axis1=-2, axis2=-1)
    actual, called = counts.sum(axis=-1), counts.sum(axis=-2)
    with np.errstate(invalid="ignore"):
        return {
            "precision": hits / called,
            "recall": hits / actual,
            "f1": 2 * hits / (actual + called),
        }


def count_metrics(counts: np.ndarray, binary: bool = False) -> Metrics:
    """The scores of a confusion matrix.

    Precision, recall and F1 describe class 1 when `binary`, and otherwise are averages weighted
    by class size. Macro-F1 averages over the classes in the truth.
    """
    counts = counts.astype(np.float64)
    hits, actual, called = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    rows, present = actual.sum(), actual > 0
    if not rows:
        return dict.fromkeys(COUNTED)
    f1 = 2 * hits[present] / (actual + called)[present]
    # Written so that one class, or one answer, gives exactly 0 from fractional counts too.
    spread = np.sqrt((actual @ (rows - actual)) * (called @ (called.sum() - called)))
    mcc = float(np.clip(ratio(hits.sum() * rows - actual @ called, spread) or 0, -1, 1))
    if binary:
        detection = ratio(hits[1], called[1]), ratio(hits[1], actual[1])
        overall_f1 = ratio(2 * hits[1], actual[1] + called[1])
    else:
        detection = ratio(actual @ (hits / np.maximum(called, 1)), rows), ratio(hits.sum(), rows)
        overall_f1 = ratio(actual[present] @ f1, rows)
    values = ratio(hits.sum(), rows), *detection, overall_f1, float(f1.mean())
    return dict(zip(COUNTED, (*values, mcc if present.sum() > 1 else None), strict=True))


def balanced_accuracy(counts: np.ndarray) -> float:
    actual = counts.sum(axis=1)
    return float((np.diag(counts)[actual > 0] / actual[actual > 0]).mean())


@dataclass(frozen=True)
class Curve:
    """How many positives and negatives score at or above each distinct score, highest first."""

    thresholds: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    @property
    def has_both(self) -> bool:
        return bool(len(self.thresholds) and self.positives[-1] and self.negatives[-1])

    def roc_auc(self) -> float | None:
        if not self.has_both:
            return None
        area = np.trapezoid(np.r_[0, self.positives], np.r_[0, self.negatives])
        return min(1.0, float(area / self.positives[-1] / self.negatives[-1]))

    def pr_auc(self) -> float | None:
        """Average precision, which unlike the trapezoid does not flatter tied scores."""
        if not self.has_both:
            return None
        alerts = self.positives + self.negatives
        precision = self.positives / np.where(alerts, alerts, 1)
        area = (np.diff(self.positives, prepend=0) * precision).sum()
        return min(1.0, float(area / self.positives[-1]))

    def fpr_at_95_tpr(self) -> float | None:
        if not self.has_both:
            return None
        # Sums of weights round, which must not decide whether exactly 95% is reached.
        first = np.argmax(self.positives / self.positives[-1] >= 0.95 - 1e-12)
        return float(self.negatives[first] / self.negatives[-1])


class Ranking:
    """Rows sorted by score once, so that the curve of any subset costs two running sums."""

    def __init__(self, positive: np.ndarray, score: np.ndarray, weights: Weights = None) -> None:
        self._order = np.argsort(-score)
        ranked = score[self._order]
        self._ends = np.flatnonzero(ranked != np.r_[ranked[1:], np.nan])
        self._thresholds = ranked[self._ends]
        counted = np.ones(len(score), int) if weights is None else weights[self._order]
        self._positive = counted * positive.astype(bool)[self._order]
        self._negative = counted - self._positive

    def curve(self, rows: np.ndarray | None = None) -> Curve:
        positive, negative = self._positive, self._negative
        if rows is not None:
            kept = rows[self._order]
            positive, negative = positive * kept, negative * kept
        return Curve(self._thresholds, positive.cumsum()[self._ends], negative.cumsum()[self._ends])


def ranked_metrics(
    truth: np.ndarray,
    probabilities: np.ndarray | None,
    attack_score: np.ndarray | None,
    weights: Weights = None,
) -> Metrics:
    """The two areas of the attack score, or without it of each class against the rest, averaged."""
    if attack_score is not None:
        curve = Ranking(truth, attack_score, weights).curve()
        return {"roc_auc": curve.roc_auc(), "pr_auc": curve.pr_auc()}
    if probabilities is None:
        return {"roc_auc": None, "pr_auc": None}
    curves = [
        Ranking(truth == code, probabilities[:, code], weights).curve() for code in np.unique(truth)
    ]
    if len(curves) < 2:
        return {"roc_auc": None, "pr_auc": None}
    areas = np.array([(curve.roc_auc(), curve.pr_auc()) for curve in curves]).mean(axis=0)
    return {"roc_auc": float(areas[0]), "pr_auc": float(areas[1])}


def closed_set_metrics(
    truth: np.ndarray,
    probabilities: np.ndarray,
    binary: bool = False,
    predicted: np.ndarray | None = None,
    weights: Weights = None,
) -> Metrics:
    """The eight closed-set scores. Without `predicted`, the answer is the most probable class."""
    predicted = probabilities.argmax(axis=1) if predicted is None else predicted
    counts = confusion(truth, predicted, probabilities.shape[1], weights)
    attack_score = probabilities[:, 1] if binary else None
    ranked = ranked_metrics(truth, probabilities, attack_score, weights)
    return count_metrics(counts, binary) | ranked


def trivial_metrics(
    truth: np.ndarray, classes: int, answer: int, binary: bool = False, weights: Weights = None
) -> Metrics:
    """What always giving the same answer scores."""
    probabilities = np.zeros((len(truth), classes), dtype=np.float32)
    probabilities[:, answer] = 1
    return closed_set_metrics(truth, probabilities, binary, weights=weights)
