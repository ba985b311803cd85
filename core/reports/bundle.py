"""Evidence bundles: small zips from which anyone with the source files rebuilds a run."""

import hashlib
import json
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record
from splitproof.core.common.text import listing
from splitproof.core.common.workspace import workspace
from splitproof.core.features.measures import FeatureMeasures
from splitproof.core.features.selection import select
from splitproof.core.gates.gate import Measurements, Status
from splitproof.core.gates.verdict import Judgement, Verdict, gates_of, judge, verdict_of
from splitproof.core.reports.aliases import PrivateNames, aliased, names_in
from splitproof.core.reports.output import new_file, zipped
from splitproof.core.runs.audit import audit, check
from splitproof.core.runs.config import Config
from splitproof.core.runs.contracts import Contract, differences
from splitproof.core.runs.manifest import (
    has_same_chance,
    has_same_reader,
    may_split_otherwise,
)
from splitproof.core.runs.records import RunKind
from splitproof.core.runs.run import Run, load_run
from splitproof.core.runs.source import (
    drawn_otherwise,
    files_by_hash,
    read_otherwise,
)
from splitproof.core.runs.verification import Verification, rules_note
from splitproof.core.splits.settings import SPLITS
from splitproof.core.splits.statistics import RowCounts

FORMAT_VERSION = 1
CLAIM_FILE = "bundle.json"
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
# A bundle comes from a stranger. A real one with 100,000 source files unpacks to about 20 MB.
MOST_BYTES = 256 * 2**20
ONLY_HASHED = ["report.html, with its probes and models"]
README = """\
Splitproof evidence bundle

bundle.json  the settings, the SHA-256 of each source file, and what they must give
report.html  the run's report, as its author's copy of Splitproof wrote it

The bundle holds no traffic. To check it, get the dataset and run:

    splitproof verify THIS-FILE.zip --source DATASET

That splits the data again, and compares the assignment, the features, the gates and the verdict
with bundle.json. The report, with its evaluations, probes and models, is only hashed.
"""


class Source(Record):
    path: str
    sha256: str


class GateClaim(Record):
    status: Status
    value: float | None
    threshold: float


class SplitClaim(Record):
    """Names may be aliased, so classes and features go by their position in the dataset."""

    assignment_sha256: str
    signatures_sha256: str
    rows: RowCounts
    class_rows: tuple[RowCounts, ...]
    retained_columns: tuple[int, ...]
    benign_classes: tuple[int, ...] | None = None
    """Bundles up to 0.3.0 lack this and the next."""
    class_families: tuple[int, ...] | None = None
    """Per class, the first class of its family."""


class Claim(Record):
    format_version: int = FORMAT_VERSION
    run_id: str
    kind: RunKind
    software: dict[str, str]
    rules: int = Field(default=1, exclude_if=lambda number: number == 1)
    verdict: Verdict
    gates: dict[str, GateClaim]
    split: SplitClaim
    config: Config
    sources: tuple[Source, ...]
    files: dict[str, str] = {}
    """The SHA-256 of the bundle's other files."""


def bundle(
    run: Run | Path | str,
    out: Path | str,
    *,
    keep_addresses: bool = False,
    progress: Progress = silent,
) -> Path:
    """Writes a small zip from which anyone with the dataset rebuilds the split; returns its path.

    For example: `bundle("run", "evidence.zip")`. It holds the run's report, and no traffic row.

    Args:
        run: A run of `audit` or `check`, or its folder.
        out: The zip file to write. It must not exist yet.
        keep_addresses: Show device names and addresses, instead of their aliases.
        progress: Called with a stage's name, its steps done and its steps in all.

    Raises:
        InputError: If `out` is taken, or if `verify` would reject the run.
    """
    opened = load_run(run)
    opened.require_intact(progress)
    with new_file(Path(out), opened.path) as draft:
        draft.write_bytes(bundle_bytes(opened, keep_addresses=keep_addresses))
    return Path(out)


def bundle_bytes(run: Run, *, keep_addresses: bool = False) -> bytes:
    from splitproof.core.reports.document import as_html
    from splitproof.core.reports.report import build_document

    files = {
        "README.txt": README.encode(),
        "report.html": as_html(build_document(run, keep_addresses=keep_addresses)).encode(),
    }
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    claim = made_public(claim_of(run), names_in(run), keep_addresses=keep_addresses)
    claim = claim.model_copy(update={"files": hashes})
    return zipped([(CLAIM_FILE, claim.model_dump_json(indent=1).encode()), *files.items()])


def verify_bundle(
    bundle: Path | str, source: Path | str | None = None, *, progress: Progress = silent
) -> Verification:
    """Rebuilds the run from `source`, and holds it against what the bundle claims."""
    files = _unpacked(Path(bundle))
    claim = _read_claim(files, Path(bundle))
    if source is None:
        raise InputError(
            "A bundle holds no rows: name the dataset that it describes with --source."
        )
    if not Path(source).exists():
        raise InputError(f"The source {source} does not exist.")

    def changed_files() -> Iterator[str]:
        for name in sorted({*files, *claim.files} - {CLAIM_FILE}):
            if name not in files or hashlib.sha256(files[name]).hexdigest() != claim.files.get(
                name
            ):
                yield f"{name} was changed, added or removed"

    contracts = {"artifact": Contract.of({"hashes": changed_files})}
    rebuilt, judged = rebuild(claim, Path(source), progress)
    headline = judged.headline if judged else ""
    found = Verification.of(contracts | rebuilt, claim.verdict, headline, ONLY_HASHED)
    return found.with_answers(judged.summary, judged.disclosures) if judged else found


def gate_claims(judgement: Judgement) -> dict[str, GateClaim]:
    return {
        name: GateClaim(status=gate.status, value=gate.value, threshold=gate.threshold)
        for name, gate in judgement.gates.items()
    }


def claim_of(run: Run) -> Claim:
    names = [column.name for column in run.card.columns]
    families = [entry.family for entry in run.card.classes]
    return Claim(
        run_id=run.run_id,
        kind=run.kind,
        software=run.manifest.software,
        rules=run.rules,
        verdict=run.verdict,
        gates=gate_claims(run.summary.judgement),
        split=SplitClaim(
            assignment_sha256=run.proof.assignment_sha256,
            signatures_sha256=run.proof.signatures_sha256,
            rows=run.proof.rows,
            class_rows=tuple(entry.rows for entry in run.measurements.split.classes),
            retained_columns=tuple(sorted(map(names.index, run.measurements.retained))),
            benign_classes=tuple(n for n, entry in enumerate(run.card.classes) if entry.benign),
            class_families=tuple(map(families.index, families)),
        ),
        config=run.config,
        sources=tuple(Source(path=file.path, sha256=file.sha256) for file in run.card.sources),
    )


def made_public(claim: Claim, names: PrivateNames, *, keep_addresses: bool) -> Claim:
    public = aliased(claim, names, keep_addresses=keep_addresses)
    harmless = {"waivers": True, "read": {"oui", "profile"}}
    ours, theirs = (one.config.model_dump(exclude=harmless) for one in (claim, public))  # type: ignore[arg-type]
    if ours == theirs:
        return public
    if keep_addresses:
        return public.model_copy(update={"config": claim.config})
    raise InputError(
        "This run's settings hold a device's name, an address or a path, and without it "
        "nobody could rebuild the split: pass --keep-addresses to leave it in."
    )


def rebuild(
    claim: Claim, source: Path, progress: Progress
) -> tuple[dict[str, Contract], Judgement | None]:
    """The contracts `source`, `split` and `gates`, and the judgement reached."""
    contradictions, software = list(_contradictions(claim)), claim.software

    def stopped(source: Contract, split: Contract) -> tuple[dict[str, Contract], Judgement | None]:
        gates = Contract.not_checked("The split could not be rebuilt.")
        if contradictions:
            gates = Contract.of({"values and verdict": lambda: contradictions})
        return {"source": source, "split": split, "gates": gates}, None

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
        disclosed = run.judgement.disclosures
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
    }, judgement.model_copy(update={"disclosures": disclosed})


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


def _unpacked(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise InputError(f"{path} unpacks to over {MOST_BYTES >> 20} MB, so is no bundle.")
            return {name: archive.read(name) for name in archive.namelist()}
    except zipfile.BadZipFile, zlib.error, RuntimeError, EOFError:
        raise InputError(f"{path} is neither a run folder nor a readable bundle.") from None


def _read_claim(files: dict[str, bytes], path: Path) -> Claim:
    try:
        fields = json.loads(files[CLAIM_FILE])
        if fields["format_version"] <= FORMAT_VERSION:
            return Claim.model_validate(fields)
    except KeyError, ValueError, TypeError:
        raise InputError(f"{path} is no bundle: its {CLAIM_FILE} is missing or damaged.") from None
    raise InputError(f"{path} was made by a newer Splitproof: upgrade to verify it.")
