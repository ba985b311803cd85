"""Any source as a `Table`."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from splitproof.core.census.origins import note_origin
from splitproof.core.census.store import (
    Hashes,
    Stored,
    check_unchanged,
    engine_version,
    load_note,
    save_note,
)
from splitproof.core.census.sweeping import sweep_tables
from splitproof.core.census.table import Part, Table
from splitproof.core.common.errors import InputError
from splitproof.core.common.files import file_sha256, fingerprint
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.runtime import release_memory
from splitproof.core.common.text import listing
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.catalog import profile_files
from splitproof.core.datasets.options import ReadOptions
from splitproof.core.datasets.roots import confine
from splitproof.core.datasets.sources import Listing, list_groups, list_source
from splitproof.core.reading.files import cache_folder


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


def forget(table: Table) -> None:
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

    note = load_note(note_path())
    if note is None or not all(Stored(**one).is_whole(folder) for p in note["parts"] for one in p):
        note = _read(found, options, hashes, folder, progress)
        save_note(note_path(), note)
        sweep_tables(folder)
    parts = []
    for values, tags in ([Stored(**one) for one in pair] for pair in note["parts"]):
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
    return [engine_version(), options.model_dump(mode="json"), contents]


def _read(
    found: Listing, options: ReadOptions, hashes: Hashes, folder: Path, progress: Progress
) -> dict[str, Any]:
    # A table that is cached already needs none of these.
    from splitproof.core.census.assembly import assemble
    from splitproof.core.census.conversion import convert_all
    from splitproof.core.datasets.reading_plan import plan_reading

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
