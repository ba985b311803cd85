"""Sealing a bench or a cross-dataset study."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import fingerprint
from splitproof.core.evidence.folder import sealed_folder
from splitproof.core.models.results import Failure, Kind, Stored, load_stored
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
    if not _holds(file, result):
        try:
            with sealed_folder(file.parent, kind=file.stem) as draft:
                write_others(draft)
                (draft / file.name).write_text(result.model_dump_json(indent=1), encoding="utf-8")
        except (InputError, OSError):
            if not _holds(file, result):
                raise
    return load_stored(type(result), file)


def _holds(file: Path, result: Stored) -> bool:
    try:
        return load_stored(type(result), file).id == result.id
    except InputError:
        return False
