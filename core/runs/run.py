"""A sealed run, opened and checked."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import file_sha256
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.text import listing
from splitproof.core.datasets.card import Table
from splitproof.core.datasets.index import DatasetIndex, index_of, open_index
from splitproof.core.features.preprocessing import Preprocessor
from splitproof.core.gates.verdict import Judgement
from splitproof.core.runs import records
from splitproof.core.runs.contracts import differences
from splitproof.core.runs.disclosures import disclosures
from splitproof.core.runs.display import Displayed
from splitproof.core.runs.manifest import (
    added_faults,
    file_stamps,
    manifest_faults,
    read_receipt,
    write_receipt,
)
from splitproof.core.runs.records import RunFiles, Summary
from splitproof.core.runs.rows import HAS_LABEL, read_rows
from splitproof.core.runs.samples import Samples
from splitproof.core.runs.verification import verify_run
from splitproof.core.splits.settings import QUARANTINE


class Run(Displayed, RunFiles):
    """Reading a record checks its hash, and reading the verdict that the measurements give it.

    Rows are handed out only if the whole run is intact.
    """

    def __repr__(self) -> str:
        return f"Run({self.run_id}, {self.card.name}: {self.summary}; {self.judgement.headline})"

    def file(self, name: str) -> Path:
        path = super().file(name)
        if path.suffix == ".parquet":
            self.require_intact()
        elif file_sha256(path) != self.manifest.artifacts.get(name):
            self._refuse([f"{name} was changed"])
        return path

    def require_intact(self, progress: Progress = silent, *, with_results: bool = False) -> None:
        """Refuses a run that `verify` rejects. `with_results` includes its probes and benches.

        The workspace remembers each run that was sealed or verified here. So only the first use
        of a run from elsewhere measures its rows again, and only touched files cause hashing.
        """
        if with_results and (faults := added_faults(self.path)):
            raise InputError(
                f"A result in the run {self.path.name} has changed since it was sealed: "
                f"{listing(faults, 3)}. Delete its folder, and make it again."
            )
        stamps, receipt = file_stamps(self.path), read_receipt(self.path)
        if receipt == stamps:
            return
        self._refuse(manifest_faults(self.path))
        if receipt is None:
            found = verify_run(RunFiles(self.path), progress, with_results=False).contracts.values()
            self._refuse([one.reason.rstrip(".") for one in found if one.status == "FAIL"][:1])
        write_receipt(self.path, stamps)

    def _refuse(self, faults: Iterable[str]) -> None:
        if found := listing(faults, 3):
            raise InputError(
                f"The run {self.path.name} has changed since it was sealed: {found}. "
                "Restore it, or seal it again from its source; `splitproof verify` says more."
            )

    @cached_property
    def judgement(self) -> Judgement:
        """Judged again, so that it has today's wording and all that today's code derives."""
        fresh = self.judge(self.measurements)
        self._refuse(differences(self._stored.judgement, fresh, "judgement"))
        if self.expected_id() != self.run_id:
            self._refuse(["its settings or sources are not those that its id names"])
        disclosed = disclosures(self.card, self.measurements.guards)
        return fresh.with_later_gates().model_copy(update={"disclosures": disclosed})

    @property
    def summary(self) -> Summary:
        """The three answers, as in `run.summary["leakage"]`."""
        _ = self.judgement  # Refuses stored answers that the measurements do not give.
        return self._stored

    @property
    def table(self) -> Table:
        self.require_intact()
        return self._table

    @cached_property
    def index_key(self) -> str:
        return self.table.key

    def dataset_index(self, progress: Progress = silent) -> DatasetIndex:
        """For previews of other settings: the workspace's index, else one made from this run."""
        with suppress(InputError):
            return open_index(self.index_key)
        return index_of(self.table, progress)

    def rows(
        self,
        split: str | Sequence[str],
        columns: Sequence[str] = (),
        limit: int | None = None,
        seed: int = 0,
        where: pl.Expr | None = None,
    ) -> Samples:
        """Rows in source order. Over `limit`, a sample stratified by class that keeps rare ones.

        `where` narrows them first, by the columns of assignments.parquet. Without it, rows
        that have no label are left out of train, validation and test.
        """
        if where is None:
            where = HAS_LABEL | (pl.col("split") == QUARANTINE)
        splits = [split] if isinstance(split, str) else split
        table, assignments = self.table, self._path(records.ASSIGNMENTS)
        return read_rows(table, assignments, self.holdouts, splits, columns, limit, seed, where)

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
            "disclosures": list(self.judgement.disclosures),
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
