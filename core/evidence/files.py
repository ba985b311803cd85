"""A run's files as they are, unchecked. Only sealing and verifying use them so; see `Run`."""

from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from splitproof.core.census.table import Part, Table
from splitproof.core.common.errors import InputError
from splitproof.core.common.files import require_utf8
from splitproof.core.common.record import Record
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.evidence import records
from splitproof.core.evidence.manifest import Manifest, contained, read_manifest
from splitproof.core.features.preprocessor import Preprocessor
from splitproof.core.gates.measurements import Measurements
from splitproof.core.gates.verdict import Judgement, Verdict, judge
from splitproof.core.planning.config import Config
from splitproof.core.planning.exact import GIVEN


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
        return Config.load(self.file(records.CONFIG)).with_defaults_of(self.rules)

    @cached_property
    def dataset(self) -> records.StoredDataset:
        return self._record(records.StoredDataset, records.DATASET)

    @cached_property
    def summary(self) -> records.Summary:
        return self._record(records.Summary, records.SUMMARY)

    @cached_property
    def proof(self) -> records.Proof:
        return self._record(records.Proof, records.PROOF)

    @cached_property
    def context(self) -> records.Context:
        return self._record(records.Context, records.CONTEXT)

    @cached_property
    def preprocessor(self) -> Preprocessor:
        return self._record(Preprocessor, records.PREPROCESSOR)

    @property
    def run_id(self) -> str:
        return self.summary.run_id

    @property
    def rules(self) -> int:
        return self.summary.judgement.rules

    def expected_id(self) -> str:
        sources = {source.path: source.sha256 for source in self.card.sources}
        config = self.file(records.CONFIG).read_text(encoding="utf-8")
        return records.run_id(self.kind, sources, config, self.rules)

    @property
    def kind(self) -> records.RunKind:
        return "check" if self.measurements.split.kind == GIVEN else "audit"

    @property
    def card(self) -> DatasetCard:
        return self.dataset.card

    @property
    def measurements(self) -> Measurements:
        return self.summary.measurements

    @property
    def judgement(self) -> Judgement:
        return self.summary.judgement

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
                self._path(records.values_file(n)),
                p.values_sha256,
                self._path(records.tags_file(n)),
                p.tags_sha256,
                p.rows,
            )
            for n, p in enumerate(self.dataset.parts)
        )
        return Table(self.card, parts, self.dataset.vendors)
