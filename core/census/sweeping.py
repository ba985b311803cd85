"""Frees the workspace of killed processes' drafts, and of data that is no longer used."""

import re
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

ABANDONED_SECONDS = 3600
UNUSED_SECONDS = 30 * 86_400
_PART = re.compile(rb'"sha256": "([0-9a-f]{64})"')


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


def sweep_censuses(notes: Iterable[Path]) -> None:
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
