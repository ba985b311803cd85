"""Parquet files."""

from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.reading import limits
from splitproof.core.reading.base import (
    SAMPLE_ROWS,
    SHORT_FLOATS,
    Head,
    LineCount,
    Options,
    column_names,
)
from splitproof.core.reading.files import Source, as_plain_file

PARQUET_ROWS = 250_000


class Parquet:
    suffixes: ClassVar[tuple[str, ...]] = (".parquet", ".pq", ".parq")

    def head(self, source: Source, options: Options) -> Head | str:
        plain = as_plain_file(source)
        with _named_errors(plain):
            scan = scan_parquet([plain.path])
            schema = scan.collect_schema()
            names = schema.names()
            limits.check_columns(source.name, len(names))
            # Only CICFlowMeter's datasets are told apart by a cell.
            row = scan.head(1).collect().rows() if "Flow ID" in names else []
        first = tuple(str(cell) for cells in row for cell in cells)
        bits = tuple(SHORT_FLOATS.get(kind.base_type(), 64) for kind in schema.dtypes())
        head = Head(source, plain, column_names(names), first_row=first, float_bits=bits)
        return head if names else "empty"

    def sample(self, head: Head, skip: Container[str]) -> Mapping[str, Sequence[str]]:
        with _named_errors(head.source):
            scan = scan_parquet([head.source.path])
            wanted = [
                pl.nth(place)
                .cast(pl.String)
                .drop_nulls()
                .unique(maintain_order=True)
                .head(SAMPLE_ROWS)
                .implode()
                .alias(name)
                for place, (name, kind) in enumerate(
                    zip(head.columns, scan.collect_schema().dtypes(), strict=True)
                )
                if name not in skip and kind in (pl.String, pl.Categorical, pl.Datetime, pl.Date)
            ]
            return (
                scan.head(PARQUET_ROWS).select(wanted).collect().row(0, named=True)
                if wanted
                else {}
            )

    def frames(
        self, files: Sequence[tuple[Head, LineCount]], text: Collection[str], rows: int
    ) -> Iterator[pl.DataFrame]:
        for head, count in files:
            with _named_errors(head.source):
                for frame in _batches(head.source.path, rows):
                    frame.columns = list(head.columns)
                    count.rows += frame.height
                    yield frame


def scan_parquet(paths: Sequence[Path]) -> pl.LazyFrame:
    """Takes the paths literally, where polars would read patterns and `key=value` in them."""
    return pl.scan_parquet(list(paths), glob=False, hive_partitioning=False)


@contextmanager
def _named_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError, PermissionError:
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"{source.name} cannot be read as Parquet ({reason}).") from None


def _batches(path: Path, limit: int) -> Iterator[pl.DataFrame]:
    scan = scan_parquet([path])
    if scan.select(pl.len()).collect().item() <= 2 * limit:
        yield scan.collect()
        return
    # polars decodes a row group whole, and one group can be the whole file.
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, pre_buffer=False, buffer_size=2**16) as file:
        yield from map(pl.DataFrame, file.iter_batches(limit))
