"""Every model by name. Adding one takes a function from `Lesson` to `Fitted` and a line here."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any, Literal

import numpy as np

from splitproof.core.common.errors import InputError, choices
from splitproof.core.models import benign_only, classical, deep, svm
from splitproof.core.models.learner import Fitted, Lesson

# Keeps scaled outliers, and their squares, finite in float32.
LARGEST_INPUT = 1e12


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    kind: Literal["classical", "deep", "benign-only", "own"]
    learn: Callable[[Lesson], Fitted]
    grid: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    """What --tune tries. The first value of each parameter is the default."""


def _classical(title: str, learn: Callable[[Lesson], Fitted], **grid: tuple[Any, ...]) -> Model:
    return Model(learn.__name__, title, "classical", learn, grid)


def _deep(name: str, title: str, *parts: str) -> Model:
    return Model(name, title, "deep", partial(deep.network, frozenset(parts)))


_MODELS = (
    _classical("Logistic regression", classical.logistic, C=(1.0, 0.1, 10.0, 100.0)),
    _classical("Random forest", classical.forest, max_depth=(None, 12), max_features=("sqrt", 0.5)),
    _classical("XGBoost", classical.xgboost, max_depth=(6, 3), learning_rate=(0.3, 0.1)),
    _classical("LightGBM", classical.lightgbm, num_leaves=(31, 8), learning_rate=(0.1, 0.03)),
    _classical("SVM (Nystroem kernel)", svm.svm, C=(1.0, 0.1, 10.0)),
    _deep("cnn", "CNN", "cnn", "flatten"),
    _deep("lstm", "LSTM", "lstm"),
    _deep("hybrid", "CNN-BiLSTM-Attention", "cnn", "bilstm", "attention"),
    _deep("hybrid-no-cnn", "Hybrid without CNN", "bilstm", "attention"),
    _deep("hybrid-no-bilstm", "Hybrid without BiLSTM", "cnn", "attention"),
    _deep("hybrid-no-attention", "Hybrid without attention", "cnn", "bilstm"),
    _deep("hybrid-cnn-only", "Hybrid, CNN only", "cnn"),
    Model("isolation-forest", "Isolation forest", "benign-only", benign_only.isolation_forest),
    Model("autoencoder", "Autoencoder", "benign-only", benign_only.autoencoder),
)
MODELS = {model.name: model for model in _MODELS}
GROUPS = {
    "classical": tuple(MODELS)[:5],
    "paper": tuple(MODELS)[:8],
    "ablation": tuple(MODELS)[7:12],
}


def title(name: str) -> str:
    return MODELS[name].title if name in MODELS else name


def choose(wanted: Any) -> list[Model]:
    """Models from names, group names and scikit-learn estimators: one, a list, or a dict."""
    if isinstance(wanted, dict):
        items = list(wanted.items())
    else:
        listed = wanted if isinstance(wanted, list | tuple) else [wanted]
        items = [(type(item).__name__, item) for item in listed]
    chosen: dict[str, Model] = {}
    for name, item in items:
        if isinstance(item, str):
            if item not in MODELS | GROUPS:
                raise InputError(f"There is no model {item!r}: {choices(item, MODELS | GROUPS)}")
            chosen |= {member: MODELS[member] for member in GROUPS.get(item, [item])}
        elif isinstance(item, type) or not (hasattr(item, "fit") and hasattr(item, "predict")):
            raise InputError(f"{item!r} is neither a model's name nor a scikit-learn classifier.")
        elif name in chosen or name in MODELS:
            raise InputError(f"The name {name!r} is taken: pass a dict of name to estimator.")
        else:
            chosen[name] = Model(name, name, "own", partial(classical.estimator, item))
    return list(chosen.values())


def as_inputs(x: np.ndarray) -> np.ndarray:
    return np.clip(x, -LARGEST_INPUT, LARGEST_INPUT).astype(np.float32, copy=False)


def load_libraries(model: Model) -> None:
    """Apart from the fit, so that the first model's training time holds no import."""
    # Boosting threads that spin while they wait are many times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    if model.kind == "deep":
        deep.networks()
        return
    try:
        import_module(model.name if model.name in ("xgboost", "lightgbm") else "sklearn.ensemble")
    except OSError as error:
        raise InputError(
            f"{model.title} cannot be loaded ({str(error).splitlines()[0]}). It needs OpenMP: "
            "install libgomp1 on Debian or Ubuntu, or libomp with Homebrew."
        ) from None


def fit(model: Model | str, lesson: Lesson, classes: int | None = None) -> Fitted:
    """Fits a model whose answers have a column for each code below `classes`, seen or not."""
    model = MODELS[model] if isinstance(model, str) else model
    load_libraries(model)
    seen, y = np.unique(lesson.y, return_inverse=True)
    width = classes or lesson.classes
    validation = lesson.validation
    if validation is not None:
        known = np.isin(validation[1], seen)
        validation = as_inputs(validation[0][known]), np.searchsorted(seen, validation[1][known])
    if len(seen) == 1:
        fitted = Fitted(lambda rows: np.ones((len(rows), 1)))
    else:
        fitted = model.learn(replace(lesson, x=as_inputs(lesson.x), y=y, validation=validation))

    def probabilities(rows: np.ndarray) -> np.ndarray:
        answers = np.zeros((len(rows), width))
        if len(rows):
            answers[:, seen] = fitted.probabilities(as_inputs(rows))
        if not np.isfinite(answers).all():
            raise InputError("The model's probabilities are not all numbers.")
        return answers

    def decide(rows: np.ndarray) -> np.ndarray:
        return seen[fitted.decide(as_inputs(rows))] if fitted.decide and len(rows) else seen[:0]

    return replace(fitted, probabilities=probabilities, decide=fitted.decide and decide)
