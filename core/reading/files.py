"""A table's bytes, whether they lie in a plain file, a gzip file or a zip archive."""

import errno
import gzip
import lzma
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import file_sha256, is_utf8
from splitproof.core.common.workspace import workspace
from splitproof.core.reading import limits

BAD_ZIP = (zipfile.BadZipFile, NotImplementedError, UnicodeError, OverflowError)

_DAMAGE = (*BAD_ZIP, zlib.error, lzma.LZMAError, EOFError)
_COPY_BYTES = 2**24


@dataclass(frozen=True)
class Source:
    """One table: a file, or a member of a zip archive."""

    path: Path
    inner: str
    """The path from the dataset's root."""
    above: tuple[str, ...]
    """The nearest folders above that, which may name the class or the device."""
    format: str
    """A key of `formats.FORMATS`."""
    size: int
    member: str | None = None
    group: str = ""

    @property
    def name(self) -> str:
        return f"{self.group}/{self.inner}" if self.group else self.inner

    @property
    def steps(self) -> tuple[str, ...]:
        return (*self.above, *self.inner.split("/"))


@lru_cache(maxsize=2)
def _archive(path: Path, *version: int) -> zipfile.ZipFile:
    """Opening reads the list of members, which is too slow to repeat for each of thousands."""
    return zipfile.ZipFile(path)


@contextmanager
def open_bytes(source: Source) -> Iterator[Any]:
    try:
        with ExitStack() as stack:
            stream: Any
            if source.member:
                status = source.path.stat()
                archive = _archive(source.path, status.st_ctime_ns, status.st_size)
                stream = stack.enter_context(archive.open(source.member))
            else:
                stream = stack.enter_context(source.path.open("rb"))
            if stream.peek(2)[:2] == b"\x1f\x8b":
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            yield stream
    except (*_DAMAGE, OSError) as error:
        # A seek before the start, or an error without a number, comes from the archive's bytes.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise InputError(f"{source.name} cannot be unpacked ({error}): fetch it again.") from None


def cache_folder() -> Path:
    return workspace("tables")


def keep(write: Callable[[Path], object], suffix: str, folder: Path) -> Path:
    """Writes a file and names it by its SHA-256, so that two writers cannot disagree."""
    draft = folder / f".{uuid.uuid4().hex}.partial"
    try:
        write(draft)
        digest = file_sha256(draft)
        path = folder / f"{digest}{suffix}"
        # A sound copy stays, since another process may be reading it.
        return path if path.exists() and file_sha256(path) == digest else draft.replace(path)
    except (OSError, pl.exceptions.ComputeError) as error:
        reason = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise InputError(
            f"Splitproof cannot write to its workspace, {folder.parent} ({reason}). Free some "
            "space, or set SPLITPROOF_HOME to a folder on another disk."
        ) from None
    finally:
        draft.unlink(missing_ok=True)


def as_plain_file(source: Source) -> Source:
    """The source itself, or an unpacked copy, for libraries that need a path and must seek."""
    if source.member or source.inner.lower().endswith(".gz") or not is_utf8(source.path):
        path = keep(lambda draft: _unpack(source, draft), "", cache_folder())
        return replace(source, path=path, member=None)
    return source


def _unpack(source: Source, target: Path) -> None:
    with open_bytes(source) as packed, target.open("wb") as plain:
        while block := packed.read(_COPY_BYTES):
            plain.write(block)
            limits.check_unpacked(source.name, plain.tell(), source.path.stat().st_size)


def ahead[Item](items: Iterable[Item]) -> Iterator[Item]:
    """Makes the next item while the caller works on this one, so one file keeps two cores busy."""
    source = iter(items)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, source, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, source, None)
            yield item
