"""Every model by name, and the user's own. Loads no model library until one is built."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial, reduce
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from splitproof.core.common.errors import InputError, choices, first_line

type Models = Any
"""A model, a list of models, or a dict of name to model. See `choose`."""
Form = Literal["prepared", "raw"]
ESTIMATORS = "splitproof.core.models.estimators"


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    kind: Literal["classical", "deep", "benign-only", "own"]
    build: Callable[[], Any]
    """Gives a new scikit-learn estimator."""
    grid: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    """What --tune tries. The first value of each parameter is the default."""
    is_benign_only: bool = False
    features: tuple[str, ...] | None = None
    """The model's own list of columns, if it has one."""
    forms: tuple[Form, ...] = ("prepared",)
    """How it is handed the rows. The second way is for a model that cannot fit the first."""

    @property
    def is_trees(self) -> bool:
        return self.name in ("forest", "xgboost", "lightgbm")

    @property
    def needs_validation(self) -> bool:
        return self.kind in ("deep", "benign-only")


def _build(module: str, name: str, **parameters: Any) -> Any:
    return getattr(import_module(f"{ESTIMATORS}.{module}"), name)(**parameters)


def _build_boosting(library: str, name: str) -> Any:
    # Boosting threads that spin while they wait are many times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    try:
        import_module(library)
    except OSError as error:
        raise InputError(
            f"{name} cannot be loaded ({first_line(error)}). It needs OpenMP: install libgomp1 "
            "on Debian or Ubuntu, or libomp with Homebrew."
        ) from None
    return _build("classical", name)


def _build_network(*parts: str) -> Any:
    if not (find_spec("keras") and find_spec("jax")):
        raise InputError(
            "The deep models need Keras and JAX, on Python 3.14: run `pip install '.[deep]'` with "
            "that Python in the Splitproof folder."
        )
    # Keras reads its backend once, on import, and would otherwise look for TensorFlow.
    os.environ.setdefault("KERAS_BACKEND", "jax")
    return _build("deep", "Network", parts=parts)


def _classical(name: str, title: str, estimator: str, **grid: tuple[Any, ...]) -> Model:
    return Model(name, title, "classical", partial(_build, "classical", estimator), grid)


def _boosting(name: str, title: str, **grid: tuple[Any, ...]) -> Model:
    return Model(name, title, "classical", partial(_build_boosting, name, title), grid)


def _deep(name: str, title: str, *parts: str) -> Model:
    return Model(name, title, "deep", partial(_build_network, *parts))


def _benign_only(name: str, title: str, estimator: str) -> Model:
    build = partial(_build, "benign_only", estimator)
    return Model(name, title, "benign-only", build, is_benign_only=True)


_MODELS = (
    _classical("logistic", "Logistic regression", "Logistic", C=(1.0, 0.1, 10.0, 100.0)),
    _classical(
        "forest", "Random forest", "Forest", max_depth=(None, 12), max_features=("sqrt", 0.5)
    ),
    _boosting("xgboost", "XGBoost", max_depth=(6, 3), learning_rate=(0.3, 0.1)),
    _boosting("lightgbm", "LightGBM", num_leaves=(31, 8), learning_rate=(0.1, 0.03)),
    _classical("svm", "SVM (Nystroem kernel)", "KernelSVM", C=(1.0, 0.1, 10.0)),
    _deep("cnn", "CNN", "cnn", "flatten"),
    _deep("lstm", "LSTM", "lstm"),
    _deep("hybrid", "CNN-BiLSTM-Attention", "cnn", "bilstm", "attention"),
    _deep("hybrid-no-cnn", "Hybrid without CNN", "bilstm", "attention"),
    _deep("hybrid-no-bilstm", "Hybrid without BiLSTM", "cnn", "attention"),
    _deep("hybrid-no-attention", "Hybrid without attention", "cnn", "bilstm"),
    _deep("hybrid-cnn-only", "Hybrid, CNN only", "cnn"),
    _benign_only("isolation-forest", "Isolation forest", "Isolation"),
    _benign_only("autoencoder", "Autoencoder", "Autoencoder"),
)
MODELS = {model.name: model for model in _MODELS}
GROUPS = {
    "classical": tuple(MODELS)[:5],
    "paper": tuple(MODELS)[:8],
    "ablation": tuple(MODELS)[7:12],
}


def title(name: str) -> str:
    return MODELS[name].title if name in MODELS else name


def file_stem(name: str, position: int) -> str:
    """A name that the user chose never becomes a path."""
    return name if name in MODELS else f"own-{position}"


def require_task(models: Iterable[Model], task: str) -> None:
    for model in models:
        if model.is_benign_only and task != "binary":
            raise InputError(f"{model.name} learns from benign rows alone: use --task binary.")


def choose(wanted: Models, *, may_import: bool = True) -> list[Model]:
    """The models behind what a user passed: one, a list, or a dict by name.

    Each is the name of a model or group, `module:object`, anything with `fit` and `predict`, or
    a function or class that makes such a thing. Names read from a file may not import code.
    """
    if isinstance(wanted, dict):
        items = list(wanted.items())
    else:
        listed = wanted if isinstance(wanted, list | tuple) else [wanted]
        items = [(_name_of(item), item) for item in listed]
    chosen: dict[str, Model] = {}
    for name, item in items:
        if isinstance(item, str) and not (":" in item and may_import):
            if item not in MODELS | GROUPS:
                raise InputError(f"There is no model {item!r}: {choices(item, MODELS | GROUPS)}")
            chosen |= {member: MODELS[member] for member in GROUPS.get(item, [item])}
        elif name in chosen or name in MODELS:
            raise InputError(f"The name {name!r} is taken: pass a dict of name to model.")
        else:
            chosen[name] = _own(str(name), _imported(item) if isinstance(item, str) else item)
    return list(chosen.values())


def _name_of(item: Any) -> str:
    if isinstance(item, str):
        # Without the folder, since results hold no local path.
        return Path(item).name
    return getattr(item, "__name__", type(item).__name__)


def _imported(reference: str) -> Any:
    """`module:object`, from the working folder or an installed package, or `file.py:object`."""
    source, _, name = reference.rpartition(":")
    is_file = source.endswith(".py")
    folder = str((Path(source).parent if is_file else Path()).resolve())
    if folder not in sys.path:
        sys.path.append(folder)
    with _blamed(f"{reference} cannot be imported"):
        module = import_module(Path(source).stem if is_file else source)
        found = Path(module.__file__ or "")
        if is_file and found.resolve() != Path(source).resolve():
            raise ImportError(f"another module has the name {found.stem}, so rename the file")
        return reduce(getattr, name.split("."), module)


def _own(name: str, item: Any) -> Model:
    user = import_module(f"{ESTIMATORS}.user")
    is_factory = isinstance(item, type) or (callable(item) and not hasattr(item, "fit"))
    make = item if is_factory else partial(user.copy_of, item)
    with _blamed(f"The model {name} cannot be made"):
        example = make()
    if not (hasattr(example, "fit") and hasattr(example, "predict")):
        raise InputError(
            f"{name} is no model: it needs the methods fit and predict, or must return an object "
            "that has them."
        )
    is_detector = user.detects_outliers(example)
    listed = getattr(item, "features", getattr(example, "features", None))
    is_list = isinstance(listed, list | tuple) and all(isinstance(one, str) for one in listed)
    return Model(
        name,
        name,
        "own",
        partial(user.UserOutlierDetector if is_detector else user.UserClassifier, make),
        is_benign_only=is_detector,
        features=tuple(listed) if is_list and listed else None,
        forms=("raw", "prepared") if user.prefers_raw_columns(example) else ("prepared", "raw"),
    )


@contextmanager
def _blamed(what: str) -> Iterator[None]:
    """The user's code may raise anything."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(f"{what}: {type(error).__name__}: {first_line(error)}") from None
