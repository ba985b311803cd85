"""Folders that appear whole, with a manifest, or not at all."""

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

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import file_sha256
from splitproof.core.common.parallel import each
from splitproof.core.evidence.manifest import FORMAT_VERSION, MANIFEST, Manifest, sealed_files

DRAFT_SUFFIX = ".splitproof-draft"
SOFTWARE = ("splitproof", "polars", "numpy", "scipy", "pyarrow", "xxhash")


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
