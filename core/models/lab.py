"""Trains each model with each seed, and scores the answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from splitproof.core.common.progress import Progress
from splitproof.core.models.answers import Answers, Sheet
from splitproof.core.models.examples import Arrays
from splitproof.core.models.intervals import Groups
from splitproof.core.models.material import Material
from splitproof.core.models.open_set import class_distance
from splitproof.core.models.results import Failure
from splitproof.core.models.running import run_trials
from splitproof.core.models.scoring import Scored, score
from splitproof.core.models.trials import Question, Trial
from splitproof.core.models.zoo import MODELS, Model


@dataclass
class Lab:
    material: Material
    scored: list[Scored] = field(default_factory=list)
    predictions: dict[str, pl.DataFrame] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)

    def __post_init__(self) -> None:
        known = self.material.test.tags.filter(holdout=False)
        devices = known["device"]
        if self.material.settings.task == "device":
            devices = devices.clear(len(devices))
        self.groups = Groups.of(devices, known["twin"].to_numpy(), known["weight"].to_numpy())

    def train(
        self, models: Sequence[Model], parameters: dict[str, dict[str, Any]], progress: Progress
    ) -> None:
        material, settings = self.material, self.material.settings
        arrays = Arrays.of(material.train, material.validation)
        lesson = arrays.lesson(settings)
        assert lesson.validation is not None
        # Test comes last: its latency is measured on a model that is warm.
        inputs = lesson.validation[0], arrays.inputs(material.twins), arrays.inputs(material.test)
        questions = tuple(map(Question.of, inputs))
        to_classes = class_distance(lesson.x, material.train.tags["class"].rank("dense").to_numpy())
        distances = [to_classes(question.distinct)[question.place] for question in questions]
        owners = [step.name for step in arrays.preprocessor.steps for _ in step.outputs]
        trials = [
            Trial(
                model,
                replace(lesson, seed=seed, parameters=parameters.get(model.name, {})),
                len(material.labels),
                questions,
                explained=True,
            )
            for model in models
            for seed in range(settings.seed, settings.seed + settings.seeds)
        ]
        for trial, outcome in zip(trials, run_trials(trials, "Training", progress), strict=True):
            if isinstance(outcome, Failure):
                self.failures.append(outcome)
                continue
            assert outcome.influence is not None
            validation, twins, test = (
                Answers.of(trial.model, reply, distance, material)
                for reply, distance in zip(outcome.replies, distances, strict=True)
            )
            losses = [epoch.validation_loss for epoch in outcome.history]
            self.add(
                Sheet(trial.model.name, trial.lesson.seed, test, validation, twins),
                cost=outcome.cost,
                history=outcome.history,
                best_epoch=int(np.argmin(losses)) + 1 if losses else None,
                explanation=outcome.influence.by_feature(owners),
            )

    def add(self, sheet: Sheet, **training: Any) -> None:
        # A name that the user chose never becomes a path.
        stem = sheet.model if sheet.model in MODELS else f"own-{len(self.scored) + 1}"
        file = f"{stem}-seed-{sheet.seed}.parquet"
        scored = score(sheet, self.material, self.groups, file)
        self.scored.append(replace(scored, result=scored.result.model_copy(update=training)))
        self.predictions[file] = sheet.test.frame(self.material)

    def write(self, folder: Path) -> None:
        for file, frame in self.predictions.items():
            frame.write_parquet(folder / file, compression="lz4")
