"""Sorts a text file's lines into rows, malformed rows and filler, before anything parses them.

polars pads a short row with nulls and says nothing, so every line's fields are counted here.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from splitproof.core.common.errors import InputError
from splitproof.core.datasets import limits
from splitproof.core.datasets.dialect import ZEEK_GAP, Dialect, split_line
from splitproof.core.datasets.names import tidy
from splitproof.core.datasets.sources import Source
from splitproof.core.datasets.streams import LINES_IN_A_CELL, matches, positions, text_blocks

LINE_FEED, QUOTE, HASH = b'\n"#'
LINES_REPORTED = 100
MALFORMED_BEFORE_GIVING_UP = 1_000
TOTALS = re.compile(rb'"?(grand )?(totals?|sum)"?[\t;,|]', re.IGNORECASE)


@dataclass
class LineCount:
    rows: int = 0
    malformed: int = 0
    first_malformed: list[int] = field(default_factory=list)

    def reject(self, line: int) -> None:
        self.malformed += 1
        if len(self.first_malformed) < LINES_REPORTED:
            self.first_malformed.append(line)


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
    for start, hits in matches(block, separator):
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
        self.ends = positions(block, LINE_FEED)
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
        for line in np.flatnonzero(~is_filler)[-1:]:
            is_odd[line] |= self._is_total(line)
        return is_filler, is_odd

    def _quoted_separators(self, is_odd: np.ndarray) -> np.ndarray:
        """Counts them per line, and marks the lines whose quotes do not simply wrap cells."""
        quotes = positions(self.block, QUOTE)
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
