"""Delimited text: CSV and its kin, and the logs of Zeek."""

import re
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from typing import ClassVar

import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.reading.base import (
    SAMPLE_ROWS,
    Head,
    LineCount,
    Options,
    column_names,
    name_of,
)
from splitproof.core.reading.dialect import ZEEK_GAP, Dialect, sniff, split_line
from splitproof.core.reading.files import Source, ahead
from splitproof.core.reading.lines import BLOCK_BYTES, row_blocks, text_blocks
from splitproof.core.reading.numbers import (
    CLEAR_POINT,
    PADDING,
    UNCLEAR_POINT,
    AmbiguousNumberError,
    Decimal,
    decimal_mark,
    looks_numeric,
)

HEAD_BYTES = 2**15
FEW_LINES = 12
CELLS_WEIGHED = 1_000
_COMMA_IN_NUMBER = re.compile(r",(?<=\d,)\d")
_QUOTED_COMMA = re.compile(r'"(?<![^,\s]")[ +-]*\d[\d. ]*,\d[\d,. eE+-]*"')

SAMPLE_BYTES = 2**16


class Text:
    suffixes: ClassVar[tuple[str, ...]] = (
        *(".csv", ".tsv", ".tab", ".txt", ".log", ".labeled", ".dat", ".data"),
    )

    def __init__(self) -> None:
        # Files that start with the same header line share the work of understanding it.
        self._known: dict[str, tuple[Dialect, tuple[str, ...]]] = {}
        self._as_text: set[str] = set()

    def head(self, source: Source, options: Options) -> Head | str:
        return self._head(source, options.encoding, options.separator, options.decimal)

    def _head(
        self, source: Source, encoding: str | None, separator: str | None, decimal: Decimal | None
    ) -> Head | str:
        with source.path.open("rb") as stream:
            start = stream.read(512)
        if start.startswith(b"version https://git-lfs"):
            raise InputError(f"{source.name} is a Git LFS pointer: fetch it with `git lfs pull`.")
        if b"\0\0\0\0" in start and not source.member and start[:2] != b"\x1f\x8b":
            return "not text"
        lines = _first_lines(source, encoding)
        if not any(line.strip() for line in lines):
            return "empty"
        known = self._known.get(lines[0])
        if known and _starts_plainly(lines, known[0]):
            dialect, columns = known
        elif found := sniff(lines, separator, source.name):
            dialect, columns = found, column_names(found.header or [""] * found.width)
            if (
                found.header
                and found.lines_above == 1
                and not found.strays
                and len(lines) > FEW_LINES
            ):
                self._known[lines[0]] = dialect, columns
        else:
            return "not a table with commas, semicolons or tabs (name another with --separator)"
        body = [
            line for line in lines[dialect.lines_above :] if line.strip(f" {dialect.separator}")
        ]
        decimal = decimal or _decimal(body, dialect)
        first = tuple(split_line(body[0], dialect.separator)) if body else ()
        return Head(source, source, columns, dialect, encoding, decimal, first, not body)

    def sample(self, head: Head, skip: Container[str]) -> Mapping[str, Sequence[str]]:
        dialect = head.dialect
        assert dialect
        block = next(text_blocks(head.source, head.encoding, SAMPLE_BYTES), b"").decode()
        lines = (block.replace(ZEEK_GAP, "\t") if dialect.has_gaps else block).split("\n")
        header = lines[dialect.lines_above - 1]
        lines = [one for one in lines[dialect.lines_above :] if one != header and one[:1] != "#"]
        rows = [split_line(line, dialect.separator) for line in lines[:SAMPLE_ROWS]]
        whole = [row for row in rows if len(row) == len(head.columns)]
        return dict(zip(head.columns, zip(*whole, strict=True), strict=False))

    def frames(
        self, files: Sequence[tuple[Head, LineCount]], text: Collection[str], rows: int
    ) -> Iterator[pl.DataFrame]:
        head, name = files[0][0], name_of(files)
        assert head.dialect
        self._as_text.update(text)
        for block in ahead(_blocks(files, text)):
            yield self._parse(*block, head, head.dialect, name)

    def _parse(
        self, block: bytes, rows: int, head: Head, dialect: Dialect, name: str
    ) -> pl.DataFrame:
        # polars would unpack a block that starts as zlib does, such as with `x^`.
        lead = b"\n" if block.startswith(b"x") else b""

        def read(text: Container[str]) -> pl.DataFrame:
            return pl.read_csv(
                lead + block,
                skip_lines=len(lead),
                has_header=False,
                separator=dialect.separator,
                quote_char=None if dialect.is_zeek or b'"' not in block else '"',
                schema={one: pl.String if one in text else pl.Float64 for one in head.columns},
            )

        try:
            try:
                frame = read(self._as_text if head.decimal in (".", "unknown") else head.columns)
            except pl.exceptions.ComputeError:
                frame = read(head.columns)
                # Only the columns that needed it are parsed as text from here on.
                tried = frame.cast(pl.Float64, strict=False)
                self._as_text |= {
                    c.name for c in frame if tried[c.name].null_count() > c.null_count()
                }
                frame = pl.DataFrame(
                    [c if c.name in self._as_text else tried[c.name] for c in frame]
                )
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"{name} cannot be parsed: {str(error).splitlines()[0]}.") from None
        if frame.height != rows:
            raise InputError(
                f"The quotes in {name} do not pair up, so its rows cannot be told apart."
            )
        return frame


def _starts_plainly(lines: list[str], dialect: Dialect) -> bool:
    cells = split_line(lines[1], dialect.separator) if len(lines) > 1 else []
    return len(cells) == dialect.width and any(map(looks_numeric, cells))


def _first_lines(source: Source, encoding: str | None) -> list[str]:
    lines: list[str] = []
    blocks = text_blocks(source, encoding, HEAD_BYTES)
    for block in blocks:
        lines += block.decode().split("\n")[:-1]
        if len(lines) > FEW_LINES:
            break
    return lines


def _decimal(body: list[str], dialect: Dialect) -> Decimal:
    if dialect.is_zeek:
        return "."
    hint = _QUOTED_COMMA if dialect.separator == "," else _COMMA_IN_NUMBER
    if not hint.search("\n".join(body)):
        # A later cell with a comma is then judged on its own.
        return "unknown"
    telling = sorted(body, key=lambda line: not hint.search(line))
    del telling[1 + CELLS_WEIGHED // dialect.width :]
    return decimal_mark(cell for line in telling for cell in split_line(line, dialect.separator))


def _blocks(
    files: Sequence[tuple[Head, LineCount]], text: Collection[str]
) -> Iterator[tuple[bytes, int]]:
    """Small files are parsed together: a call to polars costs more than their rows do."""
    blocks: list[bytes] = []
    rows = size = 0
    for head, count in files:
        assert head.dialect
        found = row_blocks(head.source, head.dialect, head.encoding, count)
        if head.decimal == "unknown" and head.dialect.separator != ",":
            found = _with_clear_points(found, head, head.dialect.separator, text)
        for block, more in found:
            blocks.append(block)
            rows, size = rows + more, size + len(block)
            if 2 * size >= BLOCK_BYTES:
                yield b"".join(blocks), rows
                blocks, rows, size = [], 0, 0
    if blocks:
        yield b"".join(blocks), rows


def _with_clear_points(
    blocks: Iterator[tuple[bytes, int]], head: Head, separator: str, text: Collection[str]
) -> Iterator[tuple[bytes, int]]:
    """The same blocks, or an error if every point in the file's numbers could mark thousands.

    Spreadsheets that separate cells with something other than a comma often write 89877 as 89.877.
    """
    edge, doubt = rf"\x{ord(separator):02x}", None

    def has_cell(whole: pl.Series, pattern: str) -> bool:
        return whole.str.contains(rf'(?m)(^|{edge})[ "]*[+-]?({pattern})[ "]*({edge}|$)').any()

    for block, rows in blocks:
        yield block, rows
        if b"." not in block:
            continue
        whole = pl.Series([block]).cast(pl.String)
        if not has_cell(whole, f"{CLEAR_POINT}|{UNCLEAR_POINT}"):
            continue
        if has_cell(whole, CLEAR_POINT):
            yield from blocks
            return
        doubt = doubt or _first_unclear(block, head, separator, text)
    if doubt:
        raise doubt


def _first_unclear(
    block: bytes, head: Head, separator: str, text: Collection[str]
) -> InputError | None:
    schema = dict.fromkeys(head.columns, pl.String)
    rows = pl.read_csv(
        b"\n" + block, skip_lines=1, has_header=False, separator=separator, schema=schema
    )
    for column in rows.drop(text, strict=False):
        cells = column.str.strip_chars(PADDING)
        if len(unclear := cells.filter(cells.str.contains(f"^[+-]?{UNCLEAR_POINT}$"))):
            place = f"column {column.name!r} of {head.source.name}"
            return AmbiguousNumberError.at(place, unclear[0])
    return None
