"""The diagnostic harness: is this the run that was sealed, and do its rows give its verdict?"""

import json
from collections.abc import Iterator, Mapping, Sequence

from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record
from splitproof.core.evidence import records
from splitproof.core.evidence.comparing import differences
from splitproof.core.evidence.contracts import (
    CONTRACTS,
    DAMAGE,
    FINAL_FLAGS,
    FINAL_SUMMARY,
    Check,
    Contract,
    artifact_checks,
    check_contracts,
    contract_file,
    with_stored_draws,
)
from splitproof.core.evidence.files import RunFiles
from splitproof.core.evidence.manifest import added_faults, added_results, manifest_faults
from splitproof.core.evidence.recheck import Remeasured
from splitproof.core.evidence.software import has_same_chance
from splitproof.core.gates.rules import changes_since

UNVERIFIED = "UNVERIFIED"
ONLY_HASHED = (
    "the wording of reasons and reports",
    "figures",
    "the naive baselines, feature health and twin shares in meta/context.json",
)


class Verification(Record):
    intact: bool | None
    """None when nothing failed, but a contract could not be checked."""
    verdict: str
    """The run's verdict if it is intact, else UNVERIFIED."""
    contracts: dict[str, Contract]
    headline: str = ""
    only_hashed: tuple[str, ...] = ()
    """Parts that were not computed again, so an edit to them and to their hash goes unseen."""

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
        return found.model_copy(update={"only_hashed": self.only_hashed})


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
        sealing["hashes of probes and models"] = lambda: added_faults(run.path)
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
    hashed = [*(f"{f.parent.name}/{f.name}" for f in added_results(run.path)), *ONLY_HASHED]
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
    return Verification.of(contracts, run.verdict, run.judgement.headline, hashed)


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
