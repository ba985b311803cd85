"""The workspace's memory of the runs that it has sealed or verified, by their manifests' hashes."""

from contextlib import suppress
from pathlib import Path

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import file_sha256, fingerprint
from splitproof.core.common.workspace import workspace
from splitproof.core.evidence.manifest import MANIFEST, contained, sealed_files


def file_stamps(run_folder: Path) -> str:
    """Changes when a file of the run is written, added or removed."""
    found = {name: contained(run_folder, name).stat() for name in sealed_files(run_folder)}
    return fingerprint({n: [s.st_size, s.st_mtime_ns, s.st_ctime_ns] for n, s in found.items()})


def read_receipt(run_folder: Path) -> str | None:
    """The stamps that the files had when they were last hashed. None for an unknown run."""
    with suppress(InputError, OSError):
        return _receipt(run_folder).read_text(encoding="utf-8")
    return None


def write_receipt(run_folder: Path, stamps: str = "") -> None:
    # Without a workspace a run can still be read: it is verified each time.
    with suppress(InputError, OSError):
        _receipt(run_folder).write_text(stamps, encoding="utf-8")


def _receipt(run_folder: Path) -> Path:
    return workspace("verified") / file_sha256(contained(run_folder, MANIFEST))
