"""A sealed run, opened. Each file is read on first use."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import polars as pl
from pydantic import ValidationError

from splitproof.core.census.census import census_of, open_census
from splitproof.core.census.survey import Census
from splitproof.core.census.table import Part, Table
from splitproof.core.common.errors import InputError
from splitproof.core.common.files import file_sha256, require_utf8
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.evidence import records
from splitproof.core.evidence.manifest import Manifest, inside, read_manifest
from splitproof.core.evidence.rows import HAS_LABEL, Rows, read_rows
from splitproof.core.features.preprocessor import Preprocessor
from splitproof.core.gates.measurements import Measurements
from splitproof.core.gates.verdict import Judgement, Verdict
from splitproof.core.planning.config import Config
from splitproof.core.planning.exact import GIVEN
from splitproof.core.splits.places import QUARANTINE

Stored = TypeVar("Stored", bound=Record)


class Run:
    def __init__(self, path: Path) -> None:
        self.path = path

    def __repr__(self) -> str:
        return f"Run({self.run_id}, {self.card.name}: {self.judgement.headline})"

    def file(self, name: str) -> Path:
        if not (path := inside(self.path, name)).is_file():
            raise InputError(f"The run {self.path.name} is damaged: {name} is missing.")
        if path.suffix == ".parquet":
            require_utf8(path)
        return path

    def _record(self, kind: type[Stored], name: str) -> Stored:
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
        return Config.load(self.file(records.CONFIG))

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
    def census_key(self) -> str:
        return self.table.key

    @cached_property
    def table(self) -> Table:
        """The run's own copy of the data."""
        parts = tuple(
            Part(
                self.file(records.values_file(n)),
                p.values_sha256,
                self.file(records.tags_file(n)),
                p.tags_sha256,
                p.rows,
            )
            for n, p in enumerate(self.dataset.parts)
        )
        return Table(self.card, parts, self.dataset.vendors)

    def census(self, progress: Progress = silent) -> Census:
        """For previews of other settings: the workspace's census, else one made from this run."""
        with suppress(InputError):
            return open_census(self.census_key)
        # Audits will trust this census, so the data must be what its key says.
        for part in self.table.parts:
            if (file_sha256(part.values), file_sha256(part.tags)) != (
                part.sha256,
                part.tags_sha256,
            ):
                raise InputError(f"The run {self.path.name} is damaged: its data has changed.")
        return census_of(self.table, progress)

    def rows(
        self,
        split: str | Sequence[str],
        columns: Sequence[str] = (),
        limit: int | None = None,
        seed: int = 0,
        where: pl.Expr | None = None,
    ) -> Rows:
        """Rows in source order. Over `limit`, a sample stratified by class that keeps rare ones.

        `where` narrows them first, by the columns of assignments.parquet. Without it, rows
        that have no label are left out of train, validation and test.
        """
        if where is None:
            where = HAS_LABEL | (pl.col("split") == QUARANTINE)
        splits = [split] if isinstance(split, str) else split
        assignments = self.file(records.ASSIGNMENTS)
        return read_rows(
            self.table, assignments, self.holdouts, splits, columns, limit, seed, where
        )

    def arrays(
        self,
        split: str,
        target: Literal["class", "family", "policy", "binary"] = "class",
        features: Literal["retained", "all"] = "retained",
    ) -> tuple[np.ndarray, np.ndarray]:
        """`(X, y)` of the rows with a label, transformed by a train-only preprocessor.

        Test includes the holdout rows.
        """
        preprocessor = self.preprocessor
        if features == "all":
            preprocessor = Preprocessor.fit(self.rows("train", self.candidates).values)
        if not preprocessor.steps:
            raise InputError(
                "This run retained no feature: pass features='all', or audit with looser guards."
            )
        rows = self.rows(split, preprocessor.inputs, where=HAS_LABEL)
        labels = (~rows.tags["benign"]).cast(int) if target == "binary" else rows.tags[target]
        return preprocessor.transform(rows.values), labels.to_numpy()

    def as_json(self) -> dict[str, Any]:
        """What `audit --json` and `check --json` print."""
        split = self.measurements.split
        return {
            "run_id": self.run_id,
            "path": str(self.path),
            "synthetic": self.card.synthetic,
            "zero_day_mode": split.zero_day.mode,
            "holdouts": list(self.holdouts),
            "split": split.kind,
            "rows": {"input": split.rows.total, **split.rows.model_dump()},
            "malformed_rows": sum(source.malformed_rows for source in self.card.sources),
            **self.judgement.model_dump(mode="json"),
            "families": {entry.name: entry.family for entry in self.card.classes},
            "retained_features": self.measurements.retained,
            "signature_columns": list(self.proof.signature_columns),
            "test_twin_share": self.measurements.test_twin_share,
        }


def load_run(path: Run | Path | str) -> Run:
    if isinstance(path, Run):
        return path
    run = Run(Path(path).resolve())
    if run.manifest.kind not in ("audit", "check"):
        raise InputError(f"{path} holds a {run.manifest.kind} result, not a run of audit or check.")
    return run
