"""polars and pandas frames, which are stored as Parquet and then read like any file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.reading.base import column_names
from splitproof.core.reading.files import cache_folder, keep

# Left to itself polars follows a frame's chunks, and the file's hash goes into the run id.
ROW_GROUP = 512**2
_POLARS = pl.DataFrame | pl.LazyFrame
# Types that polars lacks. Its only fixed time zones are whole hours.
_PANDAS_TEXT = re.compile(r"object|category|period|interval|datetime64.*[+-]\d\d:(?!00)")
# A lazy frame runs its query as it is written, and pyarrow converts pandas' columns.
_BAD_FRAME = (
    *(pl.exceptions.PolarsError, FileNotFoundError),
    *(NotImplementedError, TypeError, ValueError),
)


def stage_frame(frame: Any) -> Path:
    is_polars = isinstance(frame, _POLARS)
    if not is_polars and not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        kind = type(frame).__name__
        raise InputError(f"Give a path or a polars or pandas data frame, not a {kind}.")
    return keep(partial(_write_frame, frame), ".parquet", cache_folder())


def _write_frame(frame: Any, path: Path) -> None:
    with _storable():
        if isinstance(frame, pl.LazyFrame):
            frame.sink_parquet(path, row_group_size=ROW_GROUP, maintain_order=True)
            return
        frame = as_polars(frame)
        frame.write_parquet(path, compression="lz4", row_group_size=ROW_GROUP)
    if not frame.width:
        raise InputError("The data frame has no columns.")


def as_polars(frame: Any) -> pl.DataFrame:
    with _storable():
        return frame.lazy().collect() if isinstance(frame, _POLARS) else _from_pandas(frame)


@contextmanager
def _storable() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _BAD_FRAME as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"The data frame cannot be stored as Parquet: {reason}.") from None


def _from_pandas(frame: Any) -> pl.DataFrame:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.set_axis(column_names(map(str, frame.columns)), axis="columns")
    as_text = [name for name, kind in frame.dtypes.items() if _PANDAS_TEXT.match(str(kind))]
    return pl.from_pandas(frame.astype(dict.fromkeys(as_text, "string")))
