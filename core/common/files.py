"""Hashes, and writes that either finish or leave nothing behind."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from splitproof.core.common.errors import InputError


def file_sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def fingerprint(*values: object) -> str:
    """A short, stable name for JSON-like values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def printable(name: str | Path) -> str:
    """A file's name, with any bytes that are not UTF-8 as escapes."""
    return os.fsencode(name).decode(errors="backslashreplace")


def is_utf8(path: Path) -> bool:
    """polars and pyarrow can open no other path."""
    return printable(path) == str(path)


def require_utf8(path: Path) -> None:
    if not is_utf8(path):
        raise InputError(f"The path {printable(path)} is not UTF-8: rename its folder.")


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which becomes `path` only if the block ends well."""
    draft = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
