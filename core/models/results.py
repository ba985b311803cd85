"""A stored bench, format version 1, and how to find and open one. Loads no model library."""

import json
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import Field

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import file_sha256
from splitproof.core.common.record import Record
from splitproof.core.evidence.manifest import inside, read_manifest
from splitproof.core.models.learner import Epoch
from splitproof.core.models.metrics import Metrics
from splitproof.core.models.settings import BenchSettings

FORMAT_VERSION = 1
BENCH_FILE = "bench.json"
UNWEIGHTED = (
    "These scores count a sample's rare classes for too much, since Splitproof 0.1.0 did not "
    "weight its rows: run this again before you quote them."
)
Counts = tuple[tuple[int, ...], ...]
Subset = Literal["all", "unseen_devices", "no_twin"]


class Cost(Record):
    fit_seconds: float
    predict_seconds: float
    latency_ms: float
    """Per distinct test row, in batches."""
    size_bytes: int | None
    weights: int | None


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
    """The share that the model did not call benign."""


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


class Stored(Record):
    format_version: int = FORMAT_VERSION
    id: str
    created: str
    path: Path = Field(default=Path(), exclude=True)
    """Where it was opened from. Never stored."""

    def with_later_notes(self) -> Self:
        """With what has become known about such a result since it was stored."""
        return self


class Bench(Stored):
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

    def with_later_notes(self) -> Self:
        # From 0.2.0, a note on the weights follows the one on a sample of the test rows.
        sample, following, *_ = *self.notes, "", ""
        is_cut = sample.startswith("A stratified sample") and sample.endswith(" test rows.")
        if is_cut and not following.startswith("Test rows are weighted"):
            return self.model_copy(update={"notes": (UNWEIGHTED, *self.notes)})
        return self

    def summary(self) -> dict[str, Any]:
        """What `bench --json` prints: the stored record, with paths that open from anywhere."""
        summary = self.model_dump(mode="json")
        for result in summary["results"]:
            result["predictions"] = str(self.predictions_file(result["predictions"]))
        return summary | {"path": str(self.path)}

    def predictions_file(self, name: str) -> Path:
        return inside(self.path, name)


Kind = TypeVar("Kind", bound=Stored)


def is_as_sealed(file: Path) -> bool:
    """Whether the file has the hash that the manifest beside it gives."""
    try:
        sealed = read_manifest(file.parent).artifacts.get(file.name)
        return file_sha256(inside(file.parent, file.name)) == sealed
    except InputError, OSError:
        return False


def load_stored[Kind: Stored](kind: type[Kind], file: Path) -> Kind:
    try:
        fields = json.loads(file.read_bytes())
        is_newer = fields["format_version"] > FORMAT_VERSION
        stored = None if is_newer else kind.model_validate(fields | {"path": file.parent.resolve()})
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(f"{file.parent} has no readable {file.name}: make it again.") from None
    if stored is None:
        raise InputError(f"{file.parent} was made by a newer Splitproof: upgrade to open it.")
    if not is_as_sealed(file):
        raise InputError(f"{file} has changed since it was sealed: make it again.")
    return stored.with_later_notes()


def list_stored[Kind: Stored](kind: type[Kind], files: list[Path]) -> list[Kind]:
    """Newest first. Drafts, and damaged or edited results, are passed over."""
    found = []
    for file in files:
        try:
            found += [] if file.parent.name.startswith(".") else [load_stored(kind, file)]
        except InputError:
            continue
    return sorted(found, key=lambda stored: stored.created, reverse=True)


def list_benches(run_folder: Path | str) -> list[Bench]:
    return list_stored(Bench, list(Path(run_folder).glob(f"models/*/{BENCH_FILE}")))
