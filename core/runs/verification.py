"""Measures a run's rows again, and says whether it is intact."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record
from splitproof.core.datasets.card import Part
from splitproof.core.datasets.index import DatasetIndex, build_index, part_spans
from splitproof.core.gates.verdict import Answers, changes_since
from splitproof.core.runs import records
from splitproof.core.runs.contracts import (
    CONTRACTS,
    DAMAGE,
    FINAL_FLAGS,
    FINAL_SUMMARY,
    Check,
    Contract,
    artifact_checks,
    check_contracts,
    contract_file,
    differences,
    with_stored_draws,
)
from splitproof.core.runs.derived import Derived, derive
from splitproof.core.runs.disclosures import disclosures
from splitproof.core.runs.display import Displayed
from splitproof.core.runs.manifest import (
    added_faults,
    added_results,
    has_same_chance,
    manifest_faults,
)
from splitproof.core.runs.preview import GIVEN, class_roles, given_splits
from splitproof.core.runs.records import RunFiles
from splitproof.core.runs.rows import ShardBuilder, read_span, split_codes_of
from splitproof.core.splits.assignment import Assignment, by_rows, repair, route, unrouted
from splitproof.core.splits.settings import TEST, UNKNOWN_LABEL, before_quarantine

UNVERIFIED = "UNVERIFIED"
MODEL_ANSWERS = "an evaluation's settings, sentences and costs, and its models' own answers"
ONLY_HASHED = (
    "the wording of reasons and reports",
    "figures",
    "the naive baselines, feature health and twin shares in meta/context.json",
)


@dataclass(frozen=True)
class Remeasured:
    run: RunFiles
    indexed: DatasetIndex
    split_code: np.ndarray
    derived: Derived
    progress: Progress

    @classmethod
    def of(cls, run: RunFiles, progress: Progress) -> Remeasured:
        path, spans = run.file(records.ASSIGNMENTS), part_spans(run.table)
        lines = pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()
        if lines != spans[-1][1].stop:
            raise ValueError(
                f"{records.ASSIGNMENTS} has {lines:,} rows, and the data {spans[-1][1].stop:,}"
            )
        split_code = np.concatenate(
            each(lambda task: split_codes_of(read_span(path, task[1], "split", "reason")), spans)
        )
        indexed, config = build_index(run.table, progress), run.config
        kind = config.split or GIVEN
        roles = class_roles(run.card, config, kind)
        if kind == "device":
            routing = route(indexed.cells, roles, config.min_train_share)
        else:
            routing = unrouted(roles) if kind in (GIVEN, "random") else by_rows(roles, kind)
        # The search is not repeated: the run's own assignment is what must hold up.
        assignment = Assignment(split_code, routing, run.measurements.split.cost)
        derived = derive(indexed, assignment, config, kind, progress, run.measurements.retained)
        return cls(run, indexed, split_code, derived, progress)

    def protocol_faults(self) -> Iterator[str]:
        """Where the assignment breaks the rules of its own kind of split."""
        cells, index, split = (
            self.indexed.cells,
            self.indexed.index,
            self.derived.measurements.split,
        )
        roles = class_roles(self.run.card, self.run.config, split.kind)
        if split.kind == GIVEN and (self.split_code != given_splits(self.run.card)).any():
            yield "rows are not in the split whose files they came from"
        is_usable = (roles.is_known | roles.is_holdout)[cells.label][index.cell]
        if (is_usable == (self.split_code == UNKNOWN_LABEL)).any():
            yield "the rows quarantined for their label are not those with an unknown label"
        if not split.is_repaired:
            return
        if (
            repair(before_quarantine(self.split_code), cells, index, roles) != self.split_code
        ).any():
            yield "the quarantined rows are not the twins"
        if (self.split_code[roles.is_holdout[cells.label][index.cell]] != TEST).any():
            yield "holdout rows lie outside test"
        if split.kind == "device" and split.before_repair.devices:
            yield "a device has known-class rows in two splits"
        if split.zero_day.mode == "device_level" and split.zero_day.seen_device_share:
            yield "routing is called device-level, but train holds a device with holdout rows"

    def row_faults(self) -> Iterator[str]:
        """Where the assignments and shards differ from what the data gives."""
        run = self.run
        builder = ShardBuilder.of(self.indexed, self.split_code, run.holdouts, run.preprocessor)

        def compare(task: tuple[int, tuple[Part, slice]]) -> dict[str, bool]:
            number, (part, span) = task
            lines = builder.assignments(part, span)
            matches = {
                records.ASSIGNMENTS: lines.equals(read_span(run.file(records.ASSIGNMENTS), span))
            }
            for split, shard in builder.shards(lines, builder.features(part), span):
                name = records.shard_file(split, number)
                matches[name] = shard.equals(pl.read_parquet(run.file(name), glob=False))
            return matches

        results = each(
            compare, list(enumerate(part_spans(run.table))), "Comparing shards", self.progress
        )
        for name in dict.fromkeys(
            name for result in results for name, same in result.items() if not same
        ):
            yield f"{name} does not hold the rows that the data and the split give"
        expected = {name for result in results for name in result}
        for path in sorted((run.path / "shards").rglob("*.parquet")):
            if (name := path.relative_to(run.path).as_posix()) not in expected:
                yield f"{name} is no shard of this run"


class Verification(Displayed, Record):
    intact: bool | None
    """None when nothing failed, but a contract could not be checked."""
    verdict: str
    """The run's verdict if it is intact, else UNVERIFIED."""
    contracts: dict[str, Contract]
    headline: str = ""
    only_hashed: tuple[str, ...] = ()
    """Parts that were not computed again, so an edit to them and to their hash goes unseen."""
    summary: Answers | None = None
    """The three answers of an intact run."""
    disclosures: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        contracts: dict[str, Contract],
        verdict: str,
        headline: str = "",
        only_hashed: Sequence[str] = (),
    ) -> Verification:
        statuses = {contract.status for contract in contracts.values()}
        intact = False if "FAIL" in statuses else None if "NOT_CHECKED" in statuses else True
        if only_hashed:
            note = f"Only hashed, not computed again: {'; '.join(only_hashed)}."
            contracts = contracts | {"artifact": contracts["artifact"].noting(note)}
        return cls(
            intact=intact,
            verdict=verdict if intact else UNVERIFIED,
            headline=(headline or verdict) if intact else UNVERIFIED,
            contracts=contracts,
            only_hashed=tuple(only_hashed),
        )

    def with_contract(self, name: str, contract: Contract) -> Verification:
        found = Verification.of(self.contracts | {name: contract}, self.verdict, self.headline)
        found = found.model_copy(update={"only_hashed": self.only_hashed})
        return found.with_answers(self.summary, self.disclosures)

    def with_answers(self, summary: Answers | None, disclosed: tuple[str, ...]) -> Verification:
        """Only what is intact has answers."""
        stated = {"summary": summary, "disclosures": disclosed}
        return self.model_copy(update=stated) if self.intact else self


def rules_note(rules: int) -> str:
    changes = "; ".join(changes_since(rules))
    return changes and f"Judged by the rules that it was sealed under: {changes}."


def verify_run(
    run: RunFiles, progress: Progress = silent, *, with_results: bool = True
) -> Verification:
    progress("Checking hashes", 0, 1)
    faults = manifest_faults(run.path)
    sealing: dict[str, Check] = {"hashes": lambda: faults, "seal": lambda: _seal_faults(run)}
    if with_results:
        sealing["hashes of stored results"] = lambda: added_faults(run.path)
    try:
        again = Remeasured.of(run, progress)
    except DAMAGE as error:
        cause = str(error).splitlines()[0].rstrip(".")
        skipped = Contract.not_checked("The run's rows could not be measured again.")
        artifact = Contract.of({**sealing, **artifact_checks(run), "readable": lambda: [cause]})
        return Verification.of(
            dict.fromkeys(CONTRACTS, skipped) | {"artifact": artifact}, UNVERIFIED
        )
    rows = {"rules of the split": again.protocol_faults, "assignments and shards": again.row_faults}
    extra: dict[str, Mapping[str, Check]] = {"artifact": sealing, "split_and_fallback": rows}
    added = [f"{folder.parent.name}/{folder.name}" for folder in added_results(run.path)]
    hashed = [name for name in added if not name.startswith("evaluations/")]
    hashed += [*[MODEL_ANSWERS] * (hashed != added), *ONLY_HASHED]
    fresh = again.derived.measurements
    stored = with_stored_draws(fresh, run.measurements)
    redrawn = list(differences(stored.features, fresh.features, "features"))
    if redrawn and not has_same_chance(run.manifest.software):
        hashed.append("the chance levels, which this numpy draws differently")
    else:
        extra["scientific_gate"] = {"chance levels": lambda: redrawn}
    contracts = check_contracts(run, again.derived, extra)
    if any(contract.status == "FAIL" for contract in contracts.values()):
        return Verification.of(contracts, UNVERIFIED)
    contracts["scientific_gate"] = contracts["scientific_gate"].noting(rules_note(run.rules))
    found = Verification.of(contracts, run.verdict, run.judgement.headline, hashed)
    return found.with_answers(run.judgement.summary, disclosures(run.card, run.measurements.guards))


def _seal_faults(run: RunFiles) -> Iterator[str]:
    """What a manifest that was updated to match an edit cannot hide."""
    listed = run.manifest.artifacts
    for number, part in enumerate(run.dataset.parts):
        for name, sha256 in [
            (records.values_file(number), part.values_sha256),
            (records.tags_file(number), part.tags_sha256),
        ]:
            if listed.get(name) != sha256:
                yield f"{name} is not the data that was sealed"
    if run.manifest.sources != {source.path: source.sha256 for source in run.card.sources}:
        yield "the manifest and the dataset card list different sources"
    for name in [*map(contract_file, CONTRACTS), FINAL_FLAGS, "logs/stages.json"]:
        run.file(name)
    stated = json.loads(run.file(FINAL_SUMMARY).read_bytes())
    if (stated["run_id"], stated["verdict"]) != (run.run_id, run.verdict):
        yield f"{FINAL_SUMMARY} states another run or verdict"
