"""Logistic regression, three tree models and a kernel SVM."""

import warnings
from functools import reduce
from typing import Any, Literal, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from splitproof.core.common.errors import InputError
from splitproof.core.common.parallel import each, thread_count
from splitproof.core.models.folds import distinct_rows

CELLS_WORTH_THREADS = {"pass": 200_000, "leaf": 10_000_000}
NEWTON_COEFFICIENTS = 300
COLUMNS_PER_TREE = 40
MAX_BOOTSTRAP = 1_000_000
SVM_LANDMARKS = 400
SVM_MAX_ROWS = 500_000
MAX_STEPS = 50
TOLERANCE = 1e-4


def threads_for(x: np.ndarray, woken_per: Literal["pass", "leaf"] = "pass") -> int:
    """On few rows, waking the other threads takes longer than the work that they are woken for."""
    return thread_count() if x.size > CELLS_WORTH_THREADS[woken_per] else 1


class Classifier(ClassifierMixin, BaseEstimator):
    """Answers the most probable class."""

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(x).argmax(axis=1)]


class DistinctRowsClassifier(Classifier):
    """Traffic repeats itself, so these fit each distinct row once, with its count as a weight."""

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.rows_, self.threads_ = len(x), threads_for(x)
        first, inverse = distinct_rows(x, codes)
        self._fit(x[first], codes[first], np.bincount(inverse, sample_weight).astype(float))
        return self

    def _fit(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        raise NotImplementedError

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(x)


class Logistic(DistinctRowsClassifier):
    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _fit(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        self.model_ = _logistic_regression(x, y, weights, self.C)


class Forest(DistinctRowsClassifier):
    """The very trees of scikit-learn's RandomForestClassifier.

    That class empties and refills the process's warning filters for every tree, so two threads
    that fit at once can leave them empty.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int | None = None,
        max_features: str | float = "sqrt",
        random_state: int | None = None,
    ) -> None:
        self.n_estimators, self.max_depth, self.max_features = n_estimators, max_depth, max_features
        self.random_state = random_state

    def _fit(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        # A tree draws as many rows as the sample stands for, or it would lose the rare classes.
        draws = max(self.rows_, min(round(weights.sum()), MAX_BOOTSTRAP))
        x, chances = np.asarray(x, np.float32), weights / weights.sum()

        def grow(seed: int) -> DecisionTreeClassifier:
            drawn = np.random.RandomState(seed).choice(len(x), draws, p=chances)
            tree = DecisionTreeClassifier(
                max_depth=self.max_depth, max_features=self.max_features, random_state=seed
            )
            with config_context(assume_finite=True, skip_parameter_validation=True):
                return tree.fit(x, y, np.bincount(drawn, minlength=len(x)), check_input=False)

        rng = np.random.RandomState(self.random_state)
        seeds = rng.randint(np.iinfo(np.int32).max, size=self.n_estimators).tolist()
        # A tree's own checks of its input add a filter for a moment, which a race can leave.
        with warnings.catch_warnings():
            self.trees_ = [tree.tree_ for tree in each(grow, seeds, threads=self.threads_)]
        gain = np.mean([tree.compute_feature_importances() for tree in self.trees_], axis=0)
        self.feature_importances_ = gain / (gain.sum() or 1)

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        # Threads share out the rows, so that the trees add up in one order.
        def vote(rows: np.ndarray) -> np.ndarray:
            votes = (tree.predict(rows) for tree in self.trees_)
            return reduce(np.add, votes) / len(self.trees_)

        blocks = np.array_split(np.asarray(x, np.float32), min(len(x), self.threads_))
        return np.concatenate(each(vote, blocks))


class XGBoost(DistinctRowsClassifier):
    def __init__(
        self, max_depth: int = 6, learning_rate: float = 0.3, random_state: int | None = None
    ) -> None:
        self.max_depth, self.learning_rate = max_depth, learning_rate
        self.random_state = random_state

    def _fit(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        from xgboost import XGBClassifier

        model = XGBClassifier(
            n_jobs=self.threads_, importance_type="total_gain", **self.get_params()
        )
        self.model_ = model.fit(x, y, sample_weight=weights)
        self.feature_importances_ = model.feature_importances_


class LightGBM(DistinctRowsClassifier):
    def __init__(
        self,
        num_iterations: int = 100,
        num_leaves: int = 31,
        learning_rate: float = 0.1,
        random_state: int | None = None,
    ) -> None:
        self.num_iterations, self.num_leaves = num_iterations, num_leaves
        self.learning_rate, self.random_state = learning_rate, random_state

    def _fit(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        from lightgbm import Dataset, train

        classes = len(self.classes_)
        settings = {
            "objective": "multiclass" if classes > 2 else "binary",
            "num_class": classes if classes > 2 else 1,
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
            "verbosity": -1,
        }
        self.model_ = train(settings | self.get_params(), Dataset(x, y, weight=weights))
        self.feature_importances_ = self.model_.feature_importance("gain")

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        shares = np.asarray(self.model_.predict(x, num_threads=self.threads_))
        return shares if shares.ndim > 1 else np.column_stack([1 - shares, shares])


class KernelSVM(DistinctRowsClassifier):
    """A linear SVM on the Nystroem approximation of the RBF kernel, with Platt's scaling."""

    def __init__(self, C: float = 1.0, random_state: int | None = None) -> None:
        self.C, self.random_state = C, random_state

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.gamma_ = 1 / (x.shape[1] * (float(x.var()) or 1))
        return super().fit(x, y, sample_weight)

    def _fit(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        if len(x) > SVM_MAX_ROWS:
            raise InputError(
                f"The SVM holds {SVM_LANDMARKS} numbers a row in memory, so it takes up to "
                f"{SVM_MAX_ROWS:,} distinct training rows, not {len(x):,}: lower --sample."
            )
        self.kernel_ = Nystroem(
            gamma=self.gamma_,
            n_components=min(SVM_LANDMARKS, len(x)),
            random_state=self.random_state,
        )
        mapped, costs = self.kernel_.fit_transform(x.astype(np.float64)), weights * self.C
        sides = range(len(self.classes_)) if len(self.classes_) > 2 else [1]
        planes = [plane(mapped, np.where(y == side, 1, -1), costs) for side in sides]
        self.planes_ = np.column_stack(planes)
        self.model_ = _logistic_regression(mapped @ self.planes_, y, weights)

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        mapped = self.kernel_.transform(x.astype(np.float64))
        return self.model_.predict_proba(mapped @ self.planes_)


def _logistic_regression(x: np.ndarray, y: np.ndarray, weights: np.ndarray, C: float = 1.0) -> Any:
    # Newton's method needs few passes over the rows, but a matrix of all pairs of coefficients.
    small = x.shape[1] * y.max() <= NEWTON_COEFFICIENTS
    model = LogisticRegression(C=C, solver="newton-cholesky" if small else "lbfgs", max_iter=300)
    # L-BFGS alternates between numpy's BLAS threads and scipy's. Each pool spins while the other
    # works, which on a busy machine made a fit 40 times slower.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(None if small else 1):
        return model.fit(x.astype(np.float64), y, weights)


def plane(x: np.ndarray, sides: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Minimises LinearSVC's squared hinge loss, without an intercept, by Newton's method.

    liblinear walks dense rows one number at a time. Here a step is one matrix product over the
    rows inside the margin, which soon are few. On N-BaIoT and TON_IoT rows that is 4 and 8 times
    as fast as LinearSVC.
    """
    from scipy.optimize import minimize_scalar

    def loss(length: float, normal: np.ndarray, slack: np.ndarray, *move: np.ndarray) -> float:
        moved = normal + length * move[0]
        return moved @ moved / 2 + costs @ np.maximum(slack - length * move[1], 0) ** 2

    normal, slack, last = np.zeros(x.shape[1]), np.ones(len(x)), costs.sum()
    for _ in range(MAX_STEPS):
        inside = slack > 0
        root = np.sqrt(2 * costs[inside])
        rows = x[inside]
        rows *= root[:, None]
        target = np.linalg.solve(rows.T @ rows + np.eye(len(normal)), (root * sides[inside]) @ rows)
        move = target - normal, sides * (x @ (target - normal))
        best = minimize_scalar(loss, bounds=(0, 8), args=(normal, slack, *move))
        normal, slack = normal + best.x * move[0], slack - best.x * move[1]
        if last - best.fun < TOLERANCE * last:
            break
        last = best.fun
    return normal
