"""What a bundle claims about a run, format version 1. It names no device and holds no row."""

from pydantic import Field

from splitproof.core.common.errors import InputError
from splitproof.core.common.record import Record
from splitproof.core.evidence.records import RunKind
from splitproof.core.evidence.run import Run
from splitproof.core.gates.gate import Status
from splitproof.core.gates.verdict import Judgement, Verdict
from splitproof.core.handover.aliases import PrivateNames, aliased
from splitproof.core.planning.config import Config
from splitproof.core.splits.facts import RowCounts

FORMAT_VERSION = 1
CLAIM_FILE = "bundle.json"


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
