"""Which files a previewed dataset came from, and whether they still hold the same data.

Runs hold no local path, so the workspace remembers where each dataset was read.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from splitproof.core.census.table import Table
from splitproof.core.common.errors import InputError
from splitproof.core.common.files import atomic_file, fingerprint, is_utf8
from splitproof.core.common.record import Record
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.options import ReadOptions
from splitproof.core.datasets.sources import list_groups


class Origin(Record):
    sources: dict[str, tuple[Path, ...]]
    """Under `data`; or under `train`, `validation` and `test` for someone else's split."""
    options: ReadOptions
    stamps: dict[Path, tuple[int, ...]]
    """The size and times of each data file when it was read."""

    @property
    def paths(self) -> list[Path]:
        return [path for paths in self.sources.values() for path in paths]

    @property
    def is_unchanged(self) -> bool:
        with suppress(OSError):
            return all(_stamp(path) == stamp for path, stamp in self.stamps.items())
        return False


def note_origin(key: str, sources: Mapping[str, Any], options: ReadOptions) -> None:
    """`key` is the table's. Frames have no origin, nor have paths that JSON cannot hold."""
    paths = {}
    for name, source in sources.items():
        many = source if isinstance(source, list | tuple) else [source]
        if not all(isinstance(one, str | Path) for one in many):
            return
        paths[name] = tuple(Path(one).expanduser().absolute() for one in many)
    files = {source.path for source in list_groups(paths).sources}
    origin = Origin(sources=paths, options=options, stamps={path: _stamp(path) for path in files})
    if all(map(is_utf8, [*origin.paths, *files])):
        # Copies of a dataset share its key, so each place has a note of its own.
        place = fingerprint([str(path) for path in origin.paths])
        with atomic_file(workspace("origins") / f"{fingerprint(key)}-{place}.json") as draft:
            draft.write_bytes(origin.model_dump_json().encode())


def origin_of(key: str) -> Origin | None:
    """Where this table was last read, of the places whose files have not changed since."""
    notes = workspace("origins").glob(f"{fingerprint(key)}-*.json")
    for note in sorted(notes, key=lambda path: -path.stat().st_mtime_ns):
        with suppress(OSError, ValueError):
            if (origin := Origin.model_validate_json(note.read_bytes())).is_unchanged:
                return origin
    return None


def data_fingerprint(table: Table) -> str:
    """Names the rows, and the roles and classes that they were given."""
    card = table.card
    return fingerprint(
        [(source.path, source.sha256) for source in card.sources],
        [(part.sha256, part.tags_sha256) for part in table.parts],
        [(column.name, column.kind, column.role) for column in card.columns],
        [entry.model_dump() for entry in card.classes],
        table.vendors,
    )


def require_expected(table: Table, expected: str | None) -> None:
    if expected not in (None, data_fingerprint(table)):
        raise InputError(
            f"{table.card.name} has changed since it was previewed, so nothing was sealed. Open "
            "it again to preview it as it is now."
        )


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
