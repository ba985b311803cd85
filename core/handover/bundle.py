"""The evidence bundle: one small zip from which anyone with the source rebuilds the split."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress, silent
from splitproof.core.evidence.contracts import Contract
from splitproof.core.evidence.harness import Verification
from splitproof.core.evidence.run import Run, load_run
from splitproof.core.handover.aliases import names_in
from splitproof.core.handover.claim import CLAIM_FILE, FORMAT_VERSION, Claim, claim_of, made_public
from splitproof.core.handover.output import new_file, zipped
from splitproof.core.handover.rebuild import rebuild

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
with bundle.json. The report, with its probes and models, is only hashed.
"""


def bundle(
    run: Run | Path | str,
    out: Path | str,
    *,
    keep_addresses: bool = False,
    progress: Progress = silent,
) -> Path:
    opened = load_run(run)
    opened.require_intact(progress)
    with new_file(Path(out), opened.path) as draft:
        draft.write_bytes(bundle_bytes(opened, keep_addresses=keep_addresses))
    return Path(out)


def bundle_bytes(run: Run, *, keep_addresses: bool = False) -> bytes:
    from splitproof.core.handover.contents import document_of
    from splitproof.core.handover.html import as_html

    files = {
        "README.txt": README.encode(),
        "report.html": as_html(document_of(run, keep_addresses=keep_addresses)).encode(),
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
    claim = _claim(files, Path(bundle))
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
    rebuilt, headline = rebuild(claim, Path(source), progress)
    return Verification.of(contracts | rebuilt, claim.verdict, headline, ONLY_HASHED)


def _unpacked(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise InputError(f"{path} unpacks to over {MOST_BYTES >> 20} MB, so is no bundle.")
            return {name: archive.read(name) for name in archive.namelist()}
    except zipfile.BadZipFile, zlib.error, RuntimeError, EOFError:
        raise InputError(f"{path} is neither a run folder nor a readable bundle.") from None


def _claim(files: dict[str, bytes], path: Path) -> Claim:
    try:
        fields = json.loads(files[CLAIM_FILE])
        if fields["format_version"] <= FORMAT_VERSION:
            return Claim.model_validate(fields)
    except KeyError, ValueError, TypeError:
        raise InputError(f"{path} is no bundle: its {CLAIM_FILE} is missing or damaged.") from None
    raise InputError(f"{path} was made by a newer Splitproof: upgrade to verify it.")
