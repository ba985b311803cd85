"""Reads files as a stream of frames, none too large to hold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import polars as pl
import polars.selectors as cs

from splitproof.core.common.errors import InputError
from splitproof.core.datasets.cells import Shape, Tally, typed
from splitproof.core.datasets.dialect import ZEEK_GAP, Dialect, split_line
from splitproof.core.datasets.heads import Head, reading_parquet
from splitproof.core.datasets.lines import LineCount, mostly_malformed, row_blocks
from splitproof.core.datasets.streams import BLOCK_BYTES, text_blocks
from splitproof.core.datasets.numbers import MISSING, NO_NUMBER, is_number

PART_CELLS = 20_000_000
PART_ROWS = 250_000
SAMPLE_ROWS = 300
SAMPLE_BYTES = 2**16


def part_rows(columns: int) -> int:
    return min(PART_ROWS, PART_CELLS // columns)


class FrameReader:
    """Counts each file's rows and each column's cells as it goes."""

    def __init__(self, heads: Sequence[Head], shape: Shape) -> None:
        self._files = [(head, LineCount()) for head in heads]
        self._shape = shape
        self._as_text = set(shape.text)
        self.counts = [count for _, count in self._files]
        self.tallies = {column: Tally() for column in shape.columns}

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for _, run in groupby(self._files, key=lambda file: _manner(file[0])):
            files = list(run)
            head = files[0][0]
            frames = self._text(files, head.dialect) if head.dialect else self._parquet(files)
            for name, frame in frames:
                yield typed(frame, self._shape, head.decimal, name, self.tallies)

    def _text(
        self, files: list[tuple[Head, LineCount]], dialect: Dialect
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        # Small files are parsed together: a call to polars costs more than their rows do.
        blocks: list[bytes] = []
        names: list[str] = []
        rows = size = 0
        for head, count in files:
            for block, more in row_blocks(
                head.source, head.dialect or dialect, head.encoding, count
            ):
                blocks.append(block)
                names.append(head.source.name)
                rows, size = rows + more, size + len(block)
                if 2 * size >= BLOCK_BYTES:
                    yield self._parse(b"".join(blocks), rows, head, dialect, names)
                    blocks, names, rows, size = [], [], 0, 0
            if count.malformed > max(count.rows, 2):
                raise mostly_malformed(head.source.name, dialect, count)
        if blocks:
            yield self._parse(b"".join(blocks), rows, head, dialect, names)

    def _parse(
        self, block: bytes, rows: int, head: Head, dialect: Dialect, names: list[str]
    ) -> tuple[str, pl.DataFrame]:
        name = names[0] if names[0] == names[-1] else f"the files {names[0]} to {names[-1]}"
        is_plain = head.decimal in (".", "unknown") and not any(
            token[:1].isdigit() or token[1:2].isdigit() for token in self._shape.missing
        )

        def read(text: set[str]) -> pl.DataFrame:
            return pl.read_csv(
                block,
                has_header=False,
                separator=dialect.separator,
                quote_char=None if dialect.is_zeek or b'"' not in block else '"',
                schema={one: pl.String if one in text else pl.Float64 for one in head.columns},
            )

        try:
            try:
                frame = read(self._as_text if is_plain else set(head.columns))
            except pl.exceptions.ComputeError:
                frame = read(set(head.columns))
                # Only the columns that needed it are parsed as text from here on.
                failed = frame.cast(pl.Float64, strict=False).null_count().row(0)
                self._as_text |= {
                    cells.name
                    for cells, nulls in zip(frame, failed, strict=True)
                    if nulls > cells.null_count()
                }
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"{name} cannot be parsed: {str(error).splitlines()[0]}.") from None
        if frame.height != rows:
            raise InputError(
                f"The quotes in {name} do not pair up, so its rows cannot be told apart."
            )
        return name, frame

    def _parquet(self, files: list[tuple[Head, LineCount]]) -> Iterator[tuple[str, pl.DataFrame]]:
        limit = part_rows(len(self._shape.columns))
        waiting: list[pl.DataFrame] = []
        rows = 0
        for head, count in files:
            for frame in _parquet_frames(head, limit):
                count.rows += frame.height
                if waiting and (rows + frame.height > limit or frame.dtypes != waiting[0].dtypes):
                    yield head.source.name, pl.concat(waiting)
                    waiting, rows = [], 0
                waiting.append(frame)
                rows += frame.height
        if waiting:
            yield head.source.name, pl.concat(waiting)


def _manner(head: Head) -> object:
    dialect = head.dialect and (head.dialect.separator, head.dialect.is_zeek)
    return head.columns, head.decimal, dialect


def _parquet_frames(head: Head, limit: int) -> Iterator[pl.DataFrame]:
    with reading_parquet(head.source):
        scan = pl.scan_parquet(head.source.path, glob=False, hive_partitioning=False)
        for frame in _batches(head, limit, scan):
            frame.columns = list(head.columns)
            yield frame


def _batches(head: Head, limit: int, scan: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    if scan.select(pl.len()).collect().item() <= 2 * limit:
        yield scan.collect()
        return
    # polars decodes a row group whole, and one group can be the whole file.
    from pyarrow.parquet import ParquetFile

    with ParquetFile(head.source.path, pre_buffer=False, buffer_size=2**16) as file:
        yield from map(pl.DataFrame, file.iter_batches(limit))


def text_columns(heads: Sequence[Head], shape: Shape) -> tuple[str, ...]:
    """A guess from the first rows. A wrong one costs time, and never changes the result."""
    tallies = {column: Tally() for column in shape.columns}
    blank = {*MISSING, *NO_NUMBER, *shape.missing}
    for head in heads:
        for name, cells in _sample(head).items():
            filled = Counter(cell.strip() for cell in cells if cell and cell.strip() not in blank)
            numbers = sum(times for cell, times in filled.items() if is_number(cell))
            if name in tallies:
                tallies[name].add(numbers, filled.total() - numbers)
    return tuple(name for name in shape.columns if name in shape.pinned or tallies[name].is_text)


def _sample(head: Head) -> dict[str, Sequence[str]]:
    if head.dialect is None:
        with reading_parquet(head.source):
            scan = pl.scan_parquet(head.source.path, glob=False, hive_partitioning=False)
            names = dict(zip(scan.collect_schema(), head.columns, strict=True))
            text = scan.select(cs.string(include_categorical=True) | cs.temporal())
            rows = text.collect_schema().names()
            step = max(1, min(scan.select(pl.len()).collect().item(), PART_ROWS) // SAMPLE_ROWS)
            frame = text.head(step * SAMPLE_ROWS).gather_every(step).collect()
        return {names[name]: [cell and str(cell) for cell in frame[name]] for name in rows}
    block = next(text_blocks(head.source, head.encoding, SAMPLE_BYTES), b"").decode()
    if head.dialect.is_zeek:
        block = block.replace(ZEEK_GAP, "\t")
    lines = block.split("\n")[head.dialect.lines_above :][:SAMPLE_ROWS]
    split = [split_line(line, head.dialect.separator) for line in lines if line[:1] != "#"]
    whole = [row for row in split if len(row) == len(head.columns)]
    return dict(zip(head.columns, zip(*whole, strict=True), strict=False))
