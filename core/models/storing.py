"""Sealing a bench or a cross-dataset study."""

import uuid
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import fingerprint
from splitproof.core.evidence.folder import sealed_folder
from splitproof.core.evidence.manifest import read_manifest
from splitproof.core.models.results import Failure, Kind, Stored, is_as_sealed, load_stored
from splitproof.core.models.zoo import title


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def require_some(results: int, failures: Sequence[Failure]) -> None:
    if not results:
        raise InputError(f"{title(failures[0].model)} could not train. {failures[0].message}")


def with_id(result: Kind, timings: dict[str, Any]) -> Kind:
    """Names a result after its content apart from `timings`, so that a repeat is stored once."""
    content = result.model_dump(mode="json", exclude={"id": True, "created": True, **timings})
    return result.model_copy(update={"id": fingerprint(content)[:12]})


def store(result: Kind, file: Path, write_others: Callable[[Path], object]) -> Kind:
    """Seals the folder of `file`, unless it holds this very result already."""
    folder = file.parent
    if folder.name == result.id and folder.exists() and not _holds(file, result):
        # The name is ours and its content damaged. Hidden, it is out of the way but not lost.
        folder.rename(folder.with_name(f".{result.id}-damaged-{uuid.uuid4().hex[:8]}"))
    if not _holds(file, result):
        try:
            with sealed_folder(folder, kind=file.stem) as draft:
                write_others(draft)
                (draft / file.name).write_text(result.model_dump_json(indent=1), encoding="utf-8")
        except InputError, OSError:
            if not _holds(file, result):
                raise
    return load_stored(type(result), file)


def _holds(file: Path, result: Stored) -> bool:
    try:
        files = [file.parent / name for name in read_manifest(file.parent).artifacts]
        return load_stored(type(result), file).id == result.id and all(map(is_as_sealed, files))
    except InputError:
        return False
