"""Reads files as a stream of frames, none too large to hold."""

from collections.abc import Container, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from typing import TypeVar

import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.datasets.cells import Shape, Tally, typed
from splitproof.core.datasets.dialect import Dialect
from splitproof.core.datasets.heads import Head, reading_parquet, scan_parquet
from splitproof.core.datasets.lines import LineCount, row_blocks
from splitproof.core.datasets.numbers import (
    CLEAR_POINT,
    PADDING,
    UNCLEAR_POINT,
    AmbiguousNumberError,
)
from splitproof.core.datasets.streams import BLOCK_BYTES

Item = TypeVar("Item")

PART_CELLS = 10_000_000
PART_ROWS = 250_000
# Each column of each part has a fixed cost, so wide tables get larger parts.
WIDE_PART_CELLS, WIDE_PART_ROWS = 20_000_000, 50_000
PART_BYTES = 256 * 2**20


def part_rows(columns: int) -> int:
    wide = min(WIDE_PART_ROWS, WIDE_PART_CELLS // columns)
    return min(PART_ROWS, max(PART_CELLS // columns, wide))


class FrameReader:
    """Counts each file's rows and each column's cells as it goes."""

    def __init__(self, heads: Sequence[Head], shape: Shape) -> None:
        self._files = [(head, LineCount()) for head in heads]
        self._shape = shape
        self._as_text = set(shape.text)
        self.counts = [count for _, count in self._files]
        self.tallies = {column: Tally() for column in shape.columns}

    def __iter__(self) -> Iterator[pl.DataFrame]:
        limit = part_rows(len(self._shape.columns))
        for _, run in groupby(self._files, key=lambda file: _manner(file[0])):
            files = list(run)
            first, last = (files[end][0].source.name for end in (0, -1))
            name = first if first == last else f"one of the files from {first} to {last}"
            head = files[0][0]
            if head.dialect:
                frames = (
                    self._parse(*block, head, head.dialect, name)
                    for block in ahead(_blocks(files, self._shape))
                )
            else:
                frames = (frame for file in files for frame in _parquet_frames(*file, limit))
            give_kinds = partial(
                typed, shape=self._shape, decimal=head.decimal, name=name, tallies=self.tallies
            )
            for _, alike in groupby(frames, key=lambda frame: frame.dtypes):
                yield from map(give_kinds, in_parts(alike, limit))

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


def ahead[Item](items: Iterable[Item]) -> Iterator[Item]:
    """Makes the next item while the caller works on this one, so one file keeps two cores busy."""
    source = iter(items)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, source, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, source, None)
            yield item


def in_parts(frames: Iterable[pl.DataFrame], limit: int) -> Iterator[pl.DataFrame]:
    """The same rows, in frames of about `limit` rows. It keeps no part that it has yielded."""
    waiting: list[pl.DataFrame] = []

    def release() -> Iterator[pl.DataFrame]:
        whole = pl.concat(waiting).rechunk()
        waiting.clear()
        return whole.iter_slices(-(-whole.height // max(1, round(whole.height / limit))))

    rows = size = 0
    for frame in frames:
        waiting.append(frame)
        rows, size = rows + frame.height, size + int(frame.estimated_size())
        del frame
        if rows >= limit or size > PART_BYTES:
            rows = size = 0
            yield from release()
    if rows:
        yield from release()


def _blocks(files: list[tuple[Head, LineCount]], shape: Shape) -> Iterator[tuple[bytes, int]]:
    """Small files are parsed together: a call to polars costs more than their rows do."""
    blocks: list[bytes] = []
    rows = size = 0
    for head, count in files:
        assert head.dialect
        found = row_blocks(head.source, head.dialect, head.encoding, count)
        if head.decimal == "unknown" and head.dialect.separator != ",":
            found = _with_clear_points(found, head, head.dialect.separator, shape)
        for block, more in found:
            blocks.append(block)
            rows, size = rows + more, size + len(block)
            if 2 * size >= BLOCK_BYTES:
                yield b"".join(blocks), rows
                blocks, rows, size = [], 0, 0
    if blocks:
        yield b"".join(blocks), rows


def _with_clear_points(
    blocks: Iterator[tuple[bytes, int]], head: Head, separator: str, shape: Shape
) -> Iterator[tuple[bytes, int]]:
    """The same blocks, or an error if every point in the file's numbers could mark thousands.

    Spreadsheets that separate cells with something other than a comma often write 89877 as 89.877.
    """
    edge, doubt = rf"\x{ord(separator):02x}", None

    def has_cell(text: pl.Series, pattern: str) -> bool:
        return text.str.contains(rf'(?m)(^|{edge})[ "]*[+-]?({pattern})[ "]*({edge}|$)').any()

    for block, rows in blocks:
        yield block, rows
        if b"." not in block:
            continue
        text = pl.Series([block]).cast(pl.String)
        if not has_cell(text, f"{CLEAR_POINT}|{UNCLEAR_POINT}"):
            continue
        if has_cell(text, CLEAR_POINT):
            yield from blocks
            return
        doubt = doubt or _first_unclear(block, head, separator, shape)
    if doubt:
        raise doubt


def _first_unclear(block: bytes, head: Head, separator: str, shape: Shape) -> InputError | None:
    schema = dict.fromkeys(head.columns, pl.String)
    rows = pl.read_csv(
        b"\n" + block, skip_lines=1, has_header=False, separator=separator, schema=schema
    )
    for column in rows.drop(shape.text, strict=False):
        cells = column.str.strip_chars(PADDING)
        if len(unclear := cells.filter(cells.str.contains(f"^[+-]?{UNCLEAR_POINT}$"))):
            place = f"column {column.name!r} of {head.source.name}"
            return AmbiguousNumberError.at(place, unclear[0])
    return None


def _manner(head: Head) -> object:
    dialect = head.dialect and (head.dialect.separator, head.dialect.is_zeek)
    return head.columns, head.decimal, dialect


def _parquet_frames(head: Head, count: LineCount, limit: int) -> Iterator[pl.DataFrame]:
    with reading_parquet(head.source):
        scan = scan_parquet(head.source)
        for frame in _batches(head, limit, scan):
            frame.columns = list(head.columns)
            count.rows += frame.height
            yield frame


def _batches(head: Head, limit: int, scan: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    if scan.select(pl.len()).collect().item() <= 2 * limit:
        yield scan.collect()
        return
    # polars decodes a row group whole, and one group can be the whole file.
    from pyarrow.parquet import ParquetFile

    with ParquetFile(head.source.path, pre_buffer=False, buffer_size=2**16) as file:
        yield from map(pl.DataFrame, file.iter_batches(limit))
