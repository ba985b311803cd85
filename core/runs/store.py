"""Storing and opening results: benches, evaluations, probes and cross-dataset studies.

Each is a folder with one JSON record, any other files, and a manifest of its own.
"""

import json
import re
import uuid
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import file_sha256, fingerprint
from splitproof.core.common.record import Record
from splitproof.core.runs.display import Displayed
from splitproof.core.runs.manifest import contained, read_manifest, sealed_folder

FORMAT_VERSION = 1
Release = tuple[int, ...]


class StoredResult(Displayed, Record):
    format_version: int = FORMAT_VERSION

    @property
    def folder_name(self) -> str:
        """It follows from the content, so that a repeat is stored once."""
        return fingerprint(self.model_dump_json(indent=1))[:12]

    def migrated(self, release: Release) -> Self:
        """As today's Splitproof shows a result that this release stored."""
        return self


class NamedResult(StoredResult):
    """A result that holds timings, and so keeps the name that the rest of it gave."""

    id: str = ""
    created: str = Field(
        default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds")
    )
    path: Path = Field(default=Path(), exclude=True)
    """Where it was opened from. Never stored."""

    @property
    def folder_name(self) -> str:
        return self.id

    def named(self, timings: dict[str, Any]) -> Self:
        content = self.model_dump(mode="json", exclude={"id": True, "created": True, **timings})
        return self.model_copy(update={"id": fingerprint(content)[:12]})


def save_result[Kind: StoredResult](
    result: Kind, file: Path, write_others: Callable[[Path], object] = lambda draft: None
) -> Kind:
    """Seals the folder of `file`, unless it holds this very result already."""
    folder, name = file.parent, result.folder_name
    if folder.name == name and folder.exists() and not _holds(file, result):
        # The name is ours and its content damaged. Hidden, it is out of the way but not lost.
        folder.rename(folder.with_name(f".{name}-damaged-{uuid.uuid4().hex[:8]}"))
    if not _holds(file, result):
        try:
            with sealed_folder(folder, kind=file.stem) as draft:
                write_others(draft)
                (draft / file.name).write_text(result.model_dump_json(indent=1), encoding="utf-8")
        except InputError, OSError:
            # Another process may have stored the same result meanwhile.
            if not _holds(file, result):
                raise
    return load_result(type(result), file)


def load_result[Kind: StoredResult](kind: type[Kind], file: Path) -> Kind:
    try:
        fields = json.loads(contained(file.parent, file.name).read_bytes())
        if issubclass(kind, NamedResult):
            fields["path"] = file.parent.resolve()
        is_newer = fields["format_version"] > FORMAT_VERSION
        result = None if is_newer else kind.model_validate(fields)
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(f"{file.parent} has no readable {file.name}: make it again.") from None
    if result is None:
        raise InputError(f"{file.parent} was made by a newer Splitproof: upgrade to open it.")
    require_as_sealed(file)
    version = read_manifest(file.parent).software.get("splitproof", "")
    return result.migrated(tuple(map(int, re.findall(r"\d+", version)[:2])))


def list_results[Kind: NamedResult](kind: type[Kind], files: Iterable[Path]) -> list[Kind]:
    """Newest first. Drafts, and damaged or edited results, are passed over."""
    found = []
    for file in files:
        try:
            found += [] if file.parent.name.startswith(".") else [load_result(kind, file)]
        except InputError:
            continue
    return sorted(found, key=lambda result: result.created, reverse=True)


def is_as_sealed(file: Path) -> bool:
    """Whether the file has the hash that the manifest beside it gives."""
    try:
        sealed = read_manifest(file.parent).artifacts.get(file.name)
        return file_sha256(contained(file.parent, file.name)) == sealed
    except InputError, OSError:
        return False


def require_as_sealed(file: Path) -> Path:
    if not is_as_sealed(file):
        raise InputError(f"{file} has changed since it was sealed: make it again.")
    return file


def _holds(file: Path, result: StoredResult) -> bool:
    try:
        files = [file.parent / name for name in read_manifest(file.parent).artifacts]
        is_same = load_result(type(result), file).folder_name == result.folder_name
        return is_same and all(map(is_as_sealed, files))
    except InputError:
        return False
