"""`verify`, for anything that Splitproof seals."""

from functools import partial
from pathlib import Path

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress, silent
from splitproof.core.runs.contracts import Contract
from splitproof.core.runs.manifest import (
    MANIFEST,
    added_results,
    manifest_faults,
    read_manifest,
    write_receipt,
)
from splitproof.core.runs.records import SUMMARY, RunFiles
from splitproof.core.runs.run import Run
from splitproof.core.runs.source import source_contract
from splitproof.core.runs.verification import MODEL_ANSWERS, Verification, verify_run

NO_VERDICT = "NOT_APPLICABLE"


def verify(
    run: Run | Path | str, source: Path | str | None = None, *, progress: Progress = silent
) -> Verification:
    """Recomputes a run from its own files; with `source`, holds it against the raw files too.

    Also takes an evidence bundle, or a stored bench, evaluation, probe or cross result.
    """
    path = run.path if isinstance(run, Run) else Path(run)
    raw = None if source is None else Path(source)
    if raw and not raw.exists():
        raise InputError(f"The source {raw} does not exist.")
    if path.is_file():
        from splitproof.core.reports.bundle import verify_bundle

        return verify_bundle(path, raw, progress=progress)
    if not (path / SUMMARY).exists() and read_manifest(path).kind not in ("audit", "check"):
        if raw:
            raise InputError(f"--source applies to runs and bundles, and {path} is neither.")
        hashes = {"artifact": Contract.of({"hashes": lambda: manifest_faults(path)})}
        found, owner = Verification.of(hashes, NO_VERDICT), path.resolve().parent.parent
        if read_manifest(path).kind == "evaluation" and found.intact and (owner / SUMMARY).exists():
            contract = {"evaluation": _evaluation_contract(owner, [path])}
            return Verification.of(hashes | contract, NO_VERDICT, only_hashed=[MODEL_ANSWERS])
        return Verification.of(hashes, NO_VERDICT, only_hashed=["every file"])
    if not (path / MANIFEST).exists():
        return Verification.of(
            {"artifact": Contract.of({"hashes": lambda: [f"{MANIFEST} is missing"]})}, ""
        )

    opened = RunFiles(path.resolve())
    found = verify_run(opened, progress)
    if not found.intact:
        return found
    write_receipt(opened.path)
    if folders := [one for one in added_results(opened.path) if one.parent.name == "evaluations"]:
        found = found.with_contract("evaluation", _evaluation_contract(opened.path, folders))
    return found.with_contract("source", source_contract(opened, raw, progress)) if raw else found


def _evaluation_contract(run: Path, folders: list[Path]) -> Contract:
    # Imported here, since most runs hold no evaluation and scoring loads scipy.
    from splitproof.core.evaluation.verification import evaluation_faults

    return Contract.of({one.name: partial(evaluation_faults, Run(run), one) for one in folders})
