"""`bench`: trains and scores models on a sealed run's own split, which is one fold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.parallel import cluster
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.text import listing
from splitproof.core.models import zoo
from splitproof.core.models.checkpoints import resumable
from splitproof.core.models.external import read_predictions
from splitproof.core.models.folds import Fold
from splitproof.core.models.intervals import MIN_UNITS, Units
from splitproof.core.models.metrics import Ranking, trivial_metrics
from splitproof.core.models.open_set import class_distances, open_set_metrics
from splitproof.core.models.refitting import Rotator, check_rotation, tune_models
from splitproof.core.models.results import (
    BENCH_FILE,
    Bench,
    BenchSettings,
    Failure,
    Task,
    UnknownScore,
)
from splitproof.core.models.scoring import Scored, SplitPredictions, leaderboard, score
from splitproof.core.models.task import TaskData, default_features, load_task
from splitproof.core.models.training import Job, fit_all, require_some
from splitproof.core.runs.manifest import checked_path
from splitproof.core.runs.run import Run, load_run
from splitproof.core.runs.store import save_result

File = Path | str


@resumable()
def bench(
    run: Run | File,
    models: zoo.Models = (),
    *,
    model: zoo.Models = None,
    predictions: File | Sequence[File] = (),
    task: Task = "binary",
    features: Literal["retained", "all"] | None = None,
    sample: int = 200_000,
    seed: int = 0,
    seeds: int = 1,
    epochs: int = 50,
    balanced: bool = False,
    tune: bool = False,
    unknown_score: UnknownScore = "probability",
    rotate: bool = False,
    leave_family_out: bool = False,
    borrow_validation: bool = False,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Bench:
    """Trains models on a run's training split and scores them on its test split.

    The result is stored in the run's `models` folder, and returned.

    Args:
        run: A run of `audit` or `check`, or its folder.
        models: Names, groups or your own models: one, a list, or a dict by name. Without these
            and `predictions`, the five classical models.
        model: Another spelling of `models`.
        predictions: Files with the answers of models that were trained elsewhere.
        task: What to predict.
        features: The run's retained features, or all candidates. By default the retained ones,
            unless they fail the gate `feature_support` or `signal_retention`.
        sample: The most rows to use. 0 uses all.
        seed: Of the sample and of the first fit.
        seeds: How often to train each model.
        epochs: The most epochs of a deep model.
        balanced: Weight the classes by their rarity.
        tune: Search each classical model's grid inside train.
        unknown_score: The score behind the open-set metrics.
        rotate: Also test on each fold of devices in turn.
        leave_family_out: Also hold out each attack family in turn.
        borrow_validation: For a run without validation rows, set part of train aside.
        scheduler: The address of a Dask cluster to fit on.
        progress: Called with a stage's name, its steps done and its steps in all.
    """
    given = dict(locals())
    listed = [predictions] if isinstance(predictions, str | Path) else predictions
    files = [Path(file) for file in listed]
    chosen = zoo.choose(models if model is None else model)
    chosen = chosen or ([] if files else zoo.choose("classical"))
    run = load_run(run)
    usual, why = default_features(run) if chosen else ("retained", [])
    options = {name: given[name] for name in BenchSettings.model_fields}
    settings = BenchSettings.from_user(options | {"features": features or usual})
    _check(chosen, settings)
    progress("Reading the run", 0, 1)
    data = load_task(run, settings, chosen)
    if rotate:
        check_rotation(data)
    board = _Board(data)
    for file in files:
        taken = {*zoo.MODELS, *(m.name for m in chosen), *(s.result.model for s in board.scored)}
        name = f"{file.name} ({len(board.scored) + 1})" if file.name in taken else file.name
        board.add(read_predictions(file, name, run.card, data))
    with cluster(scheduler):
        tuning = tune_models(chosen, data, progress) if tune else ()
        parameters = {one.model: one.chosen for one in tuning}
        board.train(chosen, parameters, progress)
        require_some(len(board.scored), board.failures)
        trained = {one.result.model for one in board.scored}
        rotator = Rotator(data, [m for m in chosen if m.name in trained], parameters, progress)
        by_device = tuple(rotator.devices()) if rotate else ()
        by_family = tuple(rotator.families()) if leave_family_out else ()
    progress("Storing the results", 0, 1)
    standings, comparisons = leaderboard(board.scored)
    is_holdout = data.test.tag("holdout")
    known, answer = data.test.filter(~is_holdout), data.train.commonest
    baseline = trivial_metrics(known.y, len(data.labels), answer, data.is_binary, known.weights)
    blind = Ranking(is_holdout, np.zeros(len(is_holdout)), data.test.weights)
    plain = [one.title for one in chosen if tune and one.name not in parameters]
    notes = [*data.notes, *([] if features else why), *_interval_notes(board.units)]
    notes += [f"Trained with default settings, not tuned: {listing(plain)}."] if plain else []
    notes += [
        f"{m.name} uses its own features: {listing(m.features)}." for m in chosen if m.features
    ]
    result = Bench(
        run_id=run.run_id,
        verdict=run.verdict,
        headline=run.judgement.headline,
        dataset=run.card.name,
        synthetic=run.card.synthetic,
        settings=settings,
        features=tuple(data.train.values.columns),
        labels=data.labels,
        scores_attacks=data.benign is not None,
        rows={
            "train": len(data.train),
            "validation": len(data.validation),
            "test": len(known),
            "holdout": len(data.test) - len(known),
            "twins": len(data.twins),
        },
        notes=(*notes, *rotator.notes),
        baseline=baseline | open_set_metrics(blind.curve()),
        baseline_answer=data.labels[answer],
        results=tuple(one.result for one in board.scored),
        standings=standings,
        interval_unit=board.units.name if board.units.enough else None,
        comparisons=comparisons,
        tuning=tuning,
        device_rotation=by_device,
        family_rotation=by_family,
        failures=tuple(dict.fromkeys([*board.failures, *rotator.failures])),
    ).named({"results": {"__all__": {"cost", "history"}}})
    return save_result(
        result, checked_path(run.path, f"models/{result.id}/{BENCH_FILE}"), board.write
    )


@dataclass
class _Board:
    """The results so far, with the predictions behind them."""

    data: TaskData
    scored: list[Scored] = field(default_factory=list)
    files: dict[str, pl.DataFrame] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)

    def __post_init__(self) -> None:
        known = self.data.test.tags.filter(holdout=False)
        devices = known["device"]
        if self.data.settings.task == "device":
            devices = devices.clear(len(devices))
        self.units = Units.by_device(devices, known["twin"].to_numpy(), known["code"].to_numpy())

    def train(
        self, models: Sequence[zoo.Model], parameters: dict[str, dict[str, Any]], progress: Progress
    ) -> None:
        data, settings = self.data, self.data.settings
        # Test comes last: its latency is measured on a model that is warm.
        tests = data.validation, data.twins, data.test
        shared = Fold(data.train, tests, data.validation, data.features)
        folds = {model.features: shared.using(model.features) for model in models}
        distances = {features: class_distances(fold) for features, fold in folds.items()}
        jobs = [
            replace(
                Job.of(m, folds[m.features], data.labels, settings, parameters.get(m.name)),
                seed=seed,
                explained=True,
            )
            for m in models
            for seed in range(settings.seed, settings.seed + settings.seeds)
        ]
        for job, fit in zip(jobs, fit_all(jobs, "Training", progress), strict=True):
            if isinstance(fit, Failure):
                self.failures.append(fit)
                continue
            validation, twins, test = (
                one.with_scores(job.model, data.benign, distance, settings.unknown_score)
                for one, distance in zip(
                    fit.predictions, distances[job.model.features], strict=True
                )
            )
            losses = [epoch.validation_loss for epoch in fit.history]
            self.add(
                SplitPredictions(job.model.name, job.seed, test, validation, twins),
                cost=fit.cost,
                history=fit.history,
                best_epoch=int(np.argmin(losses)) + 1 if losses else None,
                explanation=fit.explanation,
            )

    def add(self, predictions: SplitPredictions, **training: Any) -> None:
        stem = zoo.file_stem(predictions.model, len(self.scored) + 1)
        file = f"{stem}-seed-{predictions.seed}.parquet"
        scored = score(predictions, self.data, self.units, file)
        self.scored.append(replace(scored, result=scored.result.model_copy(update=training)))
        self.files[file] = predictions.test.frame(self.data.test.tags, self.data.labels)

    def write(self, folder: Path) -> None:
        for file, frame in self.files.items():
            frame.write_parquet(folder / file, compression="lz4")


def _check(models: Sequence[zoo.Model], settings: BenchSettings) -> None:
    zoo.require_task(models, settings.task)
    if not models and (settings.tune or settings.rotate or settings.leave_family_out):
        raise InputError("Tuning and rotation train models, so they need a --model.")


def _interval_notes(units: Units) -> list[str]:
    if not units.enough:
        return [
            f"No intervals: they need {MIN_UNITS} test {units.name}, and this run has "
            f"{units.count}. `splitproof evaluate` tests on every device in turn."
        ]
    if units.name == "rows":
        return ["Intervals resample rows, so they say nothing about other devices."]
    return []
