"""Loads any source as a `Table`.

Runs hold no local path, so the workspace remembers where each dataset was read.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import atomic_file, file_sha256, fingerprint, is_utf8
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record
from splitproof.core.common.runtime import release_memory
from splitproof.core.common.text import listing
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.card import DatasetCard, Part, Table
from splitproof.core.datasets.profile import ReadOptions, profile_files
from splitproof.core.reading.cache import (
    CachedPart,
    Hashes,
    check_unchanged,
    load_entry,
    reader_version,
    save_entry,
    sweep_tables,
)
from splitproof.core.reading.files import cache_folder
from splitproof.core.reading.roots import confine
from splitproof.core.reading.sources import Listing, list_groups, list_source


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


def load_table(
    source: Any, options: ReadOptions | None = None, progress: Progress = silent
) -> Table:
    """Reads a file, a folder, a list of files, or a polars or pandas frame."""
    options = options or ReadOptions()
    table = _labelled(read_listing(list_source(source), options, progress))
    note_origin(table.key, {"data": source}, options)
    return table


def load_tables(
    sources: Mapping[str, Any], options: ReadOptions | None = None, progress: Progress = silent
) -> Table:
    """Reads several sources with one set of roles. Each key leads its rows' `source_file`."""
    options = options or ReadOptions()
    given = {name: source for name, source in sources.items() if source is not None}
    table = _labelled(read_listing(list_groups(given), options, progress))
    note_origin(table.key, given, options)
    return table


def evict_damaged(table: Table) -> None:
    """Drops the table's damaged files from the cache, so that the next load makes them again."""
    for path in {path for part in table.parts for path in (part.values, part.tags)}:
        if path.exists() and file_sha256(path) != path.stem:
            path.unlink(missing_ok=True)


def read_listing(found: Listing, options: ReadOptions, progress: Progress) -> Table:
    """The table, whether or not it has a label."""
    folder = cache_folder()
    hashes = Hashes({source.path for source in found.sources}, folder)
    settings = _settings(options)
    asked = [found.name, found.synthetic, dict(found.skipped), settings]

    def note_path() -> Path:
        # Skipped files are never hashed, so their stamps stand in.
        files = [
            (source.name, source.above, hashes.known.get(source.path, hashes.stamps[source.path]))
            for source in found.sources
        ]
        return folder / f"{fingerprint(asked, files)}.table"

    note = load_entry(note_path())
    if note is None or not all(
        CachedPart(**one).is_whole(folder) for p in note["parts"] for one in p
    ):
        note = _read(found, options, hashes, folder, progress)
        save_entry(note_path(), note)
        sweep_tables(folder)
    parts = []
    for values, tags in ([CachedPart(**one) for one in pair] for pair in note["parts"]):
        files = values.path(folder), values.sha256, tags.path(folder), tags.sha256
        parts.append(Part(*files, values.rows))
    card = DatasetCard.model_validate(note["card"])
    return Table(card, tuple(parts), note["vendors"])


def _settings(options: ReadOptions) -> list[object]:
    files = profile_files(options)
    if options.oui:
        files.append(confine(Path(options.oui).expanduser()))
        if not files[-1].is_file():
            raise InputError(f"There is no vendor list at {options.oui}.")
    contents = [(path.name, file_sha256(path)) for path in files]
    return [reader_version(), options.model_dump(mode="json"), contents]


def _read(
    found: Listing, options: ReadOptions, hashes: Hashes, folder: Path, progress: Progress
) -> dict[str, Any]:
    # A table that is cached already needs none of these.
    from splitproof.core.datasets.assembly import assemble
    from splitproof.core.datasets.reading_plan import plan_reading
    from splitproof.core.reading.conversion import convert_all

    found = replace(found, skipped=dict(found.skipped))
    plan = plan_reading(found, options, progress)
    conversion = convert_all(plan.files.heads, plan.shape, hashes, folder, progress)
    release_memory()
    dataset = assemble(found, plan, conversion, options, folder, progress)
    for path in {head.origin.path for head in plan.files.heads}:
        check_unchanged(path, hashes.stamps[path])
    card = dataset.card.model_dump(mode="json")
    return {
        "card": card,
        "parts": [[asdict(values), asdict(tags)] for values, tags in dataset.parts],
        "vendors": dataset.vendors,
    }


def label_problem(card: DatasetCard) -> str | None:
    """Why the dataset cannot be audited for want of labels, if that is so."""
    if card.label is None:
        return (
            f"No column of {card.name} looks like a label: name it with --label, or use "
            "`--label @file` or `--label @folder`. The columns are "
            f"{listing((column.name for column in card.columns), 12)}."
        )
    if any(entry.resolved for entry in card.classes):
        return None
    place = "path" if card.label.startswith("@") else f"column {card.label!r}"
    known = f" that the {card.profile} profile knows" if card.profile else ""
    return (
        f"No row of {card.name} has a class{known} in its {place} "
        f"(found: {listing(entry.name for entry in card.classes)}). Name the label with --label, "
        "or take labels as they are with `--profile none`."
    )


def _labelled(table: Table) -> Table:
    if problem := label_problem(table.card):
        raise InputError(problem)
    return table
