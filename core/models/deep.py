"""Trains the deep models with the paper's settings."""

import time
from importlib import import_module
from importlib.util import find_spec
from threading import Lock
from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import log_softmax

from splitproof.core.common.errors import InputError
from splitproof.core.models.learner import Epoch, Fitted, Lesson

LEARNING_RATE = 0.001
BATCH = 64
PATIENCE = 10
PREDICTION_BATCH = 512
# Keras seeds the whole process, and a cluster's worker may run several tasks at once.
_one_at_a_time = Lock()


def networks() -> ModuleType:
    if not (find_spec("keras") and find_spec("jax")):
        raise InputError(
            "The deep models need Keras and JAX: run `pip install '.[deep]'` in the "
            "Splitproof folder."
        )
    return import_module("splitproof.core.models.networks")


def network(parts: frozenset[str], lesson: Lesson) -> Fitted:
    build, keras = networks().build, networks().keras
    with _one_at_a_time:
        keras.utils.set_random_seed(lesson.seed)
        model, attention = build(lesson.x.shape[1], lesson.classes, parts)
        losses = keras.losses
        loss = (
            losses.SparseCategoricalCrossentropy
            if lesson.classes > 2
            else losses.BinaryCrossentropy
        )
        model.compile(keras.optimizers.Adam(LEARNING_RATE), loss(from_logits=True))
        history = _train(model, lesson)
    return Fitted(
        lambda rows: np.exp(_log_probabilities(model, rows)),
        size=lambda: 4 * model.count_params(),
        weight_count=model.count_params(),
        history=history,
        attention=(lambda rows: _predict(attention, rows).mean(axis=0)) if attention else None,
    )


def _train(model: Any, lesson: Lesson) -> tuple[Epoch, ...]:
    if lesson.validation is None or not len(lesson.validation[1]):
        raise InputError(
            "Early stopping needs validation rows of a class that is in train, and there are "
            "none: audit again with another --split or --seed."
        )
    x_held, y_held = lesson.validation
    random, weights = np.random.default_rng(lesson.seed), lesson.weights()
    history: list[Epoch] = []
    best, best_weights = 0, None
    for epoch in range(lesson.epochs):
        lesson.progress("epoch", epoch, lesson.epochs)
        start = time.perf_counter()
        # Filling the last batch spares JAX a second compilation.
        order = np.resize(random.permutation(len(lesson.y)), -(-len(lesson.y) // BATCH) * BATCH)
        log = model.fit(
            lesson.x[order],
            lesson.y[order],
            sample_weight=weights[order],
            batch_size=BATCH,
            shuffle=False,
            verbose=0,
        )
        seconds = time.perf_counter() - start
        held = -_log_probabilities(model, x_held)[np.arange(len(y_held)), y_held].mean()
        if not np.isfinite(held):
            raise InputError("Training diverged: the validation loss is not a number.")
        history.append(Epoch(loss=log.history["loss"][0], validation_loss=held, seconds=seconds))
        if epoch == 0 or held < history[best].validation_loss:
            best, best_weights = epoch, model.get_weights()
        elif epoch - best >= PATIENCE:
            break
    model.set_weights(best_weights)
    return tuple(history)


def _predict(model: Any, rows: np.ndarray) -> np.ndarray:
    padded = np.pad(rows, [(0, -len(rows) % PREDICTION_BATCH), (0, 0)])
    return model.predict(padded, batch_size=PREDICTION_BATCH, verbose=0)[: len(rows)]


def _log_probabilities(model: Any, rows: np.ndarray) -> np.ndarray:
    logits = _predict(model, rows).astype(np.float64)
    if logits.shape[1] == 1:
        logits = np.column_stack([np.zeros(len(rows)), logits])
    return log_softmax(logits, axis=1)
