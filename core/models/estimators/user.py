"""The user's own model, whatever its kind, as a scikit-learn classifier."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_outlier_detector
from sklearn.pipeline import Pipeline

from splitproof.core.common.errors import InputError
from splitproof.core.common.text import listing
from splitproof.core.measures.sampling import in_proportion


def detects_outliers(model: Any) -> bool:
    if hasattr(model, "__sklearn_tags__"):
        return is_outlier_detector(model)
    return getattr(model, "_estimator_type", None) == "outlier_detector"


def prefers_raw_columns(model: Any) -> bool:
    """Pipelines and plain objects bring their own preprocessing, and bare estimators none."""
    if not isinstance(model, BaseEstimator):
        return True
    return any(isinstance(part, Pipeline) for part in (model, *model.get_params().values()))


class UserClassifier(ClassifierMixin, BaseEstimator):
    """Fits a fresh model from `make`. Seeds that the model leaves open get `random_state`.

    The model learns class codes from 0, and may answer with those or with the `labels`.
    """

    def __init__(
        self,
        make: Callable[[], Any],
        labels: Sequence[str] = (),
        balanced: bool = False,
        random_state: int = 0,
    ) -> None:
        self.make, self.labels, self.balanced = make, labels, balanced
        self.random_state = random_state

    def fit(self, x: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.model_, weighting = self._fresh(), {}
        if sample_weight is not None and np.ptp(sample_weight) > 0:
            if name := _weight_parameter(self.model_):
                weighting[name] = sample_weight
            elif self.balanced:
                raise InputError("Its fit takes no sample_weight, which --balanced needs.")
            else:
                kept = in_proportion(codes, sample_weight, self.random_state)
                x, codes = x[kept], codes[kept]
        self.model_.fit(x, codes, **weighting)
        return self

    def predict(self, x: Any) -> np.ndarray:
        answers = _checked(self.model_.predict(x), "predict", len(x))
        codes: dict[Any, int] = {label: code for code, label in enumerate(self.labels)}
        codes |= dict(enumerate(self.classes_.tolist()))
        distinct, inverse = np.unique(answers, return_inverse=True)
        if wrong := [answer for answer in distinct.tolist() if answer not in codes]:
            raise InputError(
                f"Its predict answered {wrong[0]!r}, and the classes are 0 to "
                f"{len(self.classes_) - 1}, or {listing(self.labels)}."
            )
        return np.array([codes[answer] for answer in distinct.tolist()])[inverse]

    def predict_proba(self, x: Any) -> np.ndarray:
        classes = len(self.classes_)
        if hasattr(self.model_, "predict_proba"):
            return _checked(self.model_.predict_proba(x), "predict_proba", len(x), classes)
        if not hasattr(self.model_, "decision_function"):
            return (self.predict(x)[:, None] == self.classes_).astype(float)
        margins = np.asarray(self.model_.decision_function(x))
        if margins.ndim == 1:
            margins = np.column_stack([-margins, margins])
        return _shares(_checked(margins, "decision_function", len(x), classes))

    def unknown_score(self, x: Any) -> np.ndarray | None:
        if not hasattr(self.model_, "unknown_score"):
            return None
        return _checked(self.model_.unknown_score(x), "unknown_score", len(x)).astype(float)

    def _fresh(self) -> Any:
        model = self.make()
        if isinstance(model, BaseEstimator):
            settings = model.get_params().items()
            seeds = [n for n, value in settings if n.endswith("random_state") and value is None]
            model.set_params(**dict.fromkeys(seeds, self.random_state))
        return model


class UserOutlierDetector(UserClassifier):
    """Learns the benign rows, which are class 0.

    By scikit-learn's convention, an outlier gets -1 and a negative decision function.
    """

    def fit(self, x: Any, y: np.ndarray) -> Self:  # type: ignore[override]
        self.classes_, self.model_ = np.arange(2), self._fresh()
        self.model_.fit(x[y == 0])
        return self

    def predict(self, x: Any) -> np.ndarray:
        answers = _checked(self.model_.predict(x), "predict", len(x))
        if not np.isin(answers, (-1, 1)).all():
            raise InputError("An outlier detector must answer 1 for inliers and -1 for outliers.")
        return (answers == -1).astype(int)

    def predict_proba(self, x: Any) -> np.ndarray:
        if not hasattr(self.model_, "decision_function"):
            return np.eye(2)[self.predict(x)]
        normality = _checked(self.model_.decision_function(x), "decision_function", len(x))
        return _shares(np.column_stack([normality, -normality]))


def copy_of(model: Any) -> Any:
    return clone(model, safe=False)


def _weight_parameter(model: Any) -> str | None:
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        return (name := _weight_parameter(last)) and f"{step}__{name}"
    return "sample_weight" if "sample_weight" in inspect.signature(model.fit).parameters else None


def _shares(margins: np.ndarray) -> np.ndarray:
    """Keeps the order of the margins, and unlike a softmax does not saturate."""
    shares = np.exp(np.arcsinh(margins))
    return shares / shares.sum(axis=1, keepdims=True)


def _checked(answers: Any, method: str, *shape: int) -> np.ndarray:
    answers = np.asarray(answers)
    if len(shape) == 1 and answers.shape == (*shape, 1):
        return answers.ravel()
    if answers.shape != shape:
        raise InputError(f"Its {method} gave the shape {answers.shape}, where {shape} is needed.")
    return answers
