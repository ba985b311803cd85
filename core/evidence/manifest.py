"""The list of a sealed folder's files, with their hashes."""

from pathlib import Path

from pydantic import ConfigDict, ValidationError

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import file_sha256
from splitproof.core.common.parallel import each
from splitproof.core.common.record import Record

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
# Results come later, each under a manifest of its own.
ADDED_LATER = ("probes", "models", "evaluations")


class Manifest(Record):
    model_config = ConfigDict(extra="ignore")

    format_version: int
    kind: str
    created: str
    software: dict[str, str]
    sources: dict[str, str]
    artifacts: dict[str, str]


def read_manifest(folder: Path) -> Manifest:
    if not folder.is_dir():
        raise InputError(f"The run folder {folder} does not exist.")
    try:
        manifest = Manifest.model_validate_json(contained(folder, MANIFEST).read_bytes())
    except FileNotFoundError:
        raise InputError(f"{folder} is not a sealed run: it has no {MANIFEST}.") from None
    except ValidationError:
        raise InputError(
            f"The {MANIFEST} in {folder} is damaged, or is not Splitproof's."
        ) from None
    if manifest.format_version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {manifest.format_version}, and this Splitproof reads up "
            f"to {FORMAT_VERSION}: upgrade Splitproof."
        )
    for name in manifest.artifacts:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise InputError(f"The manifest of {folder} names {name!r}, outside the run.")
    return manifest


def inside(folder: Path, name: str) -> Path:
    """A path in a sealed folder. A file that the manifest lists must be as it was sealed."""
    path, sha256 = contained(folder, name), read_manifest(folder).artifacts.get(name)
    if sha256 and not (path.is_file() and file_sha256(path) == sha256):
        raise InputError(f"{path} has changed since it was sealed: make it again.")
    return path


def contained(folder: Path, name: str) -> Path:
    """A path in the folder. Runs come from strangers, so a link may not lead out of it."""
    path = folder / name
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{name} in {folder} leads outside the run.")
    return path


def sealed_files(folder: Path) -> list[str]:
    """What a manifest covers: all but hidden files and what is added later."""
    paths = (p.relative_to(folder) for p in folder.rglob("*") if p.is_symlink() or not p.is_dir())
    return sorted(
        path.as_posix()
        for path in paths
        if path != Path(MANIFEST)
        and not path.name.startswith(".")
        and not (len(path.parts) > 2 and path.parts[0] in ADDED_LATER and _is_added(folder, path))
    )


def manifest_faults(folder: Path) -> list[str]:
    """Each way in which the folder differs from its manifest."""
    listed = read_manifest(folder).artifacts

    def fault(name: str) -> str:
        if not (path := contained(folder, name)).is_file():
            return f"{name} is missing"
        return "" if file_sha256(path) == listed[name] else f"{name} was changed"

    added = [f"{name} was added" for name in sealed_files(folder) if name not in listed]
    return [*filter(None, each(fault, list(listed))), *added]


def added_results(run_folder: Path) -> list[Path]:
    """The folders of the probes, benches and evaluations that are stored in a run."""
    manifests = (run_folder.glob(f"{name}/[!.]*/{MANIFEST}") for name in ADDED_LATER)
    return [manifest.parent for found in manifests for manifest in sorted(found)]


def added_faults(run_folder: Path) -> list[str]:
    return [
        f"{folder.parent.name}/{folder.name}/{fault}"
        for folder in added_results(run_folder)
        for fault in manifest_faults(folder)
    ]


def _is_added(folder: Path, path: Path) -> bool:
    return path.parts[1].startswith(".") or folder.joinpath(*path.parts[:2], MANIFEST).exists()
