"""A bench's settings and its stored result, format version 1. Loads no model library."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from splitproof.core.common.record import Record
from splitproof.core.models.metrics import Counts, Metrics
from splitproof.core.runs.manifest import checked_path
from splitproof.core.runs.store import NamedResult, Release, list_results

Task = Literal["binary", "family", "class", "policy", "device"]
UnknownScore = Literal["probability", "entropy", "distance"]
SHARES = {"train": 0.7, "validation": 0.15, "test": 0.15}
BENCH_FILE = "bench.json"
UNWEIGHTED = (
    "These scores count a sample's rare classes for too much, since Splitproof 0.1.0 did not "
    "weight its rows: run this again before you quote them."
)
FITTED_UNWEIGHTED = (
    "Splitproof before 0.4.0 fitted a sample as if its rare classes were common: run this again "
    "before you quote it."
)
NARROW_INTERVALS = (
    "Splitproof before 0.4.0 gave the scores of rare classes too narrow an interval: run this "
    "again before you quote one."
)
Subset = Literal["all", "unseen_devices", "no_twin"]


class TrainingSettings(Record):
    seed: int = Field(default=0, ge=0, lt=2**30)
    sample: int = Field(default=200_000, ge=0)
    epochs: int = Field(default=50, ge=1)
    balanced: bool = False

    def limit(self, split: str) -> int | None:
        """Fixed shares, so that the size of the test split has no say in the training rows."""
        return max(1, round(self.sample * SHARES[split])) if self.sample else None


class BenchSettings(TrainingSettings):
    task: Task = "binary"
    features: Literal["retained", "all"] = "retained"
    seeds: int = Field(default=1, ge=1, le=100)
    tune: bool = False
    unknown_score: UnknownScore = "probability"
    rotate: bool = False
    leave_family_out: bool = False
    borrow_validation: bool = False


class Cost(Record):
    fit_seconds: float
    predict_seconds: float
    latency_ms: float
    """Per distinct test row, in batches."""
    size_bytes: int | None
    weights: int | None


class Epoch(Record):
    loss: float
    validation_loss: float
    seconds: float


class Share(Record):
    """How many of one class's or device's known-class test rows got the right answer.

    Of a sample, a class has the rows that were scored, and a device estimates for the whole split.
    """

    name: str
    rows: int
    correct: int


class HoldoutScore(Record):
    holdout: str | None
    """None for all holdout classes together."""
    subset: Subset
    score: str
    rows: int
    auroc: float | None
    auprc: float | None
    fpr_at_95_tpr: float | None
    rejected: float | None
    """The share over the rejection threshold."""
    alerted: float | None
    """The share that the model's own answer did not call benign."""
    caught: float | None = None
    """The share whose attack score is above the suggested threshold."""


class Explanation(Record):
    method: Literal["gain", "permutation"] | None = None
    importance: dict[str, float] = Field(default_factory=dict)
    attention: dict[str, float] = Field(default_factory=dict)


class Result(Record):
    """One model with one seed."""

    model: str
    seed: int
    metrics: Metrics
    predictions: str
    """A file in the bench's folder."""
    with_twins: Metrics | None
    confusion: Counts
    """Known-class rows, truth down and prediction across, in the order of the bench's labels.
    Of a sample, rounded estimates for the whole split."""
    open_confusion: Counts | None
    """All test rows, with a last row and column for "unknown"."""
    classes: tuple[Share, ...]
    devices: tuple[Share, ...]
    holdouts: tuple[HoldoutScore, ...]
    suggested_threshold: float | None
    rejection_threshold: float | None
    cost: Cost | None = None
    history: tuple[Epoch, ...] = ()
    best_epoch: int | None = None
    explanation: Explanation = Explanation()


class Standing(Record):
    """One model over its seeds."""

    model: str
    mean: Metrics
    deviation: Metrics
    intervals: dict[str, tuple[float, float]]


class Comparison(Record):
    first: str
    second: str
    difference: float
    """In macro-F1."""
    interval: tuple[float, float]
    p_value: float
    holm_p_value: float


class Tuning(Record):
    model: str
    chosen: dict[str, Any]
    tried: tuple[tuple[dict[str, Any], float], ...]
    """Each candidate with its macro-F1 over the folds."""


class Rotation(Record):
    """One model refitted without some devices, or without one family, and tested on them."""

    model: str
    held_out: tuple[str, ...]
    rows: int
    metrics: Metrics
    baseline: Metrics = Field(default_factory=dict)


class Failure(Record):
    model: str
    message: str


class Bench(NamedResult):
    run_id: str
    verdict: str
    headline: str
    """The verdict with all that qualifies it."""
    dataset: str
    synthetic: bool
    settings: BenchSettings
    features: tuple[str, ...]
    labels: tuple[str, ...]
    scores_attacks: bool
    """Whether `score` in the predictions is the probability of an attack."""
    rows: dict[str, int]
    notes: tuple[str, ...]
    baseline: Metrics
    baseline_answer: str
    results: tuple[Result, ...]
    standings: tuple[Standing, ...]
    interval_unit: Literal["devices", "rows"] | None
    comparisons: tuple[Comparison, ...]
    tuning: tuple[Tuning, ...]
    device_rotation: tuple[Rotation, ...]
    family_rotation: tuple[Rotation, ...]
    failures: tuple[Failure, ...]

    def migrated(self, release: Release) -> Self:
        def is_sampled(split: str, rows: int) -> bool:
            limit = self.settings.limit(split)
            return limit is not None and rows >= limit

        notes = []
        if release < (0, 2) and is_sampled("test", self.rows["test"] + self.rows["holdout"]):
            notes.append(UNWEIGHTED)
        elif release < (0, 4):
            is_trained = any(result.cost for result in self.results)
            notes += [FITTED_UNWEIGHTED] * (is_trained and is_sampled("train", self.rows["train"]))
            notes += [NARROW_INTERVALS] * bool(self.interval_unit)
        return self.model_copy(update={"notes": (*notes, *self.notes)})

    def summary(self) -> dict[str, Any]:
        """What `bench --json` prints: the stored record, with paths that open from anywhere."""
        summary = self.model_dump(mode="json")
        for result in summary["results"]:
            result["predictions"] = str(self.predictions_file(result["predictions"]))
        return summary | {"path": str(self.path)}

    def predictions_file(self, name: str) -> Path:
        return checked_path(self.path, name)


def list_benches(run_folder: Path | str) -> list[Bench]:
    return list_results(Bench, list(Path(run_folder).glob(f"models/*/{BENCH_FILE}")))
