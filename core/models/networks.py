"""The layers of the deep models. Importing this loads Keras."""

import math
import os
from typing import Any

os.environ["KERAS_BACKEND"] = "jax"

import keras
from keras import layers, ops

MAX_STEPS = 20
DROPOUT = 0.5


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
