"""Where each dataset was read from. Runs hold no local path, so the workspace remembers it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from splitproof.core.common.files import atomic_file, fingerprint, is_utf8
from splitproof.core.common.record import Record
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.options import ReadOptions


class Origin(Record):
    sources: dict[str, tuple[Path, ...]]
    """Under `data`; or under `train`, `validation` and `test` for someone else's split."""
    options: ReadOptions

    @property
    def paths(self) -> list[Path]:
        return [path for paths in self.sources.values() for path in paths]


def note_origin(key: str, sources: Mapping[str, Any], options: ReadOptions) -> None:
    """`key` is the table's. Frames have no origin, nor have paths that JSON cannot hold."""
    paths = {}
    for name, source in sources.items():
        many = source if isinstance(source, list | tuple) else [source]
        if not all(isinstance(one, str | Path) for one in many):
            return
        paths[name] = tuple(Path(one).expanduser().absolute() for one in many)
    origin = Origin(sources=paths, options=options)
    if all(map(is_utf8, origin.paths)):
        with atomic_file(_note(key)) as draft:
            draft.write_bytes(origin.model_dump_json().encode())


def origin_of(key: str) -> Origin | None:
    with suppress(OSError, ValueError):
        return Origin.model_validate_json(_note(key).read_bytes())
    return None


def _note(key: str) -> Path:
    return workspace("origins") / f"{fingerprint(key)}.json"
