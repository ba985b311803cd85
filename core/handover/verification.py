"""`verify`, for anything that Splitproof seals."""

from pathlib import Path

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress, silent
from splitproof.core.evidence.contracts import Contract
from splitproof.core.evidence.files import RunFiles
from splitproof.core.evidence.harness import Verification, verify_run
from splitproof.core.evidence.manifest import MANIFEST, manifest_faults, read_manifest
from splitproof.core.evidence.receipts import write_receipt
from splitproof.core.evidence.records import SUMMARY
from splitproof.core.evidence.run import Run
from splitproof.core.evidence.source import source_contract

NO_VERDICT = "NOT_APPLICABLE"


def verify(
    run: Run | Path | str, source: Path | str | None = None, *, progress: Progress = silent
) -> Verification:
    """Recomputes a run from its own files; with `source`, holds it against the raw files too.

    Also takes an evidence bundle, or a stored bench, probe or cross result.
    """
    path = run.path if isinstance(run, Run) else Path(run)
    raw = None if source is None else Path(source)
    if raw and not raw.exists():
        raise InputError(f"The source {raw} does not exist.")
    if path.is_file():
        from splitproof.core.handover.bundle import verify_bundle

        return verify_bundle(path, raw, progress=progress)
    if not (path / SUMMARY).exists() and read_manifest(path).kind not in ("audit", "check"):
        if raw:
            raise InputError(f"--source applies to runs and bundles, and {path} is neither.")
        return Verification.of(
            {"artifact": Contract.of({"hashes": lambda: manifest_faults(path)})},
            NO_VERDICT,
            only_hashed=["every file"],
        )
    if not (path / MANIFEST).exists():
        return Verification.of(
            {"artifact": Contract.of({"hashes": lambda: [f"{MANIFEST} is missing"]})}, ""
        )

    opened = RunFiles(path.resolve())
    found = verify_run(opened, progress)
    if not found.intact:
        return found
    write_receipt(opened.path)
    return found.with_contract("source", source_contract(opened, raw, progress)) if raw else found
