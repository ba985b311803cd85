"""`evaluate`: out-of-fold scores at each level of independence."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.parallel import cluster
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.index import NO_DEVICE, load_index
from splitproof.core.datasets.profile import ReadKeywords, ReadOptions
from splitproof.core.evaluation.claims import claims
from splitproof.core.evaluation.dataset import Dataset, default_sample, load_dataset
from splitproof.core.evaluation.experiment import Experiment
from splitproof.core.evaluation.external import read_answers, write_folds
from splitproof.core.evaluation.results import (
    EVALUATION_FILE,
    FOLDS_FILE,
    Evaluation,
    EvaluationSettings,
    EvaluationTask,
    Fall,
    LevelResult,
    fold_columns,
)
from splitproof.core.evaluation.scoring import Scorer
from splitproof.core.models import zoo
from splitproof.core.models.checkpoints import resumable
from splitproof.core.models.external import PredictionsFile
from splitproof.core.models.results import Cost, Failure
from splitproof.core.models.training import require_some
from splitproof.core.runs.audit import Data, as_run, audit
from splitproof.core.runs.manifest import checked_path
from splitproof.core.runs.run import Run
from splitproof.core.runs.store import save_result
from splitproof.core.splits.folds import LEVELS, MAX_FOLDS, Level, make_folds, why_not
from splitproof.core.splits.settings import ClassRoles, resolve_holdouts

File = Path | str
STORED_TAGS = "source_file", "source_row", "class", "truth", "device", "weight"


@resumable()
def evaluate(
    source: Data | Run,
    models: zoo.Models = (),
    *,
    out: File | None = None,
    task: EvaluationTask | None = None,
    levels: Level | Sequence[Level] = (),
    folds: int = 5,
    group: str | Sequence[str] = (),
    features: Literal["all", "retained"] | str | Sequence[str] = "all",
    holdout: str | Sequence[str] | None = None,
    seed: int = 0,
    sample: int | None = None,
    epochs: int = 50,
    balanced: bool = False,
    predictions: File | Sequence[File] = (),
    scheduler: str | None = None,
    progress: Progress = silent,
    on_result: Callable[[LevelResult], object] | None = None,
    **reading: Unpack[ReadKeywords],
) -> Evaluation:
    """Predicts every row once at each level of independence, by a model that never saw its group.

    For example: `evaluate("data/ton_iot", {"mine": make_model}, out="run")`. The result is stored
    in the run's `evaluations` folder, and returned.

    Args:
        source: A run or its folder; or data as for `audit`, which is then audited first.
        models: Names or your own models: one, a list, or a dict by name. By default LightGBM.
        out: The folder for the run, where `source` is data. By default one in the workspace.
        task: What to predict. By default the class, or attack against benign for a model that
            learns from benign rows alone.
        levels: By default every level that the data allows, `strictest` first.
        folds: How many folds each level has at most.
        group: Columns whose values together name the groups of the level `group`.
        features: "all" candidates, those "retained" by the guards inside each fold, or names.
        holdout: Classes or families that train in no fold and are scored as unknown. By default
            the run's; `[]` holds out nothing.
        seed: Of the folds, the sample and the models.
        sample: The most rows to use. By default 500,000, or fewer of wide data. 0 uses all.
        epochs: The most epochs of a deep model.
        balanced: Weight the classes by their rarity.
        predictions: Files with the answers of a model that was trained on `export_folds`.
        scheduler: The address of a Dask cluster to fit on.
        progress: Called with a stage's name, its steps done and its steps in all.
        on_result: Called with each level's result as soon as it is ready.
        **reading: How to read the data, as for `audit`.

    Raises:
        InputError: If the data or an option cannot be used, or if every model fails.
    """
    files = [Path(file) for file in _listed(predictions)]
    chosen = zoo.choose(models) or ([] if files else zoo.choose("lightgbm"))
    task = task or ("binary" if any(model.is_benign_only for model in chosen) else "class")
    zoo.require_task(chosen, task)
    run, settings = _settle(locals())
    progress("Reading the run", 0, 1)
    data = load_dataset(run, settings, chosen)
    answers = [
        PredictionsFile(file, run.card, data.labels, task, needs_fold=True) for file in files
    ]
    answered = [_level_of(file, settings.levels) for file in answers]
    wanted = settings.levels if chosen else ()
    skipped = {} if wanted or not chosen else _skipped(data, settings)
    wanted = wanted or tuple(one for one in LEVELS if chosen and one not in skipped)
    experiments = _experiments(run, data, settings, [*wanted, *answered])
    board = _Board(Scorer(data.labels, data.benign, task == "binary"), on_result)
    # The files come first, so that a wrong one is refused before any model is trained.
    frames = [read_answers(f, experiments[n]) for f, n in zip(answers, answered, strict=True)]
    for file, level, frame in zip(answers, answered, frames, strict=True):
        board.add(file.name, level, frame)
    with cluster(scheduler):
        for level in (one for one in experiments if one in wanted):
            for model in chosen:
                outcome = experiments[level].predict(model, progress)
                if isinstance(outcome, Failure):
                    board.failures.setdefault(model.name, []).append(outcome)
                else:
                    board.add(model.name, level, *outcome)
    failures = tuple(found[0] for found in board.failures.values())
    require_some(len(board.results), failures)
    progress("Storing the results", 0, 1)
    result = Evaluation(
        run_id=run.run_id,
        dataset=run.card.name,
        synthetic=run.card.synthetic,
        settings=settings.model_copy(update={"levels": tuple(experiments)}),
        task=task,
        labels=data.labels,
        benign=None if data.benign is None else tuple(np.array(data.labels)[data.benign].tolist()),
        features=data.features,
        left_out=dict(data.left_out),
        signed=data.signed,
        rows={
            "available": data.available,
            "used": len(data.known) + len(data.holdouts),
            "holdout": len(data.holdouts),
        },
        claims=(),
        notes=(*data.notes, *board.notes(answers)),
        results=board.in_order(),
        falls=tuple(board.falls()),
        levels=tuple(one.summary() for one in experiments.values()),
        skipped={level: why for level, why in skipped.items() if level != "group"},
        failures=failures,
    )
    result = result.model_copy(update={"claims": tuple(claims(result))})
    result = result.named({"results": {"__all__": {"cost"}}})

    def write(folder: Path) -> None:
        columns = [column for one in experiments.values() for column in fold_columns(one.folds)]
        data.known.tags.select(STORED_TAGS).hstack(columns).write_parquet(folder / FOLDS_FILE)
        for one in board.results:
            board.frames[one.model, one.level].write_parquet(
                folder / one.predictions, compression="lz4"
            )

    record = checked_path(run.path, f"evaluations/{result.id}/{EVALUATION_FILE}")
    return save_result(result, record, write)


def export_folds(
    source: Data | Run,
    folder: File,
    *,
    out: File | None = None,
    task: EvaluationTask = "class",
    levels: Level | Sequence[Level] = "strictest",
    folds: int = 5,
    group: str | Sequence[str] = (),
    features: Literal["all"] | str | Sequence[str] = "all",
    holdout: str | Sequence[str] | None = None,
    seed: int = 0,
    sample: int | None = None,
    progress: Progress = silent,
    **reading: Unpack[ReadKeywords],
) -> Path:
    """Writes the features and folds of `evaluate` to a new folder, for a model in any language.

    Pass its answers, with the same options, as `evaluate(run, predictions=FILE)`.
    """
    if features == "retained":
        raise InputError("Exported folds share one set of features: choose all, or list them.")
    run, settings = _settle(locals())
    data = load_dataset(run, settings, [])
    experiments = _experiments(run, data, settings, settings.levels or ("strictest",))
    write_folds(list(experiments.values()), Path(folder))
    return Path(folder)


class _Board:
    """The results so far, with the predictions behind them."""

    def __init__(self, scorer: Scorer, on_result: Callable[[LevelResult], object] | None) -> None:
        self._scorer, self._on_result = scorer, on_result
        self.results: list[LevelResult] = []
        self.frames: dict[tuple[str, Level], pl.DataFrame] = {}
        self.failures: dict[str, list[Failure]] = {}

    def add(self, model: str, level: Level, frame: pl.DataFrame, cost: Cost | None = None) -> None:
        if (model, level) in self.frames:
            raise InputError(f"Two sets of predictions at the level {level} are named {model}.")
        self.frames[model, level] = frame
        file = f"{zoo.file_stem(model, self._models.index(model) + 1)}-{level}.parquet"
        result = self._scorer.score(frame, model, level)
        self.results.append(result.model_copy(update={"predictions": file, "cost": cost}))
        if self._on_result:
            self._on_result(self.results[-1])

    def in_order(self) -> tuple[LevelResult, ...]:
        """A model's headline comes first: `strictest`, else any level before `random`."""

        def position(one: LevelResult) -> tuple[int, bool, bool]:
            return self._models.index(one.model), one.level != "strictest", one.level == "random"

        return tuple(sorted(self.results, key=position))

    def falls(self) -> Iterator[Fall]:
        keys = [(one.model, one.level) for one in self.in_order()]
        return self._scorer.falls({key: self.frames[key] for key in keys})

    def notes(self, files: Sequence[PredictionsFile]) -> Iterator[str]:
        for name in dict.fromkeys(file.name for file in files):
            yield f"{name} was trained elsewhere, and only its author knows if it kept the folds."
        for model, found in self.failures.items():
            if len(found) > 1 and model in self._models:
                yield f"{zoo.title(model)} failed at {len(found)} levels; the first cause is given."

    @property
    def _models(self) -> list[str]:
        return list(dict.fromkeys(model for model, _ in self.frames))


def _settle(given: dict[str, Any]) -> tuple[Run, EvaluationSettings]:
    """From the arguments of `evaluate`. A wrong option is refused before data is audited."""
    features, levels = given["features"], tuple(dict.fromkeys(_listed(given["levels"])))
    if isinstance(features, str) and features not in ("all", "retained"):
        features = [name.strip() for name in features.split(",")]
    if not features:
        raise InputError("The list of features is empty: name some, or choose all.")
    if wrong := [level for level in levels if level not in LEVELS]:
        raise InputError(f"There is no level {wrong[0]!r}: {choices(str(wrong[0]), LEVELS)}")
    options = {name: given[name] for name in EvaluationSettings.model_fields if name in given}
    options |= {
        "features": features if isinstance(features, str) else tuple(dict.fromkeys(features)),
        "levels": levels,
        "group": _listed(given["group"]),
        "sample": given["sample"] or 0,
    }
    settings = EvaluationSettings.from_user(options)
    if not 2 <= settings.folds <= MAX_FOLDS:
        raise InputError(
            f"The number of folds must be from 2 to {MAX_FOLDS}, not {settings.folds}."
        )
    if settings.group and levels and "group" not in levels:
        raise InputError("--group applies to the level group: add --level group.")
    holdout = None if given["holdout"] is None else _listed(given["holdout"])
    with cluster(given.get("scheduler")):
        run = _run_of(given["source"], given["out"], given["reading"], given["progress"])
    holdouts = run.holdouts if holdout is None else resolve_holdouts(run.card, holdout)
    sample = default_sample(run) if given["sample"] is None else settings.sample
    return run, settings.model_copy(update={"holdouts": holdouts, "sample": sample})


def _run_of(
    source: Data | Run,
    out: File | None,
    reading: dict[str, Any],
    progress: Progress,
) -> Run:
    """The run itself, or an audit of the data. A retry finds the run that it sealed before."""
    if run := as_run(source):
        if out is not None or reading:
            raise InputError(
                "A sealed run keeps its own data and results: leave out --out and the reading "
                "options, or pass the data instead."
            )
        return run
    read = ReadOptions.from_user(reading)
    indexed = load_index(source, read, progress)
    card, cells, key = indexed.table.card, indexed.cells, indexed.table.key
    folder = workspace("runs") / f"evaluated-{key[:12]}" if out is None else Path(out)
    if (run := as_run(folder)) and run.table.key == key:
        return run
    is_known = ClassRoles.of(card, resolve_holdouts(card, None)).is_known[cells.label]
    devices = np.unique(cells.device[is_known & (cells.device != NO_DEVICE)])
    # Folds need no three devices, so the audit's own split must not stand in their way.
    split: Any = None if len(devices) >= 3 else "stratified"
    return audit(source, folder, split=split, read=read, progress=progress)


def _skipped(data: Dataset, settings: EvaluationSettings) -> dict[Level, str]:
    reasons = {level: why_not(level, data.known.tags) for level in LEVELS}
    if settings.group and reasons["group"]:
        raise InputError(reasons["group"])
    return {level: reason for level, reason in reasons.items() if reason}


def _experiments(
    run: Run, data: Dataset, settings: EvaluationSettings, levels: Sequence[Level]
) -> dict[Level, Experiment]:
    guards = (
        (run.config.guards, run.config.max_features) if settings.features == "retained" else None
    )
    return {
        level: Experiment(
            data,
            make_folds(level, data.known.tags, settings.folds, settings.seed),
            settings,
            guards,
        )
        for level in sorted(dict.fromkeys(levels), key=lambda level: level != "strictest")
    }


def _level_of(file: PredictionsFile, asked: Sequence[Level]) -> Level:
    named: list[Any] = file.distinct("level") or list(asked) or ["strictest"]
    if len(named) > 1 or named[0] not in LEVELS:
        raise InputError(f"{file.name} must answer one level, and name it in a column `level`.")
    return named[0]


def _listed(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str | Path) else tuple(value)
