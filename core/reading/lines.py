"""Decodes a text file, and sorts its lines into rows, malformed rows and filler.

polars pads a short row with nulls and says nothing, so every line's fields are counted here.
pyarrow and DuckDB report bad rows too, and are no faster. But both count records, so their line
numbers are wrong after a cell with a line break, and pyarrow silently loses the rows that follow a
stray quote. A charset detector picks one encoding per file, where joined files can mix two.
"""

import codecs
import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np

from splitproof.core.common.errors import InputError
from splitproof.core.reading import limits
from splitproof.core.reading.base import LineCount, tidy
from splitproof.core.reading.dialect import ZEEK_GAP, Dialect, split_line
from splitproof.core.reading.files import Source, open_bytes

BLOCK_BYTES = 16 * 2**20
CACHED_BYTES = 2**19
LINES_IN_A_CELL = 200
_UNDECODED = re.compile("[\udc80-\udcff]+")


LINE_FEED, QUOTE, HASH = b'\n"#'
MALFORMED_BEFORE_GIVING_UP = 1_000
TOTALS = re.compile(rb'"?(grand )?(totals?|sum)"?[\t;,|]', re.IGNORECASE)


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


def _masks(block: bytes, byte: int) -> Iterator[tuple[int, np.ndarray]]:
    """Where one byte occurs, as masks with their offsets, each small enough to stay in cache."""
    data = np.frombuffer(block, np.uint8)
    for start in range(0, len(data), CACHED_BYTES):
        yield start, data[start : start + CACHED_BYTES] == byte


def _positions(block: bytes, byte: int) -> np.ndarray:
    return np.concatenate(
        [np.flatnonzero(hits).astype(np.int32) + start for start, hits in _masks(block, byte)]
    )


def _whole_lines(stream: IO[Any], size: int, name: str) -> bytes:
    def encoded(piece: str | bytes) -> bytes:
        return piece if isinstance(piece, bytes) else piece.encode(errors="surrogateescape")

    pieces = [encoded(stream.read(size))]
    is_open = sum(np.count_nonzero(hits) for _, hits in _masks(pieces[0], ord('"'))) % 2 == 1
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


def row_blocks(
    source: Source, dialect: Dialect, encoding: str | None, count: LineCount
) -> Iterator[tuple[bytes, int]]:
    """Blocks of well-formed rows, each with its number of rows. `count` keeps the score."""
    first_line = 0
    for block in text_blocks(source, encoding):
        if dialect.has_gaps:
            block = block.replace(ZEEK_GAP.encode(), b"\t")
        sieve = _Sieve(block, dialect, first_line, source.name)
        kept, rows = sieve.sift(count)
        first_line += len(sieve.ends)
        count.rows += rows
        if rows:
            yield kept, rows
    if count.malformed > max(count.rows, 2):
        raise _mostly_malformed(source.name, dialect, count)


def _separator_counter(block: bytes, separator: int) -> Callable[[np.ndarray], np.ndarray]:
    """A function that counts the separators before given offsets, from one bit per byte."""
    bits = np.zeros(len(block) // 64 * 8 + 8, np.uint8)
    for start, hits in _masks(block, separator):
        packed = np.packbits(hits, bitorder="little")
        bits[start // 8 : start // 8 + len(packed)] = packed
    words = bits.view("<u8")
    totals = np.cumsum(np.bitwise_count(words), dtype=np.int32)

    def before(offsets: np.ndarray) -> np.ndarray:
        word = offsets >> 6
        return totals[word] - np.bitwise_count(words[word] >> (offsets & 63).astype(np.uint8))

    return before


class _Sieve:
    """Passes ordinary lines in bulk, and looks at the others one by one."""

    def __init__(self, block: bytes, dialect: Dialect, first_line: int, name: str) -> None:
        self.block, self.dialect, self.first_line, self.name = block, dialect, first_line, name
        self.data = np.frombuffer(block, np.uint8)
        self.ends = _positions(block, LINE_FEED)
        self.separators_before = _separator_counter(block, ord(dialect.separator))
        self.starts = np.concatenate([np.zeros(1, np.int32), self.ends[:-1] + 1])

    def sift(self, count: LineCount) -> tuple[bytes, int]:
        is_filler, is_odd = self._classify()
        is_plain = ~(is_filler | is_odd)
        rewritten: dict[int, bytes] = {}
        resume, rows_so_far = 0, count.rows + int(is_plain.sum())
        for line in map(int, np.flatnonzero(is_odd & ~is_filler)):
            if line < resume:
                continue
            cells, resume = self._record(line)
            is_plain[line:resume] = False
            if self._is_filler(cells):
                continue
            if (row := self._as_row(cells, line)) is not None:
                rewritten[line] = row
                continue
            count.reject(self.first_line + line + 1)
            if count.malformed > max(MALFORMED_BEFORE_GIVING_UP, rows_so_far + len(rewritten)):
                raise _mostly_malformed(self.name, self.dialect, count)
        return self._join(is_plain, rewritten), int(is_plain.sum()) + len(rewritten)

    def _classify(self) -> tuple[np.ndarray, np.ndarray]:
        dialect, lengths = self.dialect, self.ends - self.starts
        separators = np.diff(self.separators_before(self.ends), prepend=np.int32(0))
        first_bytes = self.data[self.starts]
        is_filler = lengths == separators
        is_filler[: max(0, dialect.lines_above - self.first_line)] = True
        is_odd = lengths > limits.MAX_CELL_CHARACTERS
        if dialect.is_zeek:
            is_filler |= first_bytes == HASH
        elif b'"' in self.block:
            separators = separators - self._quoted_separators(is_odd)
        is_odd |= separators != dialect.width - 1
        is_odd |= self._may_be_header(lengths)
        for line in (stray - self.first_line for stray in dialect.strays):
            if 0 <= line < len(lengths):
                is_filler[line], is_odd[line] = False, True
        for line in np.flatnonzero(~is_filler)[-1:].tolist():
            is_odd[line] |= self._is_total(line)
        return is_filler, is_odd

    def _quoted_separators(self, is_odd: np.ndarray) -> np.ndarray:
        """Counts them per line, and marks the lines whose quotes do not simply wrap cells."""
        quotes = _positions(self.block, QUOTE)
        per_line = np.diff(np.searchsorted(quotes, self.ends), prepend=0)
        is_odd |= per_line % 2 == 1
        quotes = quotes[np.repeat(~is_odd, per_line)]
        lines = np.repeat(np.arange(len(per_line), dtype=np.int32), per_line * ~is_odd // 2)
        opening, closing = quotes[::2], quotes[1::2]
        is_edge = np.zeros(256, bool)
        is_edge[[ord(self.dialect.separator), LINE_FEED, QUOTE]] = True
        is_odd[lines[~(is_edge[self.data[opening - 1]] & is_edge[self.data[closing + 1]])]] = True
        inside = self.separators_before(closing) - self.separators_before(opening)
        return np.bincount(lines, inside, len(per_line)).astype(np.int32)

    def _may_be_header(self, lengths: np.ndarray) -> np.ndarray:
        """Lines that start as the header does, bare or in quotes, in any letter case."""
        found = np.zeros(len(lengths), bool)
        if not self.dialect.header:
            return found
        names = self.dialect.header
        for quote in ("", '"'):
            start = self.dialect.separator.join(quote + name + quote for name in names).encode()[
                :12
            ]
            lines = np.flatnonzero(lengths >= len(start))
            for offset, byte in enumerate(start):
                lines = lines[self.data[self.starts[lines] + offset] | 32 == byte | 32]
            found[lines] = True
        return found

    def _is_total(self, line: int) -> bool:
        """A spreadsheet's last line of sums, unless other rows start with that word too."""
        word = TOTALS.match(self.block, self.starts[line])
        return word is not None and (b"\n" + self.block).count(b"\n" + word[0]) == 1

    def _text(self, line: int) -> str:
        return self.block[self.starts[line] : self.ends[line] + 1].decode()

    def _record(self, line: int) -> tuple[list[str], int]:
        """The cells of the record that starts here, and the line after it."""
        text, separator, width = self._text(line), self.dialect.separator, self.dialect.width
        if self.dialect.is_zeek or '"' not in text:
            return text[:-1].split(separator), line + 1
        following = range(line, min(line + LINES_IN_A_CELL, len(self.ends)))
        reader = csv.reader(
            map(self._text, following), delimiter=separator, skipinitialspace=separator != " "
        )
        try:
            cells = next(reader)
        except csv.Error:
            # Its one complaint is a cell beyond its own limit, which is above ours.
            return [text], line + 1
        spanned = [self._text(one) for one in range(line, line + reader.line_num)]
        # A stray quote must not swallow the rows that follow it.
        whole_rows = sum(one.count(separator) >= width - 1 for one in spanned)
        is_closed = sum(one.count('"') for one in spanned) % 2 == 0
        if len(cells) == width and is_closed and whole_rows < 2:
            return cells, line + reader.line_num
        cells = split_line(text[:-1], separator)
        is_stray = len(cells) != width and text.count('"') % 2 == 1
        return text[:-1].split(separator) if is_stray else cells, line + 1

    def _is_filler(self, cells: list[str]) -> bool:
        def plain(names: list[str] | tuple[str, ...]) -> list[str]:
            return [tidy(name).casefold() for name in names if name.strip()]

        header = self.dialect.header or ()
        if not "".join(cells).strip(" \t\0\x1a\xa0"):
            return True
        return plain(cells[:1]) == plain(header[:1]) and plain(cells) == plain(header)

    def _as_row(self, cells: list[str], line: int) -> bytes | None:
        width = self.dialect.width
        if max(map(len, cells)) > limits.MAX_CELL_CHARACTERS:
            raise limits.long_cell(f"Line {self.first_line + line + 1:,} of {self.name}")
        is_stray = self.first_line + line in self.dialect.strays or self._is_total(line)
        if len(cells) != width or is_stray:
            return None
        if self.dialect.is_zeek:
            return "\t".join(cells).encode() + b"\n"
        row = io.StringIO()
        csv.writer(row, delimiter=self.dialect.separator, lineterminator="\n").writerow(cells)
        return row.getvalue().encode()

    def _join(self, is_plain: np.ndarray, rewritten: dict[int, bytes]) -> bytes:
        if is_plain.all():
            return self.block
        edges = np.flatnonzero(np.diff(is_plain, prepend=False, append=False)).tolist()
        view = memoryview(self.block)
        pieces: dict[int, bytes | memoryview] = {
            first: view[self.starts[first] : self.ends[last - 1] + 1]
            for first, last in zip(edges[::2], edges[1::2], strict=True)
        }
        pieces.update(rewritten)
        return b"".join(pieces[line] for line in sorted(pieces))


def _mostly_malformed(name: str, dialect: Dialect, count: LineCount) -> InputError:
    return InputError(
        f"Most lines of {name} do not have the {dialect.width:,} fields of its header, starting "
        f"with line {count.first_malformed[0]:,}. If its separator is not {dialect.separator!r}, "
        "name it with --separator."
    )
