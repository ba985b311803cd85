"""The one path from rows to predictions: a fold and a model go in, predictions come out.

`bench`, `evaluate`, tuning, rotation, the probes and `cross` differ only in the folds that they
pass to `fit_all`.
"""

import pickle
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError, first_line
from splitproof.core.common.parallel import stream
from splitproof.core.common.progress import Progress, silent
from splitproof.core.features.preprocessing import NumberStep
from splitproof.core.models.checkpoints import Checkpoint
from splitproof.core.models.folds import Fold
from splitproof.core.models.predictions import Fit, Predictions
from splitproof.core.models.results import Cost, Explanation, Failure, TrainingSettings
from splitproof.core.models.zoo import Form, Model, title
from splitproof.core.runs.samples import Samples

ROWS_AT_ONCE = 50_000
PREDICTIONS_FOR_IMPORTANCE = 10_000
ROWS_FOR_EXPLAINING = 512


@dataclass(frozen=True)
class Job:
    """One fit and its predictions: the unit of work that a cluster can take."""

    model: Model
    fold: Fold
    labels: Sequence[str]
    """The task's. Predictions have a probability for each, whether train holds it or not."""
    seed: int = 0
    balanced: bool = False
    epochs: int = 50
    parameters: dict[str, Any] = field(default_factory=dict)
    sized: bool = False
    """Whether to measure the model's size."""
    explained: bool = False
    """The same, and the importance of the features too where that takes work."""

    @classmethod
    def of(
        cls,
        model: Model,
        fold: Fold,
        labels: Sequence[str],
        settings: TrainingSettings,
        parameters: dict[str, Any] | None = None,
    ) -> Job:
        options = settings.seed, settings.balanced, settings.epochs
        return cls(model, fold, labels, *options, parameters or {})


def fit_all(
    jobs: Sequence[Job], stage: str = "", progress: Progress = silent, threads: int | None = 1
) -> list[Fit | Failure]:
    """Here or on a cluster, skipping the fits of an interrupted call. A failure costs no other.

    Most models use every core themselves, so by default the jobs run one after another.
    """
    checkpoints = [_checkpoint(job) for job in jobs]
    fits: dict[int, Fit | Failure] = {
        number: kept for number, one in enumerate(checkpoints) if (kept := one.load())
    }
    pending = [(number, job) for number, job in enumerate(jobs) if number not in fits]
    work = partial(_attempt, _EpochReporter(stage, progress, len(jobs)))
    finished = stream(work, pending, stage, progress, portable=True, threads=threads)
    for (number, _), outcome in zip(pending, finished, strict=True):
        fits[number] = outcome
        if isinstance(outcome, Fit):
            checkpoints[number].save(outcome)
    return [fits[number] for number in range(len(jobs))]


def fit(job: Job, progress: Progress = silent) -> Fit:
    fold = job.fold.using(job.model.features)
    if not fold.raw(fold.train).width:
        return _always_commonest(fold, len(job.labels))
    # Apart from the fit, so that the first model's training time holds no import.
    job.model.build()
    trained = _train(replace(job, fold=fold), progress)
    marks, predictions = [time.perf_counter()], []
    for number in range(len(fold.tests)):
        predictions.append(trained.predict_test(number))
        marks.append(time.perf_counter())
    estimator = trained.estimator
    weight_count = getattr(estimator, "weight_count_", None)
    size = None
    if job.explained or job.sized:
        size = 4 * weight_count if weight_count else _size_in_memory(estimator)
    last = len(fold.tests[-1] if trained.form == "raw" else fold.test_inputs[-1].rows)
    cost = Cost(
        fit_seconds=trained.seconds,
        predict_seconds=marks[-1] - marks[0],
        latency_ms=1000 * (marks[-1] - marks[-2]) / max(1, last),
        size_bytes=size,
        weights=weight_count,
    )
    has_gain = hasattr(estimator, "feature_importances_")
    explanation = trained.explain(job.seed) if job.explained or has_gain else Explanation()
    return Fit(tuple(predictions), cost, getattr(estimator, "history_", ()), explanation)


def require_some(results: int, failures: Sequence[Failure]) -> None:
    if not results:
        raise InputError(f"{title(failures[0].model)} could not train. {failures[0].message}")


@dataclass(frozen=True)
class _Trained:
    estimator: Any
    fold: Fold
    form: Form
    classes: int
    is_own: bool
    seconds: float

    def predict_test(self, number: int) -> Predictions:
        if self.form == "prepared":
            distinct = self.fold.test_inputs[number]
            return self._predict(distinct.rows).take(distinct.inverse)
        return self._predict(self._frame(self.fold.tests[number]))

    def _frame(self, rows: Samples) -> Any:
        """A model that was fitted on no missing or infinite number is not asked about one."""
        frame, train = self.fold.raw(rows), self.fold.train.values
        for column in frame.get_columns():
            if _has_gaps(column) and not _has_gaps(known := train.get_column(column.name)):
                median = NumberStep.fit(column.name, known.cast(pl.Float64).to_numpy()).median
                values = column.cast(pl.Float64).to_numpy()
                filled = pl.Series(column.name, np.where(np.isfinite(values), values, median))
                frame = frame.with_columns(filled)
        return frame.to_pandas()

    def _predict(self, x: Any) -> Predictions:
        estimator, probabilities = self.estimator, np.zeros((len(x), self.classes))
        if not len(x):
            return Predictions(np.zeros(0, int), probabilities)
        for start in range(0, len(x), ROWS_AT_ONCE):
            block = slice(start, start + ROWS_AT_ONCE)
            probabilities[block, estimator.classes_] = estimator.predict_proba(x[block])
        if not np.isfinite(probabilities).all():
            raise InputError("The model's probabilities are not all numbers.")
        if not self.is_own:
            return Predictions(probabilities.argmax(axis=1), probabilities)
        own = estimator.unknown_score(x)
        if own is not None and not np.isfinite(own).all():
            raise InputError("The model's unknown scores are not all numbers.")
        unknown = {} if own is None else {"own": own}
        return Predictions(estimator.predict(x), probabilities, unknown=unknown)

    def explain(self, seed: int) -> Explanation:
        """Which features the model leans on, from its training or validation rows."""
        fold = self.fold
        if self.form == "raw" or fold.is_prepared:
            owners = fold.raw(fold.train).columns
        else:
            owners = [step.name for step in fold.preprocessor.steps for _ in step.outputs]

        def shares(weights: np.ndarray | None) -> dict[str, float]:
            if weights is None:
                return {}
            totals = dict.fromkeys(owners, 0.0)
            for owner, weight in zip(owners, weights / (weights.sum() or 1), strict=True):
                totals[owner] += float(weight)
            return totals

        if hasattr(self.estimator, "feature_importances_"):
            gain = np.nan_to_num(self.estimator.feature_importances_.astype(float))
            return Explanation(method="gain", importance=shares(gain))
        rows = fold.validation or fold.train
        chosen = np.random.default_rng(seed).permutation(len(rows))[:ROWS_FOR_EXPLAINING]
        rows = Samples(rows.tags[chosen], rows.values[chosen])
        x = self._frame(rows) if self.form == "raw" else fold.prepared(rows)
        attention = self.estimator.attention(x) if hasattr(self.estimator, "attention") else None
        x = x[: max(64, PREDICTIONS_FOR_IMPORTANCE // x.shape[1])]
        moves = permutation_importance(self.estimator.predict_proba, x)
        return Explanation(
            method="permutation", importance=shares(moves), attention=shares(attention)
        )


def permutation_importance(probabilities: Callable[[Any], np.ndarray], x: Any) -> np.ndarray:
    """How far the probabilities move when one input takes another row's value.

    This asks the model once and skips equal cells, where scikit-learn's asks once per column. On
    115 columns that is about 20 times as fast for logistic regression, and twice for the SVM.
    """
    cells = np.asarray(x, None if isinstance(x, np.ndarray) else object)
    swapped = np.roll(cells, 1, axis=0)
    row, column = np.nonzero(swapped != cells)
    if not len(row):
        return np.zeros(cells.shape[1])
    altered = cells[row]
    altered[np.arange(len(row)), column] = swapped[row, column]
    if not isinstance(x, np.ndarray):
        altered = type(x)(altered, columns=x.columns).astype(x.dtypes)
    moves = np.abs(probabilities(altered) - probabilities(x)[row]).sum(axis=1)
    return np.bincount(column, moves, cells.shape[1]).astype(float)


def _train(job: Job, progress: Progress) -> _Trained:
    """In the first form of the rows that the model can fit."""
    errors: dict[str, Exception] = {}
    for form in job.model.forms:
        try:
            return _train_on(job, form, progress)
        except InputError:
            raise
        except Exception as error:
            errors.setdefault(_described(error), error)
    if len(errors) == 1:
        raise next(iter(errors.values()))
    causes = zip(job.model.forms, errors, strict=True)
    raise InputError("; ".join(f"With {form} columns, {why.rstrip('.')}" for form, why in causes))


def _train_on(job: Job, form: Form, progress: Progress) -> _Trained:
    from sklearn.dummy import DummyClassifier
    from sklearn.utils.validation import has_fit_parameter

    fold, y, weights = job.fold, job.fold.train.y, job.fold.train.weights
    totals = np.bincount(y, weights)
    has_choice = int(np.count_nonzero(totals)) > 1 or job.model.is_benign_only
    estimator = job.model.build() if has_choice else DummyClassifier()
    if job.model.is_benign_only and not totals[0]:
        raise InputError("It learns from benign rows, and the training rows hold none.")
    offered = {name: getattr(job, name) for name in ("epochs", "labels", "balanced")}
    offered |= {"random_state": job.seed, **(job.parameters if has_choice else {})}
    taken = estimator.get_params(deep=False)
    estimator.set_params(**{name: value for name, value in offered.items() if name in taken})
    if job.balanced:
        weights = weights * weights.sum() / (np.count_nonzero(totals) * totals[y])
    x = fold.raw(fold.train).to_pandas() if form == "raw" else fold.train_inputs
    extras: dict[str, Any] = {"sample_weight": weights, "progress": progress}
    if job.model.needs_validation and fold.validation is not None:
        held = fold.validation.filter(np.isin(fold.validation.y, y))
        extras["validation"] = fold.prepared(held), held.y
    start = time.perf_counter()
    estimator.fit(x, y, **{n: v for n, v in extras.items() if has_fit_parameter(estimator, n)})
    seconds, is_own = time.perf_counter() - start, job.model.kind == "own" and has_choice
    return _Trained(estimator, fold, form, len(job.labels), is_own, seconds)


def _always_commonest(fold: Fold, classes: int) -> Fit:
    """All that can be learned without a feature."""
    answers = [np.full(len(rows), fold.train.commonest) for rows in fold.tests]
    cost = Cost(fit_seconds=0, predict_seconds=0, latency_ms=0, size_bytes=None, weights=None)
    predictions = tuple(Predictions(answer, np.eye(classes)[answer]) for answer in answers)
    return Fit(predictions, cost, (), Explanation())


def _has_gaps(column: pl.Series) -> bool:
    return column.dtype.is_numeric() and not column.is_finite().fill_null(False).all()


def _size_in_memory(estimator: Any) -> int | None:
    try:
        fitted = {name: part for name, part in vars(estimator).items() if name.endswith("_")}
        return len(pickle.dumps(fitted))
    except pickle.PicklingError, AttributeError, TypeError:
        return None


def _described(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    return f"{type(error).__name__}: {first_line(error)}"


def _checkpoint(job: Job) -> Checkpoint:
    # The name of the user's own model does not say what it does.
    if job.model.kind == "own":
        return Checkpoint(None)
    choices = job.seed, job.balanced, job.epochs, job.parameters, job.sized, job.explained
    return Checkpoint.of(job.fold, job.model.name, len(job.labels), choices)


@dataclass(frozen=True)
class _EpochReporter:
    stage: str
    progress: Progress
    jobs: int

    def epoch(self, job: int, model: str, _: str, done: int, total: int) -> None:
        self.progress(f"{self.stage} {model} ({job + 1} of {self.jobs})", done, total)

    def __reduce__(self) -> tuple[Any, ...]:
        """On another machine nobody is listening."""
        return _EpochReporter, (self.stage, silent, self.jobs)


def _attempt(reporter: _EpochReporter, task: tuple[int, Job]) -> Fit | Failure:
    number, job = task
    try:
        return fit(job, partial(reporter.epoch, number, job.model.title))
    except Exception as error:  # Whatever one library raises, the other models' results stay.
        return Failure(model=job.model.name, message=_described(error))
