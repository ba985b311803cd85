"""Refits that show how much a score owes to the one split: other devices, other unknown attacks.

These models see rows of every split. They are scored and dropped, and decide nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress
from splitproof.core.models.answers import Answers
from splitproof.core.models.examples import Arrays, Examples
from splitproof.core.models.folds import FOLDS, device_folds, has_twin_in, inner_folds
from splitproof.core.models.material import Material
from splitproof.core.models.metrics import Ranking, closed_set_metrics, trivial_metrics
from splitproof.core.models.open_set import class_distance, open_set_metrics
from splitproof.core.models.results import Failure, Rotation
from splitproof.core.models.running import run_trials
from splitproof.core.models.trials import Question, Trial
from splitproof.core.models.zoo import Model

ONE_AT_A_TIME_UP_TO = 12


@dataclass
class Rotator:
    material: Material
    models: Sequence[Model]
    parameters: dict[str, dict[str, Any]]
    progress: Progress
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def devices(self) -> Iterator[Rotation]:
        material, pool = self.material, self._known_rows()
        pool = pool.take(pool.tags["device"].is_not_null().to_numpy())
        count = pool.tags["device"].n_unique()
        fold = device_folds(pool.tags["device"], count if count <= ONE_AT_A_TIME_UP_TO else FOLDS)
        for held in range(fold.max() + 1):
            rest, test = pool.take(fold != held), pool.take(fold == held)
            names = tuple(sorted(test.tags["device"].unique()))
            test = test.take(~has_twin_in(test.tags, rest.tags))
            if not len(test) or len(np.unique(rest.y)) < 2:
                self.notes.append(
                    f"Device rotation skipped fold {held + 1}: it has only twins of the other "
                    "folds, or they hold one class."
                )
                continue
            trivial = trivial_metrics(
                test.y, len(material.labels), rest.commonest, material.is_binary, test.weights
            )
            # A fifth of the rows, not of the devices: one device could take a class with it.
            aside = inner_folds(rest.tags, False, material.settings.seed) == 0
            stage = f"Rotating devices, fold {held + 1} of {fold.max() + 1}"
            for model, answers in self._answers(rest.take(~aside), rest.take(aside), test, stage):
                assert answers.probabilities is not None
                metrics = closed_set_metrics(
                    test.y,
                    answers.probabilities,
                    material.is_binary,
                    answers.predicted,
                    test.weights,
                )
                yield Rotation(
                    model=model, held_out=names, rows=len(test), metrics=metrics, baseline=trivial
                )

    def families(self) -> Iterator[Rotation]:
        material, pool = self.material, self._known_rows()
        known_test = material.test.take(~material.test.flag("holdout"))
        for family in sorted(material.train.tags.filter(benign=False)["family"].unique()):
            train, validation, known = (
                rows.take(rows.flag("family") != family)
                for rows in (material.train, material.validation, known_test)
            )
            if len(np.unique(train.y)) < 2 or not len(known):
                self.notes.append(f"Without {family}, train has one class or test is empty.")
                continue
            novel = pool.take(pool.flag("family") == family)
            test = Examples.joined([known, novel])
            is_novel = np.arange(len(test)) >= len(known)
            for model, answers in self._answers(train, validation, test, "Leaving a family out"):
                unknown = next(iter(answers.unknown.values()))
                curve = Ranking(is_novel, unknown, test.weights).curve()
                metrics = open_set_metrics(curve) | {"recall": None}
                if material.benign is not None:
                    alerted = ~material.benign[answers.predicted[is_novel]]
                    metrics["recall"] = float(np.average(alerted, weights=novel.weights))
                yield Rotation(model=model, held_out=(family,), rows=len(novel), metrics=metrics)

    def _known_rows(self) -> Examples:
        material = self.material
        pool = Examples.joined([material.train, material.validation, material.test])
        return pool.take(~pool.flag("holdout"))

    def _answers(
        self, train: Examples, validation: Examples, test: Examples, stage: str
    ) -> Iterator[tuple[str, Answers]]:
        arrays = Arrays.of(train, validation)
        question, lesson = Question.of(arrays.inputs(test)), arrays.lesson(self.material.settings)
        distance = class_distance(lesson.x, train.flag("class"))(question.distinct)[question.place]
        trials = [
            Trial(
                model,
                replace(lesson, parameters=self.parameters.get(model.name, {})),
                len(self.material.labels),
                (question,),
            )
            for model in self.models
        ]
        outcomes = run_trials(trials, stage, self.progress)
        for model, outcome in zip(self.models, outcomes, strict=True):
            if isinstance(outcome, Failure):
                self.failures.append(
                    Failure(model=model.name, message=f"{stage}: {outcome.message}")
                )
            else:
                yield model.name, Answers.of(model, outcome.replies[0], distance, self.material)


def check_rotation(material: Material) -> None:
    """Refuses before any model is trained."""
    parts = material.train, material.validation, material.test
    devices = {
        name for rows in parts for name in rows.tags.filter(holdout=False)["device"].drop_nulls()
    }
    if material.settings.task == "device" or len(devices) < 2:
        raise InputError(
            "Device rotation needs two or more devices and a task other than device: leave out "
            "--rotate, or audit again with --device."
        )
