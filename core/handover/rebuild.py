"""Makes a bundle's run again from the raw files, and compares the two."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress
from splitproof.core.common.text import listing
from splitproof.core.common.workspace import workspace
from splitproof.core.evidence.audit import audit
from splitproof.core.evidence.check import check
from splitproof.core.evidence.comparing import differences
from splitproof.core.evidence.contracts import Contract
from splitproof.core.evidence.harness import rules_note
from splitproof.core.evidence.run import Run
from splitproof.core.evidence.software import has_same_chance, has_same_reader, may_split_otherwise
from splitproof.core.evidence.source import drawn_otherwise, files_by_hash, read_otherwise
from splitproof.core.features.measuring import FeatureMeasures
from splitproof.core.features.selection import select
from splitproof.core.gates.measurements import Measurements
from splitproof.core.gates.rules import gates_of
from splitproof.core.gates.verdict import judge, verdict_of
from splitproof.core.handover.claim import Claim, claim_of, gate_claims
from splitproof.core.splits.places import SPLITS

# A bundle pins the features' values, the assignment and each class's rows. These gates also read
# what it may not pin: the families (up to 0.3.0), and in a given split the other columns.
UNPINNED = {
    "audit": {"ais", "ascs"},
    "check": {"ais", "ascs", "device_overlap", "dfdi", "fdss", "fls", "signal_retention"},
}
OTHER_CAUSE = (
    "The cause may also be that this Splitproof reads them differently, since this bundle lists "
    "neither devices nor families."
)


def rebuild(claim: Claim, source: Path, progress: Progress) -> tuple[dict[str, Contract], str]:
    """The contracts `source`, `split` and `gates`, and the headline of the verdict reached."""
    contradictions, software = list(_contradictions(claim)), claim.software

    def stopped(source: Contract, split: Contract) -> tuple[dict[str, Contract], str]:
        gates = Contract.not_checked("The split could not be rebuilt.")
        if contradictions:
            gates = Contract.of({"values and verdict": lambda: contradictions})
        return {"source": source, "split": split, "gates": gates}, ""

    # Files go by their hashes, since the bundle may know their names only by alias.
    found, other_source = files_by_hash(source, progress), "The source is not the bundle's."
    if absent := [file.path for file in claim.sources if file.sha256 not in found]:
        changed = Contract.of({"hashes": lambda: [f"absent or changed: {listing(absent)}"]})
        return stopped(changed, Contract.not_checked(other_source))
    with tempfile.TemporaryDirectory(dir=workspace(), prefix="rebuild-") as scratch:
        try:
            run = _run_again(claim, source, found, Path(scratch, "run"), progress)
        except InputError as error:
            if has_same_reader(software):
                raise
            refused = read_otherwise(software, [str(error).rstrip(".")])
            return stopped(Contract.of({"hashes": list}), refused)
        benign = listing(entry.name for entry in run.card.classes if entry.benign) or "none"
        fresh, names = claim_of(run), [column.name for column in run.card.columns]
    surplus = Counter(f.sha256 for f in fresh.sources) - Counter(f.sha256 for f in claim.sources)
    added = [f"{f.path} is no source of this run" for f in fresh.sources if f.sha256 in surplus]
    files = Contract.of({"hashes": lambda: added})
    if added:
        return stopped(files, Contract.not_checked(other_source))

    measured, note = run.measurements, ""
    claimed = {name for n, name in enumerate(names) if n in claim.split.retained_columns}
    if claimed != set(measured.retained) and not has_same_chance(software):
        measured = _selected_by_other_draw(measured, claimed, claim.config.max_features)
        note = "Features whose selection hangs on a drawn chance level were taken as claimed."
    retained = tuple(sorted(map(names.index, measured.retained)))
    rebuilt = fresh.split.model_copy(update={"retained_columns": retained})
    split_faults = list(differences(claim.split, rebuilt, "split"))
    judgement = judge(measured, claim.config.thresholds, claim.config.waivers, claim.rules)
    gates = gate_claims(judgement)
    gate_faults = list(differences(claim.gates, gates, "gates"))

    if split_faults and _has_same_rows(claim, fresh) and _is_redrawn(claim, fresh):
        return stopped(files, drawn_otherwise(software).noting(OTHER_CAUSE))
    differing = {name for name in gates if any(differences(claim.gates.get(name), gates[name]))}
    is_unpinned = differing and differing <= UNPINNED[claim.kind] and not contradictions
    if (split_faults or is_unpinned) and not has_same_reader(software):
        return stopped(files, read_otherwise(software, split_faults or gate_faults))
    split = Contract.of({"assignment and features": lambda: split_faults})
    if claim.split.benign_classes is None:
        split = split.noting(
            "Not compared, since this bundle does not record it: which classes are benign. Its "
            f"release may have read that differently; this one counts as benign: {benign}."
        )
    judged = Contract.of({"values and verdict": lambda: contradictions + gate_faults})
    return {
        "source": files,
        "split": split.noting(note),
        "gates": judged.noting(rules_note(claim.rules)),
    }, judgement.headline


def _contradictions(claim: Claim) -> Iterator[str]:
    """What is wrong with the claim whatever the data gives."""
    gates = gates_of(claim.rules)
    for name in sorted(gates.keys() ^ claim.gates.keys()):
        yield f"the gate {name} was {'removed' if name in gates else 'added'}"
    statuses = {name: one.status for name, one in claim.gates.items() if name in gates}
    for name in statuses:
        gate, stated = gates[name], claim.gates[name]
        threshold = claim.config.thresholds.get(name, gate.default)
        yield from differences(stated.threshold, threshold, f"gates.{name}.threshold")
        if stated.status == "PASS" and (
            stated.value is None or not gate.meets(stated.value, threshold)
        ):
            yield f"{name} is said to pass, but its value does not meet its threshold"
    verdict = verdict_of(statuses, claim.config.waivers, is_estimate=False)
    yield from differences(claim.verdict, verdict, "the verdict")


def _has_same_rows(claim: Claim, fresh: Claim) -> bool:
    stated, found = ([rows.total for rows in one.split.class_rows] for one in (claim, fresh))
    return stated == found and claim.split.signatures_sha256 == fresh.split.signatures_sha256


def _is_redrawn(claim: Claim, fresh: Claim) -> bool:
    is_other = claim.split.assignment_sha256 != fresh.split.assignment_sha256
    return is_other and may_split_otherwise(claim.software, claim.config.split)


def _selected_by_other_draw(
    measured: Measurements, claimed: set[str], max_features: int | None
) -> Measurements:
    """With the claimed features retained, if some chance levels would have selected just those."""
    if measured.guards is None:
        return measured

    def favoured(feature: FeatureMeasures) -> FeatureMeasures:
        chance = (feature.device.value or 0) * (feature.name in claimed)
        device = feature.device.model_copy(update={"chance": chance})
        return feature.model_copy(update={"device": device})

    selection = select([favoured(f) for f in measured.features], measured.guards, max_features)
    return measured.model_copy(update={"selection": selection})


def _run_again(
    claim: Claim, source: Path, found: dict[str, list[Path]], out: Path, progress: Progress
) -> Run:
    groups: dict[str, Any] = {}
    for file in claim.sources:
        group, _, name = file.path.partition("/")
        alike = max(found[file.sha256], key=lambda path: path.as_posix().endswith(f"/{name}"))
        groups.setdefault(group, []).append(alike)
    if not {"train", "test"} <= set(groups) <= set(SPLITS):
        return audit(source, out, config=claim.config, progress=progress)
    if claim.kind == "check":
        return check(**groups, out=out, config=claim.config, progress=progress)
    # A governed split of files that were handed in as splits keeps their order.
    given = check(**groups, out=out.with_name("given"), config=claim.config, progress=progress)
    return audit(given, out, config=claim.config, progress=progress)
