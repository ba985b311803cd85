"""A stored evaluation, format version 1, and how to find and open one. Loads no model library."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import Field

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.record import Record
from splitproof.core.models.metrics import Counts, Metrics
from splitproof.core.models.results import Cost, Failure, HoldoutScore, Share, TrainingSettings
from splitproof.core.runs.manifest import checked_path, contained
from splitproof.core.runs.store import NamedResult, list_results, require_as_sealed
from splitproof.core.splits.folds import Folds, Level

EVALUATION_FILE = "evaluation.json"
FOLDS_FILE = "folds.parquet"
PROVEN_ROWS = 10
"""A class with fewer scored rows is unproven."""
LEVEL_TITLES: dict[Level, str] = {
    "strictest": "Strictest",
    "random": "Random rows",
    "blocks": "Other blocks",
    "future": "Later traffic",
    "files": "Other captures",
    "devices": "Unseen devices",
    "group": "Other groups",
}
EvaluationTask = Literal["binary", "family", "class", "policy"]
Intervals = dict[str, tuple[float, float]]


class EvaluationSettings(TrainingSettings):
    task: EvaluationTask = "class"
    levels: tuple[Level, ...] = ()
    folds: int = 5
    group: tuple[str, ...] = ()
    features: Literal["all", "retained"] | tuple[str, ...] = "all"
    holdouts: tuple[str, ...] = ()


class ClassResult(Record):
    """One label of the task."""

    level: Level
    """What its scores prove, as measured from the predictions."""
    rows: int
    scored_rows: int
    """Those without a twin in their fold's training rows."""
    train_rows: int
    """How many rows of this label its rows' folds trained on, on average."""
    units: int
    """The devices, files, blocks or rows that the intervals rest on."""
    precision: float | None
    recall: float | None
    f1: float | None
    intervals: Intervals

    @property
    def is_proven(self) -> bool:
        return self.scored_rows >= PROVEN_ROWS


class DeviceAlarms(Record):
    """One device's scored benign rows, and how many raised an alert. Of a sample, estimates."""

    name: str
    rows: int
    alarms: int


class LevelResult(Record):
    """One model at one level."""

    model: str
    level: Level
    rows: int
    scored_rows: int
    metrics: Metrics
    with_twins: Metrics
    baseline: Metrics
    """Of always giving the commonest answer."""
    intervals: Intervals
    classes: dict[str, ClassResult]
    confusion: Counts
    """Scored rows, truth down and prediction across, in the order of the evaluation's labels."""
    class_shares: tuple[Share, ...]
    """Right answers by class of the dataset, whatever the task."""
    false_alarms: tuple[DeviceAlarms, ...]
    holdouts: tuple[HoldoutScore, ...]
    predictions: str = ""
    """A file in the evaluation's folder."""
    cost: Cost | None = None
    """Seconds are sums over the folds. The size is of the first fold's model."""


class Fall(Record):
    """From random folds to a level, on the rows and classes that both score."""

    model: str
    level: Level
    rows: int
    classes: tuple[str, ...]
    before: Metrics
    after: Metrics
    interval: tuple[float, float] | None
    """Of the fall in macro-F1."""


class FoldSummary(Record):
    train_rows: int
    test_rows: dict[str, int]
    """By label."""
    device_count: int
    devices: tuple[str, ...]
    """The tested devices with the most rows."""
    features: tuple[str, ...] | None = None
    """What the guards kept, under `features="retained"`."""


class LevelFolds(Record):
    level: Level
    folds: tuple[FoldSummary, ...]
    notes: tuple[str, ...]


class Evaluation(NamedResult):
    run_id: str
    dataset: str
    synthetic: bool
    settings: EvaluationSettings
    task: EvaluationTask
    labels: tuple[str, ...]
    benign: tuple[str, ...] | None
    """The labels that raise no alert. None where the labels do not tell."""
    features: tuple[str, ...]
    left_out: dict[str, str]
    """Clocks and copies of the label, each with the reason."""
    signed: tuple[str, ...]
    """Twins are rows that are equal in these columns."""
    rows: dict[str, int]
    """`available` to evaluate, `used` of those, and `holdout` of those."""
    claims: tuple[str, ...]
    notes: tuple[str, ...]
    results: tuple[LevelResult, ...]
    falls: tuple[Fall, ...]
    levels: tuple[LevelFolds, ...]
    skipped: dict[str, str] = Field(default_factory=dict)
    """The levels that the data does not allow, each with the reason."""
    failures: tuple[Failure, ...]

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(result.model for result in self.results))

    def result(self, level: str, model: str | None = None) -> LevelResult | None:
        """By default, of the first model."""
        wanted = model or self.models[0], level
        return next((one for one in self.results if (one.model, one.level) == wanted), None)

    def headline(self, model: str | None = None) -> LevelResult:
        """At `strictest`, or else at the first level that was asked for."""
        return next(one for one in self.results if one.model == (model or self.models[0]))

    def predictions_file(self, name: str) -> Path:
        return checked_path(self.path, name)

    def read(self, name: str) -> pl.DataFrame:
        """A result's predictions, or FOLDS_FILE."""
        return pl.read_parquet(require_as_sealed(contained(self.path, name)), glob=False)

    def splits(self, level: str = "strictest") -> list[tuple[np.ndarray, np.ndarray]]:
        """The stored folds as scikit-learn's `cv`: positions among the rows of FOLDS_FILE."""
        if level not in (known := [one.level for one in self.levels]):
            raise InputError(f"This evaluation has no level {level!r}: {choices(level, known)}")
        rows = self.read(FOLDS_FILE)
        folds = stored_folds(rows, known[known.index(level)])
        return [
            (np.flatnonzero(folds.train(k)), np.flatnonzero(folds.test(k)))
            for k in range(folds.count)
        ]

    def summary(self) -> dict[str, Any]:
        """What `evaluate --json` prints: the stored record, with paths that open from anywhere."""
        summary = self.model_dump(mode="json")
        for result in summary["results"]:
            result["predictions"] = str(self.predictions_file(result["predictions"]))
        return summary | {"path": str(self.path)}


def fold_columns(folds: Folds) -> list[pl.Series]:
    """One level in FOLDS_FILE."""
    parts = {"fold": folds.fold, "excluded": folds.excluded, "unit": folds.unit}
    return [pl.Series(f"{name}:{folds.level}", values) for name, values in parts.items()]


def stored_folds(rows: pl.DataFrame, level: Level) -> Folds:
    fold, excluded, unit = (rows[f"{n}:{level}"].to_numpy() for n in ("fold", "excluded", "unit"))
    return Folds(level, int(fold.max()) + 1, fold, excluded, unit, {}, ())


def list_evaluations(run_folder: Path | str) -> list[Evaluation]:
    """Newest first."""
    return list_results(Evaluation, Path(run_folder).glob(f"evaluations/*/{EVALUATION_FILE}"))
