"""How typed rows are written: the Parquet settings that are quickest to write and to read back."""

from pathlib import Path

import polars as pl


def write_rows(frame: pl.DataFrame, path: Path) -> None:
    """Writes one row group. Missing numbers become NaN, which reads far faster than null."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    filled = [
        column.fill_null(float("nan"))
        if column.dtype == pl.Float64 and column.has_nulls()
        else column
        for column in frame.get_columns()
    ]
    table = pl.DataFrame(filled).rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    schema = pa.schema(field.with_nullable(field.type != pa.float64()) for field in table.schema)
    pq.write_table(
        pa.Table.from_arrays(table.columns, schema=schema),
        path,
        row_group_size=max(1, frame.height),
        compression="lz4",
        use_dictionary=[field.name for field in schema if field.nullable],
        # Numbers split into byte streams compress about as well, in a third of the time.
        use_byte_stream_split=[field.name for field in schema if not field.nullable],
        write_statistics=False,
        store_schema=False,
    )
