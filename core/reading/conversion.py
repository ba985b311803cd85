"""Turns source files into typed Parquet parts, once per content."""

import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, astuple, dataclass, replace
from functools import partial
from pathlib import Path

from splitproof.core.common.files import file_sha256, fingerprint
from splitproof.core.common.parallel import each, thread_count
from splitproof.core.common.progress import Progress
from splitproof.core.reading.base import Head, LineCount
from splitproof.core.reading.cache import (
    CachedPart,
    Hashes,
    Stamp,
    check_unchanged,
    load_entry,
    reader_version,
    save_entry,
)
from splitproof.core.reading.files import ahead
from splitproof.core.reading.frames import (
    CellCounts,
    FrameReader,
    Schema,
    guess_text_columns,
    in_parts,
    part_rows,
)

SMALL_FILE_BYTES = 16 * 2**20
PACK_BYTES = 96 * 2**20
MANY_FILES = 24


@dataclass(frozen=True)
class Task:
    heads: tuple[Head, ...]
    shape: Schema
    folder: Path
    stamps: dict[Path, Stamp]
    digests: dict[Path, str]
    """Those that are known already."""
    has_spare_cores: bool
    is_final: bool
    """Until the kinds are final, a conversion with any kinds will do: only its counts matter."""


@dataclass(frozen=True)
class Converted:
    text: tuple[str, ...]
    parts: list[CachedPart]
    counts: list[LineCount]
    tallies: dict[str, CellCounts]
    digests: dict[Path, str]


@dataclass(frozen=True)
class Conversion:
    packs: list[tuple[tuple[Head, ...], Converted]]
    text: tuple[str, ...]
    tallies: dict[str, CellCounts]


def convert_all(
    heads: list[Head], shape: Schema, hashes: Hashes, folder: Path, progress: Progress
) -> Conversion:
    """Reads with kinds guessed from a few rows, then again wherever all the rows disagree."""
    shape = replace(shape, text=guess_text_columns(heads, shape))
    packs = list(_packs(heads))

    def run(chosen: list[tuple[Head, ...]], stage: str, *, is_final: bool) -> list[Converted]:
        tasks = []
        sizes = [sum(head.origin.size for head in pack) for pack in chosen]
        fair_share = sum(sizes) / (thread_count() + 1)
        for pack, size in zip(chosen, sizes, strict=True):
            stamps = {head.origin.path: hashes.stamps[head.origin.path] for head in pack}
            digests = {path: hashes.known[path] for path in stamps if path in hashes.known}
            tasks.append(Task(pack, shape, folder, stamps, digests, size > fair_share, is_final))
        results = each(convert, tasks, stage, progress, portable=True)
        hashes.learn({path: one for result in results for path, one in result.digests.items()})
        return results

    # An archive serves several tasks, and is hashed once.
    archives = {head.origin.path for head in heads if head.origin.member} - hashes.known.keys()
    hashes.learn({path: file_sha256(path) for path in archives})
    results = run(packs, "Reading files", is_final=False)
    tallies = _sum(results, shape)
    text = tuple(name for name in shape.columns if name in shape.pinned or tallies[name].is_text)
    shape = replace(shape, text=text)
    if wrong := [place for place, result in enumerate(results) if result.text != text]:
        again = run([packs[place] for place in wrong], "Settling column types", is_final=True)
        for place, result in zip(wrong, again, strict=True):
            results[place] = result
    return Conversion(list(zip(packs, results, strict=True)), text, _sum(results, shape))


def convert(task: Task) -> Converted:
    def hash_all() -> dict[Path, str]:
        return {path: task.digests.get(path) or file_sha256(path) for path in task.stamps}

    # Files of sizes never seen cannot be in the cache, so reading need not wait for their hash.
    seen = task.folder / f"{fingerprint([stamp[0] for stamp in task.stamps.values()])}.seen"
    with ThreadPoolExecutor(1) as pool:
        hashing = pool.submit(hash_all)
        if seen.exists():
            for path in _notes(task, hashing.result())[: 1 if task.is_final else 2]:
                if cached := _load(path, task.folder, hashing.result()):
                    return cached
        reader = FrameReader(task.heads, task.shape)
        try:
            frames = in_parts(reader, part_rows(len(task.shape.columns)))
            frames = ahead(frames) if task.has_spare_cores else frames
            parts = list(map(partial(CachedPart.write, folder=task.folder), frames))
            digests = hashing.result()
        finally:
            # A file that is still being written explains any other trouble with it.
            for path, before in task.stamps.items():
                check_unchanged(path, before)
    result = Converted(task.shape.text, parts, reader.counts, reader.tallies, {})
    seen.touch()
    for path in _notes(task, digests):
        save_entry(path, asdict(result))
    return replace(result, digests=digests)


def _notes(task: Task, digests: dict[Path, str]) -> list[Path]:
    """Where the conversion with the task's kinds is noted, and the latest with any kinds."""
    content = fingerprint(
        reader_version(),
        astuple(replace(task.shape, text=())),
        [(digests[head.origin.path], _cache_key(head)) for head in task.heads],
    )
    names = fingerprint(content, task.shape.text), content
    return [task.folder / f"{name}.parts" for name in names]


def _cache_key(head: Head) -> object:
    staged = head.source.path.name if head.source.path != head.origin.path else None
    dialect = head.dialect and repr(head.dialect)
    return head.origin.member, staged, head.columns, dialect, head.encoding, head.decimal


def _load(path: Path, folder: Path, digests: dict[Path, str]) -> Converted | None:
    note = load_entry(path)
    if note is None:
        return None
    parts = [CachedPart(**part) for part in note["parts"]]
    if not all(part.is_whole(folder) for part in parts):
        return None
    counts = [LineCount(**count) for count in note["counts"]]
    tallies = {name: CellCounts(**tally) for name, tally in note["tallies"].items()}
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


def _sum(results: list[Converted], shape: Schema) -> dict[str, CellCounts]:
    totals = {name: CellCounts() for name in shape.columns}
    for result in results:
        for name, tally in result.tallies.items():
            totals[name].add(tally.numbers, tally.words, tally.values)
    return totals
