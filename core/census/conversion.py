"""Turns source files into typed Parquet parts, once per content."""

import zlib
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path

from splitproof.core.census.store import (
    Hashes,
    Stamp,
    Stored,
    check_unchanged,
    engine_version,
    load_note,
    save_note,
)
from splitproof.core.common.files import file_sha256, fingerprint
from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress
from splitproof.core.datasets.cells import Shape, Tally
from splitproof.core.datasets.frames import FrameReader, in_parts, part_rows
from splitproof.core.datasets.guessing import text_columns
from splitproof.core.datasets.heads import Head
from splitproof.core.datasets.lines import LineCount
from splitproof.core.datasets.reading_plan import ReadingPlan

SMALL_FILE_BYTES = 16 * 2**20
PACK_BYTES = 96 * 2**20
MANY_FILES = 24


@dataclass(frozen=True)
class Task:
    heads: tuple[Head, ...]
    shape: Shape
    folder: Path
    stamps: dict[Path, Stamp]
    digests: dict[Path, str]
    """Those that are known already."""
    is_final: bool = False
    """Until the kinds are final, a conversion with any kinds will do: only its counts matter."""


@dataclass(frozen=True)
class Converted:
    text: tuple[str, ...]
    parts: list[Stored]
    counts: list[LineCount]
    tallies: dict[str, Tally]
    digests: dict[Path, str]


@dataclass(frozen=True)
class Conversion:
    packs: list[tuple[tuple[Head, ...], Converted]]
    text: tuple[str, ...]
    tallies: dict[str, Tally]


def convert_all(plan: ReadingPlan, hashes: Hashes, folder: Path, progress: Progress) -> Conversion:
    """Reads with kinds guessed from a few rows, then again wherever all the rows disagree."""
    heads, pinned = plan.files.heads, plan.pinned
    shape = Shape(plan.files.columns, pinned, pinned, plan.profile.missing)
    shape = replace(shape, text=text_columns(heads, shape))
    packs = list(_packs(heads))

    def run(chosen: list[tuple[Head, ...]], stage: str, *, is_final: bool) -> list[Converted]:
        tasks = []
        for pack in chosen:
            stamps = {head.origin.path: hashes.stamps[head.origin.path] for head in pack}
            digests = {path: hashes.known[path] for path in stamps if path in hashes.known}
            tasks.append(Task(pack, shape, folder, stamps, digests, is_final))
        results = each(convert, tasks, stage, progress, portable=True)
        hashes.learn({path: one for result in results for path, one in result.digests.items()})
        return results

    # An archive serves several tasks, and is hashed once.
    archives = {head.origin.path for head in heads if head.origin.member} - hashes.known.keys()
    hashes.learn({path: file_sha256(path) for path in archives})
    results = run(packs, "Reading files", is_final=False)
    tallies = _sum(results, shape)
    text = tuple(name for name in shape.columns if name in pinned or tallies[name].is_text)
    shape = replace(shape, text=text)
    if wrong := [place for place, result in enumerate(results) if result.text != text]:
        again = run([packs[place] for place in wrong], "Settling column types", is_final=True)
        for place, result in zip(wrong, again, strict=True):
            results[place] = result
    return Conversion(list(zip(packs, results, strict=True)), text, _sum(results, shape))


def convert(task: Task) -> Converted:
    digests = {path: task.digests.get(path) or file_sha256(path) for path in task.stamps}
    shape = task.shape
    content = fingerprint(
        engine_version(),
        astuple(replace(shape, text=())),
        [(digests[head.origin.path], _manner(head)) for head in task.heads],
    )
    exact = task.folder / f"{fingerprint(content, shape.text)}.parts"
    latest = task.folder / f"{content}.parts"
    for path in [exact] if task.is_final else [exact, latest]:
        if cached := _load(path, task.folder, digests):
            return cached
    reader = FrameReader(task.heads, shape)
    try:
        frames = in_parts(reader, part_rows(len(shape.columns)))
        parts = [Stored.write(frame, task.folder) for frame in frames]
    finally:
        # A file that is still being written explains any other trouble with it.
        for path, before in task.stamps.items():
            check_unchanged(path, before)
    result = Converted(shape.text, parts, reader.counts, reader.tallies, {})
    for path in (exact, latest):
        save_note(path, asdict(result))
    return replace(result, digests=digests)


def _manner(head: Head) -> object:
    staged = head.source.path.name if head.source.path != head.origin.path else None
    dialect = head.dialect and repr(head.dialect)
    return head.origin.member, staged, head.columns, dialect, head.encoding, head.decimal


def _load(path: Path, folder: Path, digests: dict[Path, str]) -> Converted | None:
    note = load_note(path)
    if note is None:
        return None
    parts = [Stored(**part) for part in note["parts"]]
    if not all(part.is_whole(folder) for part in parts):
        return None
    counts = [LineCount(**count) for count in note["counts"]]
    tallies = {name: Tally(**tally) for name, tally in note["tallies"].items()}
    return Converted(tuple(note["text"]), parts, counts, tallies, digests)


def _packs(heads: list[Head]) -> Iterator[tuple[Head, ...]]:
    """Each file alone, unless there are many small ones.

    A pack ends where a file's own name and size say so. A new file then changes one pack.
    """
    is_packing = sum(head.origin.size < SMALL_FILE_BYTES for head in heads) > MANY_FILES
    pack: list[Head] = []
    size = 0
    for head in heads:
        is_alone = not is_packing or head.origin.size >= SMALL_FILE_BYTES
        if is_alone and pack:
            yield tuple(pack)
            pack, size = [], 0
        pack.append(head)
        size += head.origin.size
        is_cut = zlib.crc32(head.origin.name.encode()) % PACK_BYTES < head.origin.size
        if is_alone or is_cut or size > 2 * PACK_BYTES:
            yield tuple(pack)
            pack, size = [], 0
    if pack:
        yield tuple(pack)


def _sum(results: list[Converted], shape: Shape) -> dict[str, Tally]:
    totals = {name: Tally() for name in shape.columns}
    for result in results:
        for name, tally in result.tallies.items():
            totals[name].add(tally.numbers, tally.words, tally.values)
    return totals
