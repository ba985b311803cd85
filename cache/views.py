"""Memoised views. Everything here is disposable: a damaged cache costs time, never a result."""

import shutil
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

import diskcache
from diskcache.core import MODE_RAW
from pydantic import TypeAdapter
from xxhash import xxh3_64_hexdigest

from splitproof.core.common.files import fingerprint
from splitproof.core.common.workspace import workspace

SIZE_LIMIT = 256 * 2**20
CACHE_ERRORS = (sqlite3.Error, OSError, ValueError, TypeError, diskcache.Timeout)
# Else sessions that meet a missing database keep deleting each other's new one.
_STORE_LOCK = threading.Lock()


class TextDisk(diskcache.Disk):
    """Keeps text in the database itself. The stock Disk unpickles whatever it finds there."""

    def store(self, value: str, read: bool, key: Any = None) -> tuple[int, int, None, str]:
        return 0, MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> str:
        if mode != MODE_RAW or not isinstance(value, str):
            raise ValueError("The cache holds something other than text.")
        return value

    def remove(self, file_path: str) -> None:
        """No entry has a file, so a row that names one must not get it deleted."""


class Store(diskcache.Cache):
    def __init__(self, folder: Path) -> None:
        try:
            super().__init__(folder, timeout=1, disk=TextDisk, size_limit=SIZE_LIMIT)
        finally:
            self.close()  # diskcache leaves its first connection open, even if that failed.


def cached[View](kind: type[View], make: Callable[[], View], *key: object) -> View:
    """The result of `make`, stored as JSON under `key`, which must name all that it depends on."""
    name, adapter = fingerprint(_code_version(), *key), _adapter(kind)  # type: ignore[arg-type]
    entry = _entry(name)
    text = entry.partition(" ")[2]
    if entry == _with_checksum(name, text):
        with suppress(ValueError):
            return adapter.validate_json(text)
    view = make()
    with suppress(*CACHE_ERRORS), _STORE_LOCK, _open() as store:
        store.set(name, _with_checksum(name, adapter.dump_json(view).decode()))
    return view


def _with_checksum(name: str, text: str) -> str:
    """Neither diskcache nor SQLite notices a changed digit."""
    return f"{xxh3_64_hexdigest((name + text).encode())} {text}"


def _entry(name: str) -> str:
    with _STORE_LOCK:
        with suppress(*CACHE_ERRORS), _open() as store:
            return store.get(name, "")
        _store_in.cache_clear()
        with suppress(*CACHE_ERRORS):
            shutil.rmtree(workspace("views"))
        return ""


def _open() -> closing[diskcache.Cache]:
    """Leaving its `with` closes only this thread's connection, and the next use opens another."""
    return closing(_store_in(workspace("views")))


@cache
def _store_in(folder: Path) -> diskcache.Cache:
    """Making one writes every setting to the database, which takes longer than any lookup."""
    return Store(folder)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@cache
def _code_version() -> float:
    """Changes with any upgrade or edit, so that no view outlives the code that made it."""
    package = Path(__file__).parents[1]
    folders = (package / name for name in ("core", "cache", "pages"))
    return max(path.stat().st_mtime for folder in folders for path in folder.rglob("*.py"))
