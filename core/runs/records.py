"""The files and records of a run, read unchecked."""

from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import fingerprint, require_utf8
from splitproof.core.common.record import Record
from splitproof.core.datasets.card import DatasetCard, Part, Table
from splitproof.core.features.preprocessing import Health, Preprocessor
from splitproof.core.gates.gate import Measurements
from splitproof.core.gates.verdict import Answer, Judgement, Verdict, judge
from splitproof.core.runs.baselines import Baseline
from splitproof.core.runs.config import Config
from splitproof.core.runs.manifest import Manifest, contained, read_manifest
from splitproof.core.runs.preview import GIVEN
from splitproof.core.splits.statistics import RowCounts, ZeroDay

RunKind = Literal["audit", "check"]

CONFIG = "meta/config.toml"
DATASET = "meta/dataset.json"
SUMMARY = "meta/final_metric_summary.json"
PROOF = "meta/final_row_level_split_proof.json"
CONTEXT = "meta/context.json"
PREPROCESSOR = "meta/preprocessor.json"
ASSIGNMENTS = "meta/assignments.parquet"
DEVICES = "tables/device_split_assignment.csv"


def values_file(part: int) -> str:
    return f"data/values-{part:05}.parquet"


def tags_file(part: int) -> str:
    return f"data/tags-{part:05}.parquet"


def shard_file(split: str, part: int) -> str:
    return f"shards/{split}/part-{part:05}.parquet"


class StoredPart(Record):
    rows: int
    values_sha256: str
    tags_sha256: str


class StoredDataset(Record):
    card: DatasetCard
    parts: tuple[StoredPart, ...]
    vendors: dict[str, str]


class Summary(Record):
    """`summary["leakage"]` and `summary.leakage` give an answer, and so for the other two."""

    run_id: str
    judgement: Judgement
    measurements: Measurements

    def __getitem__(self, part: str) -> Answer:
        return self.judgement.summary[part]

    def __str__(self) -> str:
        return str(self.judgement.summary)

    def __repr__(self) -> str:
        return f"Summary({self})"

    @property
    def leakage(self) -> Answer:
        return self["leakage"]

    @property
    def coverage(self) -> Answer:
        return self["coverage"]

    @property
    def features(self) -> Answer:
        return self["features"]


class Proof(Record):
    rows: RowCounts
    zero_day: ZeroDay
    signature_columns: tuple[str, ...]
    signatures_sha256: str
    assignment_sha256: str
    """Of one byte per row, in source order: the row's split, or its reason for quarantine."""


class Context(Record):
    """Figures that no gate judges."""

    baselines: tuple[Baseline, ...]
    health: Health
    retained_twin_share: dict[str, float]
    """Per class, the share of test rows that equal a train row on the retained features alone."""


def run_id(kind: str, sources: dict[str, str], config_toml: str, rules: int) -> str:
    """Names the sources, settings and rules, so a rerun has the same id and an edit has not."""
    return fingerprint(kind, sources, config_toml.splitlines(), *[rules] * (rules > 1))[:12]


class RunFiles:
    def __init__(self, path: Path) -> None:
        self.path = path

    def file(self, name: str) -> Path:
        return self._path(name)

    def _path(self, name: str) -> Path:
        if not (path := contained(self.path, name)).is_file():
            raise InputError(f"The run {self.path.name} is damaged: {name} is missing.")
        if path.suffix == ".parquet":
            require_utf8(path)
        return path

    def _record[Stored: Record](self, kind: type[Stored], name: str) -> Stored:
        try:
            return kind.model_validate_json(self.file(name).read_bytes())
        except ValidationError:
            raise InputError(
                f"The run {self.path.name} is damaged: {name} is unreadable."
            ) from None

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self.path)

    @cached_property
    def config(self) -> Config:
        return Config.load(self.file(CONFIG)).with_defaults_of(self.rules)

    @cached_property
    def dataset(self) -> StoredDataset:
        return self._record(StoredDataset, DATASET)

    @cached_property
    def _stored(self) -> Summary:
        return self._record(Summary, SUMMARY)

    @property
    def summary(self) -> Summary:
        return self._stored

    @cached_property
    def proof(self) -> Proof:
        return self._record(Proof, PROOF)

    @cached_property
    def context(self) -> Context:
        return self._record(Context, CONTEXT)

    @cached_property
    def preprocessor(self) -> Preprocessor:
        return self._record(Preprocessor, PREPROCESSOR)

    @property
    def run_id(self) -> str:
        return self._stored.run_id

    @property
    def rules(self) -> int:
        return self._stored.judgement.rules

    def expected_id(self) -> str:
        sources = {source.path: source.sha256 for source in self.card.sources}
        config = self.file(CONFIG).read_text(encoding="utf-8")
        return run_id(self.kind, sources, config, self.rules)

    @property
    def kind(self) -> RunKind:
        return "check" if self.measurements.split.kind == GIVEN else "audit"

    @property
    def card(self) -> DatasetCard:
        return self.dataset.card

    @property
    def measurements(self) -> Measurements:
        return self._stored.measurements

    @property
    def judgement(self) -> Judgement:
        return self._stored.judgement

    def judge(self, measured: Measurements) -> Judgement:
        """By the run's own settings, and the rules that it was sealed under."""
        return judge(measured, self.config.thresholds, self.config.waivers, self.rules)

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict

    @property
    def holdouts(self) -> tuple[str, ...]:
        return self.measurements.split.zero_day.holdouts

    @property
    def candidates(self) -> list[str]:
        return self.card.names("feature")

    @property
    def retained(self) -> list[str]:
        """The features that a model gets. Of someone else's columns, those are the candidates."""
        return self.preprocessor.inputs

    @property
    def table(self) -> Table:
        """The run's own copy of the data."""
        return self._table

    @cached_property
    def _table(self) -> Table:
        parts = tuple(
            Part(
                self._path(values_file(n)),
                p.values_sha256,
                self._path(tags_file(n)),
                p.tags_sha256,
                p.rows,
            )
            for n, p in enumerate(self.dataset.parts)
        )
        return Table(self.card, parts, self.dataset.vendors)
