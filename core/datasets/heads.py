"""A first look at each file: its columns, and how its text is written."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.datasets import limits
from splitproof.core.datasets.cells import SHORT_FLOATS
from splitproof.core.datasets.dialect import Dialect, sniff, split_line
from splitproof.core.datasets.names import column_names
from splitproof.core.datasets.numbers import Decimal, decimal_mark, looks_numeric
from splitproof.core.datasets.options import ReadOptions
from splitproof.core.datasets.sources import Source
from splitproof.core.datasets.staging import streamable
from splitproof.core.datasets.streams import text_blocks

HEAD_BYTES = 2**15
FEW_LINES = 12
CELLS_WEIGHED = 1_000
_COMMA_IN_NUMBER = re.compile(r",(?<=\d,)\d")
_QUOTED_COMMA = re.compile(r'"(?<![^,\s]")[ +-]*\d[\d. ]*,\d[\d,. eE+-]*"')


@dataclass(frozen=True)
class Head:
    origin: Source
    source: Source
    """What is read: the origin, or a staged copy of it."""
    columns: tuple[str, ...]
    dialect: Dialect | None = None
    """None for Parquet."""
    encoding: str | None = None
    decimal: Decimal = "."
    first_row: tuple[str, ...] = ()
    is_empty: bool = False
    float_bits: tuple[int, ...] = ()
    """Of Parquet, per column: 16 or 32 for floats that short, and else 64."""

    @property
    def has_header(self) -> bool:
        return self.dialect is None or self.dialect.header is not None


def scan_parquet(source: Source) -> pl.LazyFrame:
    return pl.scan_parquet(source.path, glob=False, hive_partitioning=False)


@contextmanager
def reading_parquet(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError, PermissionError:
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"{source.name} cannot be read as Parquet ({reason}).") from None


class HeadReader:
    """Files that start with the same header line share the work of understanding it."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._known: dict[str, tuple[Dialect, tuple[str, ...]]] = {}

    def read(self, origin: Source) -> Head | str:
        """The head, or why the file is not data."""
        if origin.size == 0:
            return "empty"
        source = streamable(origin, self._options.sheet)
        if source.format == "text":
            return self._text(origin, source)
        with reading_parquet(source):
            scan = scan_parquet(source)
            schema = scan.collect_schema()
            names = schema.names()
            limits.check_columns(source.name, len(names))
            # Only CICFlowMeter's datasets are told apart by a cell.
            row = scan.head(1).collect().rows() if "Flow ID" in names else []
        first = tuple(str(cell) for cells in row for cell in cells)
        bits = tuple(SHORT_FLOATS.get(kind.base_type(), 64) for kind in schema.dtypes())
        head = Head(origin, source, column_names(names), first_row=first, float_bits=bits)
        return head if names else "empty"

    def _text(self, origin: Source, source: Source) -> Head | str:
        options = self._options
        is_sheet = origin.format == "excel"
        encoding, separator = (None, ",") if is_sheet else (options.encoding, options.separator)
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
        decimal = options.decimal or _decimal(body, dialect)
        first = tuple(split_line(body[0], dialect.separator)) if body else ()
        return Head(origin, source, columns, dialect, encoding, decimal, first, not body)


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
