"""Any text source as blocks of whole UTF-8 lines, whatever its packing and encoding."""

import codecs
import errno
import gzip
import io
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from splitproof.core.common.errors import InputError
from splitproof.core.datasets import limits
from splitproof.core.datasets.sources import BAD_ZIP, Source

BLOCK_BYTES = 16 * 2**20
CACHED_BYTES = 2**19
LINES_IN_A_CELL = 200
_DAMAGE = (*BAD_ZIP, zlib.error, lzma.LZMAError, EOFError)
_UNDECODED = re.compile("[\udc80-\udcff]+")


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


def text_blocks(source: Source, encoding: str | None, size: int = 0) -> Iterator[bytes]:
    """Blocks of about `size` bytes, each ending in a line feed."""
    size = size or BLOCK_BYTES
    with open_bytes(source) as stream:
        start = stream.peek(4096)[:4096]
        codec = encoding or json.detect_encoding(start)
        is_utf8 = not encoding and codec.startswith("utf-8")
        # Bytes that are UTF-8 already skip two copies.
        if not is_utf8 or b"\n" not in start:
            errors = "surrogateescape" if is_utf8 else "strict"
            stream = io.TextIOWrapper(stream, encoding=codec, errors=errors)
        unpacked, packed = 0, source.path.stat().st_size
        try:
            while block := _whole_lines(stream, size, source.name):
                unpacked += len(block)
                limits.check_unpacked(source.name, unpacked, packed)
                yield _as_utf8(block, source.name)
        except UnicodeError:
            raise InputError(
                f"{source.name} is not {codec} text: name its encoding with --encoding."
            ) from None


def matches(block: bytes, byte: int) -> Iterator[tuple[int, np.ndarray]]:
    """Where one byte occurs, as masks with their offsets, each small enough to stay in cache."""
    data = np.frombuffer(block, np.uint8)
    for start in range(0, len(data), CACHED_BYTES):
        yield start, data[start : start + CACHED_BYTES] == byte


def positions(block: bytes, byte: int) -> np.ndarray:
    return np.concatenate(
        [np.flatnonzero(hits).astype(np.int32) + start for start, hits in matches(block, byte)]
    )


def _whole_lines(stream: IO[Any], size: int, name: str) -> bytes:
    def encoded(piece: str | bytes) -> bytes:
        return piece if isinstance(piece, bytes) else piece.encode(errors="surrogateescape")

    pieces = [encoded(stream.read(size))]
    is_open = sum(np.count_nonzero(hits) for _, hits in matches(pieces[0], ord('"'))) % 2 == 1
    for _ in range(LINES_IN_A_CELL):
        line = encoded(stream.readline(limits.MAX_LINE_BYTES))
        if len(line) >= limits.MAX_LINE_BYTES:
            raise InputError(
                f"{name} has a line of more than {limits.MAX_LINE_BYTES // 2**20} MB, the limit."
            )
        pieces.append(line)
        is_open ^= line.count(b'"') % 2 == 1
        if not (is_open and line):
            break
    return b"".join(pieces)


def _as_utf8(block: bytes, name: str) -> bytes:
    if not block.isascii():
        block = block.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
        text = block.decode(errors="surrogateescape")
        block = _UNDECODED.sub(lambda run: _as_windows(run, name), text).encode()
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block if block.endswith(b"\n") else block + b"\n"


def _as_windows(run: re.Match[str], name: str) -> str:
    """Stray bytes are Western Windows text. A guess per file could make one device two."""
    raw = run[0].encode(errors="surrogateescape")
    if len(raw) > 3:
        raise InputError(
            f"{name} is neither UTF-8 nor Western Windows text: name its encoding with "
            "--encoding, such as cp1251, gbk or shift_jis."
        )
    return raw.decode("cp1252", errors="replace")
