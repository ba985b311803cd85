"""Puts what cannot be streamed (frames, workbooks, packed Parquet) into files that can."""

import re
import uuid
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from splitproof.core.common.errors import InputError, choices, listing
from splitproof.core.common.files import file_sha256, is_utf8
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets import limits
from splitproof.core.datasets.names import column_names
from splitproof.core.datasets.sources import BAD_ZIP, Source
from splitproof.core.datasets.streams import BLOCK_BYTES, open_bytes

# Left to itself polars follows a frame's chunks, and the file's hash goes into the run id.
ROW_GROUP = 512**2
# Types that polars lacks. Its only fixed time zones are whole hours.
_PANDAS_TEXT = re.compile(r"object|category|period|interval|datetime64.*[+-]\d\d:(?!00)")
# A lazy frame runs its query as it is written, and pyarrow converts pandas' columns.
_BAD_FRAME = (
    *(pl.exceptions.PolarsError, FileNotFoundError),
    *(NotImplementedError, TypeError, ValueError),
)


def cache_folder() -> Path:
    return workspace("tables")


def keep(write: Callable[[Path], object], suffix: str, folder: Path) -> Path:
    """Writes a file and names it by its SHA-256, so that two writers cannot disagree."""
    draft = folder / f".{uuid.uuid4().hex}.partial"
    try:
        write(draft)
        digest = file_sha256(draft)
        path = folder / f"{digest}{suffix}"
        # A sound copy stays, since another process may be reading it.
        return path if path.exists() and file_sha256(path) == digest else draft.replace(path)
    except (OSError, pl.exceptions.ComputeError) as error:
        reason = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise InputError(
            f"Splitproof cannot write to its workspace, {folder.parent} ({reason}). Free some "
            "space, or set SPLITPROOF_HOME to a folder on another disk."
        ) from None
    finally:
        draft.unlink(missing_ok=True)


def stage_frame(frame: Any) -> Path:
    is_polars = isinstance(frame, pl.DataFrame | pl.LazyFrame)
    if not is_polars and not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        kind = type(frame).__name__
        raise InputError(f"Give a path or a polars or pandas data frame, not a {kind}.")
    return keep(partial(_write_frame, frame), ".parquet", cache_folder())


def _write_frame(frame: Any, path: Path) -> None:
    try:
        if isinstance(frame, pl.LazyFrame):
            frame.sink_parquet(path, row_group_size=ROW_GROUP, maintain_order=True)
            return
        frame = frame if isinstance(frame, pl.DataFrame) else _from_pandas(frame)
        frame.write_parquet(path, compression="lz4", row_group_size=ROW_GROUP)
    except _BAD_FRAME as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"The data frame cannot be stored as Parquet: {reason}.") from None
    if not frame.width:
        raise InputError("The data frame has no columns.")


def _from_pandas(frame: Any) -> pl.DataFrame:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.set_axis(column_names(map(str, frame.columns)), axis="columns")
    as_text = [name for name, kind in frame.dtypes.items() if _PANDAS_TEXT.match(str(kind))]
    return pl.from_pandas(frame.astype(dict.fromkeys(as_text, "string")))


def streamable(source: Source, sheet: str | None) -> Source:
    """The source itself, or a copy that is plain text or plain Parquet."""
    if source.format == "text":
        return source
    if source.member or source.inner.lower().endswith(".gz") or not is_utf8(source.path):
        path = keep(lambda draft: _unpack(source, draft), "", cache_folder())
        source = replace(source, path=path, member=None)
    if source.format == "parquet":
        return source
    cells = _sheet_cells(source, sheet)
    path = keep(lambda draft: cells.write_csv(draft, include_header=False), ".csv", cache_folder())
    return replace(source, path=path, format="text")


def _unpack(source: Source, target: Path) -> None:
    with open_bytes(source) as packed, target.open("wb") as plain:
        while block := packed.read(BLOCK_BYTES):
            plain.write(block)
            limits.check_unpacked(source.name, plain.tell(), source.path.stat().st_size)


def _sheet_cells(source: Source, wanted: str | None) -> pl.DataFrame:
    import fastexcel

    try:
        _check_workbook_size(source)
        book = fastexcel.read_excel(source.path.read_bytes())
        if wanted is not None and wanted not in book.sheet_names:
            raise InputError(
                f"{source.name} has no sheet named {wanted!r}: {choices(wanted, book.sheet_names)}"
            )
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in ([wanted] if wanted is not None else book.sheet_names)
        }
        filled = [name for name, sheet in sheets.items() if min(sheet.height, sheet.width) > 1]
        if len(filled) > 1:
            raise InputError(
                f"{source.name} has tables on several sheets ({listing(filled)}): "
                "choose one with --sheet."
            )
        if not filled:
            return pl.DataFrame()
        limits.check_columns(source.name, sheets[filled[0]].width)
        texts = sheets[filled[0]].to_polars()
        numbers = book.load_sheet(
            filled[0], header_row=None, skip_rows=0, dtypes="float"
        ).to_polars()
    except (fastexcel.FastExcelError, *BAD_ZIP, pl.exceptions.PanicException) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{source.name} is not a readable workbook ({reason}).") from None
    return pl.DataFrame([_in_full(text, numbers[text.name]) for text in texts])


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, the reader rounds a number to nine decimals."""
    is_rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(is_rounded, text).alias(text.name)


def _check_workbook_size(source: Source) -> None:
    size = packed = source.path.stat().st_size
    if zipfile.is_zipfile(source.path):
        with zipfile.ZipFile(source.path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    limits.check_unpacked(source.name, size, packed)
    if size > limits.MAX_WORKBOOK_BYTES:
        raise InputError(
            f"{source.name} unpacks to more than {limits.MAX_WORKBOOK_BYTES // 2**30} GB, the "
            "limit for a workbook: save it as CSV."
        )
