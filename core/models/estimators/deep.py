"""The deep models, with the paper's training settings. Importing this loads Keras."""

import math
import time
from threading import Lock
from typing import Any, Self

import keras
import numpy as np
from keras import layers, ops
from scipy.special import log_softmax

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress, silent
from splitproof.core.models.estimators.classical import Classifier
from splitproof.core.models.results import Epoch

LEARNING_RATE = 0.001
BATCH = 64
PATIENCE = 10
PREDICTION_BATCH = 512
MAX_STEPS = 20
DROPOUT = 0.5
# Keras seeds the whole process, and a cluster's worker may run several tasks at once.
_one_at_a_time = Lock()


class Network(Classifier):
    def __init__(
        self, parts: tuple[str, ...] = ("cnn",), epochs: int = 50, random_state: int = 0
    ) -> None:
        self.parts, self.epochs, self.random_state = parts, epochs, random_state

    def fit(
        self,
        x: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        validation: tuple[np.ndarray, np.ndarray] | None = None,
        progress: Progress = silent,
    ) -> Self:
        if validation is None or not len(validation[1]):
            raise InputError(
                "Early stopping needs validation rows of a class that is in train, and there are "
                "none: try another --split or --seed."
            )
        self.classes_, codes = np.unique(y, return_inverse=True)
        held = validation[0], np.searchsorted(self.classes_, validation[1])
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        losses, log = keras.losses, _EpochLog(progress)
        is_binary = len(self.classes_) == 2
        loss = losses.BinaryCrossentropy if is_binary else losses.SparseCategoricalCrossentropy
        stopping = keras.callbacks.EarlyStopping(patience=PATIENCE, restore_best_weights=True)
        with _one_at_a_time:
            keras.utils.set_random_seed(self.random_state)
            self.model_, self.attention_ = build(
                x.shape[1], len(self.classes_), frozenset(self.parts)
            )
            self.model_.compile(keras.optimizers.Adam(LEARNING_RATE), loss(from_logits=True))
            *train, weights = _whole_batches(x, codes, weights, BATCH)
            self.model_.fit(
                *train,
                sample_weight=weights,
                validation_data=_whole_batches(*held, np.ones(len(held[1])), PREDICTION_BATCH),
                batch_size=BATCH,
                validation_batch_size=PREDICTION_BATCH,
                epochs=self.epochs,
                callbacks=[log, stopping],
                verbose=0,
            )
        self.history_, self.weight_count_ = tuple(log.history), self.model_.count_params()
        return self

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        logits = _predict(self.model_, x).astype(np.float64)
        if logits.shape[1] == 1:
            logits = np.column_stack([np.zeros(len(x)), logits])
        return np.exp(log_softmax(logits, axis=1))

    def attention(self, x: np.ndarray) -> np.ndarray | None:
        """The mean attention on each input, from the networks that have it."""
        return _predict(self.attention_, x).mean(axis=0) if self.attention_ else None


class _EpochLog(keras.callbacks.Callback):
    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self.progress = progress
        self.history: list[Epoch] = []

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.progress("epoch", epoch, self.params["epochs"])
        self.start = time.perf_counter()

    def on_test_begin(self, logs: Any = None) -> None:
        self.seconds = time.perf_counter() - self.start

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not np.isfinite(held := logs["val_loss"]):
            raise InputError("Training diverged: the validation loss is not a number.")
        self.history.append(Epoch(loss=logs["loss"], validation_loss=held, seconds=self.seconds))


def _whole_batches(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, batch: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Filled up with rows of no weight, since JAX would compile again for a shorter last batch."""
    extra = -len(y) % batch
    y, weights = np.pad(y, (0, extra)).astype(np.int32), np.pad(weights, (0, extra))
    weights = (weights / weights.mean()).astype(np.float32)
    return np.pad(x, [(0, extra), (0, 0)]), y, weights


def _predict(model: Any, x: np.ndarray) -> np.ndarray:
    padded = np.pad(x, [(0, -len(x) % PREDICTION_BATCH), (0, 0)])
    return model.predict(padded, batch_size=PREDICTION_BATCH, verbose=0)[: len(x)]


class Position(layers.Layer):
    """A learned offset per step. Columns, unlike time steps, each mean something else."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.offset = self.add_weight(shape=shape[1:], initializer="random_normal")

    def call(self, steps: Any) -> Any:
        return steps + self.offset


def inputs_per_step(width: int) -> int:
    """One, as in the paper, up to its 20 features. Longer vectors are folded to 20 steps."""
    return math.ceil(width / MAX_STEPS)


def build(
    width: int, classes: int, parts: frozenset[str]
) -> tuple[keras.Model, keras.Model | None]:
    """The network, which returns logits, and one that returns its attention on each input."""
    inputs = keras.Input((width,))
    span = inputs_per_step(width)
    steps = layers.Reshape((-1, span))(ops.pad(inputs, [(0, 0), (0, -width % span)]))
    attention = None
    if "cnn" in parts:
        steps = ops.relu(Position()(layers.Conv1D(64, 3, padding="same")(steps)))
        steps = layers.MaxPooling1D(2, padding="same")(steps)
        steps = layers.Conv1D(128, 3, padding="same", activation="relu")(steps)
        span *= 2
    if "bilstm" in parts:
        steps = layers.Bidirectional(layers.LSTM(128, return_sequences=True))(steps)
    if "attention" in parts:
        energy = layers.Dense(1)(layers.Dense(96, activation="tanh")(steps))
        weights = ops.softmax(energy, axis=1)
        summary = ops.sum(steps * weights, axis=1)
        spread = ops.repeat(weights[:, :, 0], span, axis=1)[:, :width]
        attention = keras.Model(inputs, spread / ops.sum(spread, axis=1, keepdims=True))
    elif "lstm" in parts:
        summary = layers.LSTM(64)(steps)
    elif "flatten" in parts:
        summary = layers.Flatten()(steps)
    else:
        summary = layers.GlobalAveragePooling1D()(steps)
    for units in (64,) if parts & {"lstm", "flatten"} else (256, 128):
        summary = layers.Dense(units, activation="relu")(summary)
    logits = layers.Dense(classes if classes > 2 else 1)(layers.Dropout(DROPOUT)(summary))
    return keras.Model(inputs, logits), attention
