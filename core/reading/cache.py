"""The cache of converted data. Anything in it may vanish or be damaged, and is then made again."""

import hashlib
import json
import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import atomic_file, file_sha256, fingerprint
from splitproof.core.common.parquet import write_rows
from splitproof.core.reading.files import keep

Stamp = list[int]
Writer = Callable[[pl.DataFrame, Path], object]
READING_CODE = ("reading/*.py", "datasets/*.py", "common/parquet.py")
SETTLED_NANOSECONDS = 20_000_000
ABANDONED_SECONDS = 3600
UNUSED_SECONDS = 30 * 86_400
_PART = re.compile(rb'"sha256": "([0-9a-f]{64})"')


@cache
def reader_version() -> str:
    """Changes with the code that reads, so nothing in the cache is ever stale."""
    core = Path(__file__).parents[1]
    files = sorted(file for pattern in READING_CODE for file in core.glob(pattern))
    return fingerprint([file_sha256(file) for file in files], pl.__version__)


@dataclass(frozen=True)
class CachedPart:
    """A Parquet file in the cache, named by its SHA-256."""

    sha256: str
    size: int
    modified: int
    rows: int

    @classmethod
    def write(cls, frame: pl.DataFrame, folder: Path, write: Writer = write_rows) -> Self:
        path = keep(lambda draft: write(frame, draft), ".parquet", folder)
        status = path.stat()
        return cls(path.stem, status.st_size, status.st_mtime_ns, frame.height)

    def path(self, folder: Path) -> Path:
        return folder / f"{self.sha256}.parquet"

    def is_whole(self, folder: Path) -> bool:
        try:
            status = self.path(folder).stat()
        except FileNotFoundError:
            return False
        is_untouched = (status.st_size, status.st_mtime_ns) == (self.size, self.modified)
        return is_untouched or file_sha256(self.path(folder)) == self.sha256


def save_entry(path: Path, note: Any) -> None:
    body = json.dumps(note).encode()
    with atomic_file(path) as draft:
        draft.write_bytes(hashlib.sha256(body).hexdigest().encode() + body)


def load_entry(path: Path) -> Any:
    """None if the note is absent or damaged. Its time becomes that of its last use."""
    try:
        content = path.read_bytes()
        os.utime(path)
    except FileNotFoundError:
        return None
    digest, body = content[:64], content[64:]
    return json.loads(body) if hashlib.sha256(body).hexdigest().encode() == digest else None


def stamp(path: Path) -> Stamp:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def check_unchanged(path: Path, before: Stamp) -> None:
    if not path.exists() or stamp(path) != before:
        raise InputError(f"{path} changed while it was being read: try again once it is complete.")


class Hashes:
    """The SHA-256 of source files, remembered for as long as a file is untouched."""

    def __init__(self, paths: Iterable[Path], folder: Path) -> None:
        self._folder, self._now = folder, time.time_ns()
        self.stamps = {path: stamp(path) for path in paths}
        self.known: dict[Path, str] = {}
        notes = {parent: self._load(parent) for parent in {path.parent for path in self.stamps}}
        for path, current in self.stamps.items():
            before, digest = notes[path.parent].get(path.name, (None, None))
            if before == current:
                self.known[path] = digest

    def learn(self, digests: dict[Path, str]) -> None:
        news: dict[Path, dict[str, Any]] = defaultdict(dict)
        for path, digest in digests.items():
            if path not in self.known and self._has_settled(path):
                news[path.parent][path.name] = self.stamps[path], digest
        self.known |= digests
        for parent, entries in news.items():
            save_entry(self._note(parent), self._load(parent) | entries)

    def _has_settled(self, path: Path) -> bool:
        """A file written within one tick of the disk's clock could change again unseen."""
        changed = self.stamps[path][2]
        is_coarse = changed % 10_000_000 == 0
        return self._now - changed > SETTLED_NANOSECONDS * (100 if is_coarse else 1)

    def _note(self, parent: Path) -> Path:
        return self._folder / f"{fingerprint(str(parent))}.hashes"

    def _load(self, parent: Path) -> dict[str, Any]:
        return load_entry(self._note(parent)) or {}


def sweep_tables(folder: Path) -> None:
    remove_older(folder.glob(".*.partial*"), ABANDONED_SECONDS)
    notes = {*folder.glob("*.table"), *folder.glob("*.parts")}
    if not (unused := _older(notes, UNUSED_SECONDS)):
        return
    needed = _parts_in(notes - unused)
    for note in unused:
        # A file's note stays while its parts do, so that a dataset in use can still grow cheaply.
        if parts := _parts_in([note]) - needed:
            for name in parts:
                (folder / f"{name}.parquet").unlink(missing_ok=True)
            note.unlink(missing_ok=True)


def sweep_indexes(notes: Iterable[Path]) -> None:
    for note in _older(notes, UNUSED_SECONDS):
        shutil.rmtree(note.parent, ignore_errors=True)


def remove_older(files: Iterable[Path], seconds: int) -> None:
    for file in _older(files, seconds):
        file.unlink(missing_ok=True)


def _older(paths: Iterable[Path], seconds: int) -> set[Path]:
    found = set()
    for path in paths:
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > seconds:
                found.add(path)
    return found


def _parts_in(notes: Iterable[Path]) -> set[str]:
    """By pattern, so that notes which are damaged or of another release count too."""
    names: set[str] = set()
    for note in notes:
        with suppress(FileNotFoundError):
            names.update(name.decode() for name in _PART.findall(note.read_bytes()))
    return names
