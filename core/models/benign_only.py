"""Baselines that learn from benign traffic alone, and call whatever is far from it an attack."""

import warnings

import numpy as np

from splitproof.core.common.errors import InputError
from splitproof.core.models.classical import size_in_memory
from splitproof.core.models.learner import Fitted, Lesson, Predict

FALSE_ALARM_SHARE = 0.05


def isolation_forest(lesson: Lesson) -> Fitted:
    from sklearn.ensemble import IsolationForest

    model = IsolationForest(random_state=lesson.seed).fit(lesson.x[lesson.y == 0])
    return _detector(model, lambda rows: -model.score_samples(rows), lesson)


def autoencoder(lesson: Lesson) -> Fitted:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    benign = lesson.x[lesson.y == 0]
    width = benign.shape[1]
    layers = max(4, width * 3 // 4), max(1, width // 4), max(4, width * 3 // 4)
    # The run's scaling was fitted with the attacks in, which squashes benign traffic.
    scaler = StandardScaler().fit(benign)
    network = MLPRegressor(
        hidden_layer_sizes=layers, max_iter=lesson.epochs, random_state=lesson.seed
    )
    model = make_pipeline(scaler, network)
    target = scaler.transform(benign)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(benign, target if width > 1 else target.ravel())

    def error(rows: np.ndarray) -> np.ndarray:
        rebuilt = model.predict(rows).reshape(rows.shape).astype(np.float64)
        return np.sqrt(((rebuilt - scaler.transform(rows)) ** 2).mean(axis=1))

    return _detector(model, error, lesson)


def _detector(model: object, oddness: Predict, lesson: Lesson) -> Fitted:
    """Rescales the oddness so that 0.5 is what 5% of benign validation rows exceed."""
    if lesson.validation is None or not (lesson.validation[1] == 0).any():
        raise InputError(
            "Its alarm level needs benign validation rows, and there are none: audit again "
            "with another --split or --seed."
        )
    x, y = lesson.validation
    level = np.quantile(oddness(x[y == 0]), 1 - FALSE_ALARM_SHARE, method="higher") + 1e-9

    def probabilities(rows: np.ndarray) -> np.ndarray:
        odd = oddness(rows)
        return np.column_stack([level / (odd + level), odd / (odd + level)])

    return Fitted(probabilities, size=lambda: size_in_memory(model))
