"""How typed rows are written: the Parquet settings that are quickest to write and to read back."""

from pathlib import Path
from typing import BinaryIO

import polars as pl

# A column whose distinct values outgrow this is stored plainly from there on.
DICTIONARY_BYTES = 32_768


def write_rows(frame: pl.DataFrame, target: Path | BinaryIO) -> None:
    """Writes one row group. Missing numbers become NaN, which reads far faster than null."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    filled = [
        column.fill_null(float("nan"))
        if column.dtype == pl.Float64 and column.has_nulls()
        else column
        for column in frame.get_columns()
    ]
    table = pl.DataFrame(filled).rechunk().to_arrow()
    schema = pa.schema(field.with_nullable(field.type != pa.float64()) for field in table.schema)
    pq.write_table(
        pa.Table.from_arrays(table.columns, schema=schema),
        target,
        row_group_size=max(1, frame.height),
        compression="lz4",
        dictionary_pagesize_limit=DICTIONARY_BYTES,
        write_statistics=False,
        store_schema=False,
    )
