"""Baselines that learn from benign traffic alone, and call whatever is far from it an attack.

Class 0 is benign.
"""

import warnings
from typing import Self

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from splitproof.core.common.errors import InputError
from splitproof.core.models.estimators.classical import Classifier

FALSE_ALARM_SHARE = 0.05


class AnomalyClassifier(Classifier):
    """Rescales an anomaly score so that 0.5 is what 5% of benign validation rows exceed."""

    def fit(
        self, x: np.ndarray, y: np.ndarray, validation: tuple[np.ndarray, np.ndarray] | None = None
    ) -> Self:
        if validation is None or not (validation[1] == 0).any():
            raise InputError(
                "Its alarm level needs benign validation rows, and there are none: try another "
                "--split or --seed."
            )
        self.classes_ = np.arange(2)
        self._fit(x[y == 0])
        usual = self._anomaly(validation[0][validation[1] == 0])
        self.level_ = np.quantile(usual, 1 - FALSE_ALARM_SHARE, method="higher") + 1e-9
        return self

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        anomaly = self._anomaly(x)
        total = anomaly + self.level_
        return np.column_stack([self.level_ / total, anomaly / total])

    def _fit(self, benign: np.ndarray) -> None:
        raise NotImplementedError

    def _anomaly(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Isolation(AnomalyClassifier):
    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def _fit(self, benign: np.ndarray) -> None:
        self.model_ = IsolationForest(random_state=self.random_state).fit(benign)

    def _anomaly(self, x: np.ndarray) -> np.ndarray:
        return -self.model_.score_samples(x)


class Autoencoder(AnomalyClassifier):
    def __init__(self, epochs: int = 50, random_state: int | None = None) -> None:
        self.epochs, self.random_state = epochs, random_state

    def _fit(self, benign: np.ndarray) -> None:
        width = benign.shape[1]
        layers = max(4, width * 3 // 4), max(1, width // 4), max(4, width * 3 // 4)
        # The fold's scaling was fitted with the attacks in, which squashes benign traffic.
        self.scaler_ = StandardScaler()
        scaled = self.scaler_.fit_transform(benign)
        self.model_ = MLPRegressor(
            hidden_layer_sizes=layers, max_iter=self.epochs, random_state=self.random_state
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.model_.fit(scaled, scaled if width > 1 else scaled.ravel())

    def _anomaly(self, x: np.ndarray) -> np.ndarray:
        scaled = self.scaler_.transform(x)
        rebuilt = self.model_.predict(scaled).reshape(x.shape).astype(np.float64)
        return np.sqrt(((rebuilt - scaled) ** 2).mean(axis=1))
