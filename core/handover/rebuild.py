"""Makes a bundle's run again from the raw files, and compares the two."""

import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from splitproof.core.common.errors import listing
from splitproof.core.common.files import file_sha256
from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress
from splitproof.core.common.workspace import workspace
from splitproof.core.evidence.audit import audit
from splitproof.core.evidence.check import check
from splitproof.core.evidence.comparing import differences
from splitproof.core.evidence.contracts import Contract
from splitproof.core.evidence.run import Run
from splitproof.core.handover.claim import Claim, claim_of
from splitproof.core.splits.places import SPLITS


def rebuild(claim: Claim, source: Path, progress: Progress) -> tuple[dict[str, Contract], str]:
    """The contracts `source`, `split` and `gates`, and the headline of the verdict reached."""
    found = _by_content(source, progress)
    if absent := [file.path for file in claim.sources if file.sha256 not in found]:
        skipped = Contract(status="NOT_CHECKED", reason="The source is not the bundle's.")
        changed = Contract.of({"hashes": lambda: [f"absent or changed: {listing(absent)}"]})
        return {"source": changed, "split": skipped, "gates": skipped}, ""
    with tempfile.TemporaryDirectory(dir=workspace(), prefix="rebuild-") as scratch:
        run = _run_again(claim, source, found, Path(scratch, "run"), progress)
        fresh, headline = claim_of(run), run.judgement.headline
    surplus = Counter(f.sha256 for f in fresh.sources) - Counter(f.sha256 for f in claim.sources)
    added = [f"{f.path} is no source of this run" for f in fresh.sources if f.sha256 in surplus]
    stated, reached = [one.model_dump(include={"gates", "verdict"}) for one in (claim, fresh)]
    return {
        "source": Contract.of({"hashes": lambda: added}),
        "split": Contract.of(
            {"assignment and features": lambda: differences(claim.split, fresh.split, "split")}
        ),
        "gates": Contract.of(
            {"values and verdict": lambda: differences(stated, reached, "bundle")}
        ),
    }, headline


def _by_content(source: Path, progress: Progress) -> dict[str, list[Path]]:
    """Files go by their hashes, since the bundle may know their names only by alias."""
    walked = (Path(top, n) for top, _, names in os.walk(source, followlinks=True) for n in names)
    files = [source] if source.is_file() else sorted(filter(Path.is_file, walked))
    found: dict[str, list[Path]] = {}
    for path, sha256 in zip(files, each(file_sha256, files, "Hashing", progress), strict=True):
        found.setdefault(sha256, []).append(path)
    return found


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
