"""A bench's further folds: tuning inside train, and rotations of devices and attack families.

Rotations see rows of every split. Their models are scored and dropped, and decide nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress
from splitproof.core.models.folds import INNER_FOLDS, Fold, device_folds, has_twin_in, inner_folds
from splitproof.core.models.metrics import (
    Ranking,
    closed_set_metrics,
    confusion,
    count_metrics,
    trivial_metrics,
)
from splitproof.core.models.open_set import class_distances, open_set_metrics
from splitproof.core.models.predictions import Predictions
from splitproof.core.models.results import Failure, Rotation, Tuning
from splitproof.core.models.task import TaskData
from splitproof.core.models.training import Job, fit_all
from splitproof.core.models.zoo import Model
from splitproof.core.runs.samples import Samples

ONE_AT_A_TIME_UP_TO = 12


def tune_models(models: Sequence[Model], data: TaskData, progress: Progress) -> tuple[Tuning, ...]:
    """The candidate with the best macro-F1 over all out-of-fold answers. The default wins ties.

    GridSearchCV would average a score per fold instead, and folds of devices lack whole classes.
    """
    from sklearn.model_selection import ParameterGrid

    settings, train, classes = data.settings, data.train, len(data.labels)
    candidates = [(m, values) for m in models if m.grid for values in ParameterGrid(m.grid)]
    fold_of = inner_folds(train.tags, settings.task != "device", settings.seed)
    numbers = np.unique(fold_of)
    if not candidates or len(numbers) < 2:
        return ()
    counts = np.zeros((len(candidates), classes, classes))
    for position, number in enumerate(numbers, 1):
        held = train.filter(fold_of == number)
        fold = Fold(train.filter(fold_of != number), (held,), features=data.features)
        jobs = [Job.of(model, fold, data.labels, settings, values) for model, values in candidates]
        fits = fit_all(jobs, f"Tuning on fold {position} of {len(numbers)}", progress)
        for total, fit in zip(counts, fits, strict=True):
            if isinstance(fit, Failure):
                total[:] = np.nan
            else:
                total += confusion(held.y, fit.predictions[0].predicted, classes, held.weights)
    tried: dict[str, list[tuple[dict[str, object], float]]] = {}
    for (model, values), total in zip(candidates, counts, strict=True):
        if not np.isnan(total).any():
            tried.setdefault(model.name, []).append((values, count_metrics(total)["macro_f1"] or 0))
    return tuple(
        Tuning(model=name, chosen=max(scores, key=lambda pair: pair[1])[0], tried=tuple(scores))
        for name, scores in tried.items()
    )


def check_rotation(data: TaskData) -> None:
    """Refuses before any model is trained."""
    devices = _known_rows(data).tags["device"].drop_nulls().n_unique()
    if data.settings.task == "device" or devices < 2:
        raise InputError(
            "Device rotation needs two or more devices and a task other than device: leave out "
            "--rotate, or audit again with --device."
        )


@dataclass
class Rotator:
    data: TaskData
    models: Sequence[Model]
    parameters: dict[str, dict[str, Any]]
    progress: Progress
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def devices(self) -> Iterator[Rotation]:
        data, pool = self.data, _known_rows(self.data)
        pool = pool.filter(pool.tags["device"].is_not_null().to_numpy())
        count = pool.tags["device"].n_unique()
        fold_of = device_folds(
            pool.tags["device"], count if count <= ONE_AT_A_TIME_UP_TO else INNER_FOLDS
        )
        for held in range(fold_of.max() + 1):
            rest, test = pool.filter(fold_of != held), pool.filter(fold_of == held)
            names = tuple(sorted(test.tags["device"].unique()))
            test = test.filter(~has_twin_in(test, rest))
            if not len(test) or len(np.unique(rest.y)) < 2:
                self.notes.append(
                    f"Device rotation skipped fold {held + 1}: it has only twins of the other "
                    "folds, or they hold one class."
                )
                continue
            trivial = trivial_metrics(
                test.y, len(data.labels), rest.commonest, data.is_binary, test.weights
            )
            # A fifth of the rows, not of the devices: one device could take a class with it.
            aside = inner_folds(rest.tags, False, data.settings.seed) == 0
            fold = Fold(rest.filter(~aside), (test,), rest.filter(aside), data.features)
            stage = f"Rotating devices, fold {held + 1} of {fold_of.max() + 1}"
            for model, answers in self._predict(fold, stage):
                assert answers.probabilities is not None
                metrics = closed_set_metrics(
                    test.y, answers.probabilities, data.is_binary, answers.predicted, test.weights
                )
                yield Rotation(
                    model=model.name,
                    held_out=names,
                    rows=len(test),
                    metrics=metrics,
                    baseline=trivial,
                )

    def families(self) -> Iterator[Rotation]:
        data, pool = self.data, _known_rows(self.data)
        known_test = data.test.filter(~data.test.tag("holdout"))
        for family in sorted(data.train.tags.filter(benign=False)["family"].unique()):
            train, validation, known = (
                rows.filter(rows.tag("family") != family)
                for rows in (data.train, data.validation, known_test)
            )
            if len(np.unique(train.y)) < 2 or not len(known):
                self.notes.append(f"Without {family}, train has one class or test is empty.")
                continue
            novel = pool.filter(pool.tag("family") == family)
            test = Samples.concat([known, novel])
            is_novel = np.arange(len(test)) >= len(known)
            fold = Fold(train, (test,), validation, data.features)
            for model, answers in self._predict(fold, "Leaving a family out"):
                (distance,) = class_distances(fold.using(model.features))
                scores = answers.with_scores(
                    model, data.benign, distance, data.settings.unknown_score
                )
                curve = Ranking(is_novel, next(iter(scores.unknown.values())), test.weights).curve()
                metrics = open_set_metrics(curve) | {"recall": None}
                if data.benign is not None:
                    alerted = ~data.benign[answers.predicted[is_novel]]
                    metrics["recall"] = float(np.average(alerted, weights=novel.weights))
                yield Rotation(
                    model=model.name, held_out=(family,), rows=len(novel), metrics=metrics
                )

    def _predict(self, fold: Fold, stage: str) -> Iterator[tuple[Model, Predictions]]:
        labels, settings = self.data.labels, self.data.settings
        jobs = [Job.of(m, fold, labels, settings, self.parameters.get(m.name)) for m in self.models]
        for model, fit in zip(self.models, fit_all(jobs, stage, self.progress), strict=True):
            if isinstance(fit, Failure):
                self.failures.append(Failure(model=model.name, message=f"{stage}: {fit.message}"))
            else:
                yield model, fit.predictions[0]


def _known_rows(data: TaskData) -> Samples:
    pool = Samples.concat([data.train, data.validation, data.test])
    return pool.filter(~pool.tag("holdout"))
