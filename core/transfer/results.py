"""A cross-dataset study's settings, its stored result (format version 1) and its tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from splitproof.core.common.record import Record
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.profile import Concept, ReadOptions
from splitproof.core.models.metrics import TITLES, Counts, Metrics
from splitproof.core.models.results import FITTED_UNWEIGHTED, UNWEIGHTED, Failure, TrainingSettings
from splitproof.core.models.tables import Rows, titled
from splitproof.core.models.zoo import title
from splitproof.core.runs.store import NamedResult, Release, list_results, load_result
from splitproof.core.transfer.concepts import UNITS, Fidelity

Protocol = Literal["governed", "paper"]
CROSS_FILE = "cross.json"
ALL_OTHERS = "(all others)"
LEAST_SHARE_OF_A_SIDE = 0.05
"""A sample is topped up to this share of benign rows, and of attacks."""
REMAPPED = "netflow", "iot-23", "ton-iot", "n-baiot"
"""The profiles whose concepts were corrected in 0.4.0."""
OVERSTATED_CONCEPTS = (
    "Splitproof before 0.4.0 claimed too much for some of these datasets' concepts: run this "
    "again before you quote it."
)
RUN_AGAIN = UNWEIGHTED, FITTED_UNWEIGHTED, OVERSTATED_CONCEPTS
"""The notes that a study of an earlier release may get."""
PROTOCOL_TITLES = {"governed": "Governed split", "paper": "Paper's split"}
ADAPTATION_TITLES = {"none": "No adaptation", "coral": "CORAL", "quantile": "Quantiles"}


class DatasetSettings(ReadOptions):
    concepts: dict[str, Concept] = Field(default_factory=dict)
    """Added to the profile's. A plain string is a formula."""
    captures: str | None = None
    """Datasets with the same word here were made from the same traffic."""

    @field_validator("concepts", mode="before")
    @classmethod
    def _from_formulas(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {name: {"formula": v} if isinstance(v, str) else v for name, v in given.items()}


class CrossSettings(TrainingSettings):
    models: tuple[str, ...] = ("lightgbm",)
    features: Literal["concepts", "columns"] | None = None
    """None takes the shared concepts, or without any the columns of one shared schema."""
    protocol: Literal["both", "governed", "paper"] = "both"
    adapt: bool = True
    pooled: bool = True
    datasets: dict[str, DatasetSettings] = Field(default_factory=dict)

    @property
    def protocols(self) -> tuple[Protocol, ...]:
        return ("governed", "paper") if self.protocol == "both" else (self.protocol,)


class Feature(Record):
    name: str
    fidelity: Fidelity
    """The weakest among the datasets concerned."""


class Dataset(Record):
    name: str
    profile: str | None
    synthetic: bool
    rows: int
    sampled: int
    attack_share: float
    """Of all its rows with a known label."""
    governed_split: str | None
    concepts: dict[str, Concept]
    """All that it has, shared or not."""
    sources: dict[str, str]
    """The SHA-256 of each file."""


class Pair(Record):
    train: str
    test: str
    model: str
    protocol: Protocol
    adaptation: str
    features: tuple[Feature, ...]
    rows: int
    twins: int
    """Test rows that equal a training row on these features. They are left out, except in the
    home cells of the paper's split."""
    metrics: Metrics
    with_twins: Metrics
    baseline: Metrics
    """Always giving the source's commonest answer."""
    drop: Metrics
    """The source's score at home minus this one. For all others pooled, the target's at home."""
    confusion: Counts
    """The rows that were scored, without their weights."""
    same_captures: bool

    @property
    def proxies(self) -> list[str]:
        return [feature.name for feature in self.features if feature.fidelity == "proxy"]


class Shift(Record):
    """Kolmogorov-Smirnov distances between two datasets' training rows."""

    feature: str
    first: str
    second: str
    overall: float | None
    benign: float | None
    attack: float | None


class Identification(Record):
    """How well LightGBM names the dataset that a test row came from."""

    balanced_accuracy: float
    chance: float
    datasets: tuple[str, ...]
    confusion: Counts


class Fit(Record):
    train: str
    model: str
    protocol: Protocol
    rows: int
    fit_seconds: float
    predict_seconds: float


class Cross(NamedResult):
    settings: CrossSettings
    datasets: tuple[Dataset, ...]
    features: tuple[Feature, ...]
    notes: tuple[str, ...]
    pairs: tuple[Pair, ...]
    """The matrix: one source, no adaptation, and the governed split if it was run."""
    variants: tuple[Pair, ...]
    """The same under the other split, with adaptation, and trained on all others."""
    shifts: tuple[Shift, ...]
    identification: Identification | None
    fits: tuple[Fit, ...]
    failures: tuple[Failure, ...]

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(fit.model for fit in self.fits))

    def matrix(self, model: str, protocol: str, adaptation: str = "none") -> list[Pair]:
        """A dataset needs no adaptation to itself, so the home cells are in every matrix."""
        return [
            pair
            for pair in (*self.pairs, *self.variants)
            if (pair.model, pair.protocol) == (model, protocol)
            and (pair.adaptation == adaptation or pair.train == pair.test)
        ]

    def migrated(self, release: Release) -> Self:
        is_topped_up = any(
            one.sampled < one.rows
            and min(one.attack_share, 1 - one.attack_share) < LEAST_SHARE_OF_A_SIDE
            for one in self.datasets
        )
        notes = []
        if release < (0, 4) and is_topped_up:
            notes.append(UNWEIGHTED if release < (0, 2) else FITTED_UNWEIGHTED)
        if release < (0, 4) and any(one.profile in REMAPPED for one in self.datasets):
            notes.append(OVERSTATED_CONCEPTS)
        return self.model_copy(update={"notes": (*notes, *self.notes)})

    def summary(self) -> dict[str, Any]:
        """What `cross --json` prints."""
        return self.model_dump(mode="json") | {"path": str(self.path)}


def load_cross(folder: Path | str) -> Cross:
    return load_result(Cross, Path(folder) / CROSS_FILE)


def list_crosses(*folders: Path) -> list[Cross]:
    """Those in the workspace, and those directly under `folders`."""
    places = dict.fromkeys(folder.resolve() for folder in (workspace("cross"), *folders))
    files = [file for place in places for file in place.glob(f"*/{CROSS_FILE}")]
    return list_results(Cross, [file for file in files if file.resolve() == file])


def marked(feature: Feature) -> str:
    return f"{feature.name} (proxy)" if feature.fidelity == "proxy" else feature.name


def pair_rows(cross: Cross) -> Rows:
    """Sample is the most rows that were drawn from a dataset, or None for no limit."""
    return [
        {
            "Train": pair.train,
            "Test": pair.test,
            "Model": title(pair.model),
            "Split": PROTOCOL_TITLES[pair.protocol],
            "Adaptation": ADAPTATION_TITLES[pair.adaptation],
            "Rows": pair.rows,
            "Twins": pair.twins,
            **titled(pair.metrics),
            "Trivial macro-F1": pair.baseline["macro_f1"],
            "Drop in macro-F1": pair.drop["macro_f1"],
            "Same captures": pair.same_captures,
            "Proxies": ", ".join(pair.proxies),
            "Seed": cross.settings.seed,
            "Sample": cross.settings.sample or None,
        }
        for pair in (*cross.pairs, *cross.variants)
    ]


def mapping_rows(datasets: Sequence[Dataset]) -> Rows:
    return [
        {
            "Concept": name,
            "Dataset": dataset.name,
            "Fidelity": concept.fidelity if concept else "absent",
            "Unit": concept.unit if concept else None,
            "Formula": concept.formula if concept else None,
            "Note": concept.note if concept else None,
        }
        for name in concept_names({dataset.name: dataset.concepts for dataset in datasets})
        for dataset in datasets
        for concept in [dataset.concepts.get(name)]
    ]


def concept_names(maps: Mapping[str, Mapping[str, Concept]]) -> list[str]:
    found = [name for concepts in maps.values() for name in concepts]
    return [name for name in dict.fromkeys([*UNITS, *found]) if name in found]


def adaptation_rows(cross: Cross, model: str, protocol: str, metric: str) -> Rows:
    """Each way from home under every adaptation, beside the trivial baseline."""
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for adaptation, heading in ADAPTATION_TITLES.items():
        for pair in cross.matrix(model, protocol, adaptation):
            if pair.train != pair.test:
                start = {"Train": pair.train, "Test": pair.test}
                trivial = {f"Trivial {TITLES[metric]}": pair.baseline[metric]}
                row = rows.setdefault((pair.train, pair.test), {**start, **trivial})
                row[heading] = pair.metrics[metric]
    return list(rows.values())
