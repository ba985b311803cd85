"""The JSON records of a run, and where each file lies. This is format version 1."""

from typing import Literal

from splitproof.core.common.files import fingerprint
from splitproof.core.common.record import Record
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.features.health import Health
from splitproof.core.gates.measurements import Measurements
from splitproof.core.gates.verdict import Judgement
from splitproof.core.planning.baselines import Baseline
from splitproof.core.splits.facts import RowCounts, ZeroDay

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
    run_id: str
    judgement: Judgement
    measurements: Measurements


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
