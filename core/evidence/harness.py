"""The diagnostic harness: is this the run that was sealed, and do its rows give its verdict?"""

import json
from collections.abc import Iterator

from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record
from splitproof.core.evidence import records
from splitproof.core.evidence.contracts import (
    CONTRACTS,
    DAMAGE,
    FINAL_FLAGS,
    FINAL_SUMMARY,
    Check,
    Contract,
    artifact_checks,
    contract_file,
    examine,
)
from splitproof.core.evidence.manifest import ADDED_LATER, MANIFEST, manifest_faults
from splitproof.core.evidence.recheck import Recheck
from splitproof.core.evidence.run import Run

UNVERIFIED = "UNVERIFIED"


class Verification(Record):
    intact: bool
    verdict: str
    """The run's verdict if it is intact, else UNVERIFIED."""
    contracts: dict[str, Contract]
    headline: str = ""

    @classmethod
    def of(cls, contracts: dict[str, Contract], verdict: str, headline: str = "") -> Verification:
        intact = all(contract.status == "PASS" for contract in contracts.values())
        verdict, headline = (verdict, headline or verdict) if intact else (UNVERIFIED, UNVERIFIED)
        return cls(intact=intact, verdict=verdict, contracts=contracts, headline=headline)


def verify_run(run: Run, progress: Progress = silent) -> Verification:
    progress("Checking hashes", 0, 1)
    faults = manifest_faults(run.path)
    sealing: dict[str, Check] = {"hashes": lambda: faults, "seal": lambda: _seal_faults(run)}
    try:
        again = Recheck.of(run, progress)
    except DAMAGE as error:
        cause = str(error).splitlines()[0].rstrip(".")
        skipped = Contract(
            status="NOT_CHECKED", reason="The run's rows could not be measured again."
        )
        artifact = Contract.of({**sealing, **artifact_checks(run), "readable": lambda: [cause]})
        return Verification.of(
            dict.fromkeys(CONTRACTS, skipped) | {"artifact": artifact}, UNVERIFIED
        )
    rows = {"rules of the split": again.protocol_faults, "assignments and shards": again.row_faults}
    contracts = examine(run, again.derived, {"artifact": sealing, "split_and_fallback": rows})
    return Verification.of(contracts, run.verdict, run.judgement.headline)


def _seal_faults(run: Run) -> Iterator[str]:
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
    for folder in ADDED_LATER:
        for manifest in sorted((run.path / folder).glob(f"[!.]*/{MANIFEST}")):
            added = manifest.parent
            yield from (f"{folder}/{added.name}/{fault}" for fault in manifest_faults(added))
