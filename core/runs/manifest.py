"""Sealed folders: their manifests, atomic writing, and receipts of verification."""

import os
import platform
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from pydantic import ConfigDict, ValidationError

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import file_sha256, fingerprint
from splitproof.core.common.parallel import each
from splitproof.core.common.record import Record
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.card import Table
from splitproof.core.datasets.profile import ReadOptions, profile_files
from splitproof.core.measures.information import sample_chances
from splitproof.core.reading.cache import reader_version

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
# Results come later, each under a manifest of its own.
ADDED_LATER = ("probes", "models", "evaluations")
DRAFT_SUFFIX = ".splitproof-draft"
SOFTWARE = ("splitproof", "polars", "numpy", "scipy", "pyarrow", "xxhash")
# Keys in the manifest's `software`. Runs up to 0.3.0 have neither.
READER, DRAWS = "reader", "draws"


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


def checked_path(folder: Path, name: str) -> Path:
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


def require_free(destination: Path) -> None:
    if destination.is_file() or (destination.is_dir() and any(destination.iterdir())):
        raise InputError(
            f"{destination} already has content, and is never overwritten: choose a new folder."
        )


@contextmanager
def sealed_folder(
    destination: Path,
    kind: str,
    sources: Mapping[str, str] | None = None,
    hashed: Mapping[str, str] | None = None,
    software: Mapping[str, str] | None = None,
) -> Iterator[Path]:
    """Yields a hidden draft. If the block ends well, it gets a manifest and the final name.

    `hashed` holds the SHA-256 of files that the caller hashes while writing them, and
    `software` what the manifest should state beside the libraries' versions.
    """
    destination = destination.resolve()
    require_free(destination)
    destination.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_drafts(destination.parent)
    draft = destination.with_name(f".{uuid.uuid4().hex}{DRAFT_SUFFIX}")
    # The lock lies beside the draft and outlasts it, so nobody takes a live draft for abandoned.
    lock = _lock_of(draft)
    try:
        with FileLock(lock):
            draft.mkdir()
            yield draft
            _write_manifest(draft, kind, sources or {}, hashed or {}, software or {})
            require_free(destination)
            draft.rename(destination)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        lock.unlink(missing_ok=True)


def _lock_of(draft: Path) -> Path:
    return draft.with_name(f"{draft.name}.lock")


def _remove_abandoned_drafts(parent: Path) -> None:
    for draft in parent.glob(f".*{DRAFT_SUFFIX}"):
        with suppress(OSError), FileLock(_lock_of(draft), timeout=0):
            shutil.rmtree(draft)
            _lock_of(draft).unlink()


def _write_manifest(
    draft: Path,
    kind: str,
    sources: Mapping[str, str],
    hashed: Mapping[str, str],
    software: Mapping[str, str],
) -> None:
    def finish(name: str) -> str:
        _flush(draft / name)
        return hashed.get(name) or file_sha256(draft / name)

    names = sealed_files(draft)
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        kind=kind,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        software={
            "python": platform.python_version(),
            **{n: version(n) for n in SOFTWARE},
            **software,
        },
        sources=dict(sources),
        artifacts=dict(zip(names, each(finish, names), strict=True)),
    )
    (draft / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
    _flush(draft / MANIFEST)


def _flush(path: Path) -> None:
    """After a power cut, the folder's new name must not be on disk before its content."""
    with path.open("r+b") as stream:
        os.fsync(stream.fileno())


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


def software_marks(table: Table) -> dict[str, str]:
    """Data that comes from another run was read by that run's reader."""
    origin = table.parts[0].values.parents[1]
    is_from_run = (origin / MANIFEST).is_file()
    reader = read_manifest(origin).software.get(READER) if is_from_run else _reader()
    return {DRAWS: _draws()} | ({READER: reader} if reader else {})


def has_same_reader(software: Mapping[str, str]) -> bool:
    """If not, the same bytes may honestly give other rows or labels."""
    return software.get(READER) == _reader()


def has_same_chance(software: Mapping[str, str]) -> bool:
    """Whether chance levels that are drawn here must equal the stored ones."""
    return software.get(DRAWS) == _draws()


def may_split_otherwise(software: Mapping[str, str], split: str | None) -> bool:
    """Up to 0.3.0, these splits were drawn from a stream that differs between some numpys."""
    return DRAWS not in software and split in ("device", "file", "random")


def _draws() -> str:
    return fingerprint(sample_chances())[:8]


def _reader() -> str:
    profiles = [file_sha256(path) for path in profile_files(ReadOptions())]
    return fingerprint(reader_version(), profiles)[:8]
