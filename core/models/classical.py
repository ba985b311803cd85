"""Logistic regression, the three tree models, and any scikit-learn estimator."""

import pickle
import warnings
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from splitproof.core.common.parallel import each
from splitproof.core.models.distinct import weighted_rows
from splitproof.core.models.learner import Fitted, Lesson, threads_for

NEWTON_COEFFICIENTS = 300
COLUMNS_PER_TREE = 40


def logistic(lesson: Lesson) -> Fitted:
    x, y, weights = weighted_rows(lesson)
    return _fitted(regression(x, y, weights, **lesson.parameters))


def forest(lesson: Lesson) -> Fitted:
    from sklearn.ensemble import RandomForestClassifier

    x, y, weights = weighted_rows(lesson)
    model = RandomForestClassifier(
        max_samples=len(lesson.y), n_jobs=lesson.threads, random_state=lesson.seed
    )
    model.set_params(**lesson.parameters).fit(x, y, sample_weight=weights)

    # The forest's own threads add the trees up in no fixed order, so these share out the rows.
    def vote(rows: np.ndarray) -> np.ndarray:
        votes = (tree.predict_proba(rows, check_input=False) for tree in model.estimators_)
        return reduce(np.add, votes) / len(model.estimators_)

    def probabilities(rows: np.ndarray) -> np.ndarray:
        blocks = np.array_split(rows, min(len(rows), lesson.threads))
        return np.concatenate(each(vote, blocks))

    return Fitted(
        probabilities, size=lambda: size_in_memory(model), gain=model.feature_importances_
    )


def xgboost(lesson: Lesson) -> Fitted:
    from xgboost import XGBClassifier

    x, y, weights = weighted_rows(lesson)
    model = XGBClassifier(
        n_jobs=lesson.threads,
        random_state=lesson.seed,
        importance_type="total_gain",
        **lesson.parameters,
    ).fit(x, y, sample_weight=weights)
    return replace(_fitted(model), gain=model.feature_importances_)


def lightgbm(lesson: Lesson) -> Fitted:
    from lightgbm import Dataset, train

    x, y, weights = weighted_rows(lesson)
    many = lesson.classes > 2
    settings = {
        "objective": "multiclass" if many else "binary",
        "num_class": lesson.classes if many else 1,
        # Without a penalty, one rare class can make the boosting diverge.
        "lambda_l2": 1.0,
        # Limits on row counts would count a row once however often it repeats. Even 1 is one:
        # LightGBM estimates a leaf's rows from its share of the weight, and rounds them to 0.
        "min_data_in_leaf": 0,
        "min_data_in_bin": 1,
        "min_sum_hessian_in_leaf": 0.1,
        # Wide data repeats itself across columns, so a tree loses little by seeing only some.
        "feature_fraction": min(1, max(0.3, COLUMNS_PER_TREE / x.shape[1])),
        "deterministic": True,
        "force_row_wise": True,
        "num_threads": threads_for(x, woken_per="leaf"),
        "seed": lesson.seed,
        "verbosity": -1,
    }
    model = train(settings | lesson.parameters, Dataset(x, y, weight=weights))

    def probabilities(rows: np.ndarray) -> np.ndarray:
        shares = np.asarray(model.predict(rows, num_threads=lesson.threads))
        return shares if many else np.column_stack([1 - shares, shares])

    return Fitted(
        probabilities, size=lambda: size_in_memory(model), gain=model.feature_importance("gain")
    )


def estimator(template: Any, lesson: Lesson) -> Fitted:
    """A copy of the user's estimator. Seeds that it leaves open get the lesson's."""
    from sklearn.base import clone

    model = clone(template)
    open_seeds = [
        name
        for name, value in model.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    model.set_params(**dict.fromkeys(open_seeds, lesson.seed))
    model.fit(
        lesson.x, lesson.y, **({"sample_weight": lesson.weights()} if lesson.balanced else {})
    )

    def probabilities(rows: np.ndarray) -> np.ndarray:
        if hasattr(model, "predict_proba"):
            return model.predict_proba(rows)
        if not hasattr(model, "decision_function"):
            return np.eye(lesson.classes)[model.predict(rows)]
        margins = model.decision_function(rows)
        if margins.ndim == 1:
            margins = np.column_stack([-margins, margins])
        # Keeps the order of the margins, and unlike a softmax does not saturate.
        shares = np.exp(np.arcsinh(margins))
        return shares / shares.sum(axis=1, keepdims=True)

    return Fitted(probabilities, model.predict, lambda: size_in_memory(model))


def size_in_memory(model: object) -> int | None:
    try:
        return len(pickle.dumps(model))
    except pickle.PicklingError, AttributeError, TypeError:
        return None


def regression(x: np.ndarray, y: np.ndarray, weights: np.ndarray, **parameters: Any) -> Any:
    from sklearn.linear_model import LogisticRegression

    # Newton's method needs few passes over the rows, but a matrix of all pairs of coefficients.
    small = x.shape[1] * y.max() <= NEWTON_COEFFICIENTS
    model = LogisticRegression(solver="newton-cholesky" if small else "lbfgs", max_iter=300)
    with warnings.catch_warnings(action="ignore"):
        return model.set_params(**parameters).fit(x.astype(np.float64), y, weights)


def _fitted(model: Any) -> Fitted:
    return Fitted(model.predict_proba, size=lambda: size_in_memory(model))
