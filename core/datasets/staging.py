"""Puts what cannot be streamed (frames, workbooks, packed Parquet) into files that can."""

import uuid
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from splitproof.core.common.errors import InputError, choices, listing
from splitproof.core.common.files import file_sha256
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets import limits
from splitproof.core.datasets.names import column_names
from splitproof.core.datasets.sources import BAD_ZIP, Source
from splitproof.core.datasets.streams import BLOCK_BYTES, open_bytes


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
    if isinstance(frame, pl.LazyFrame):
        return keep(frame.sink_parquet, ".parquet", cache_folder())
    if not isinstance(frame, pl.DataFrame):
        if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
            kind = type(frame).__name__
            raise InputError(f"Give a path or a polars or pandas data frame, not a {kind}.")
        frame = _from_pandas(frame)
    if not frame.width:
        raise InputError("The data frame has no columns.")
    return keep(
        lambda path: frame.write_parquet(path, compression="lz4"), ".parquet", cache_folder()
    )


def _from_pandas(frame: Any) -> pl.DataFrame:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.set_axis(column_names(map(str, frame.columns)), axis="columns")
    mixed = [name for name, kind in frame.dtypes.items() if str(kind) in ("object", "category")]
    return pl.from_pandas(frame.astype(dict.fromkeys(mixed, "string")))


def streamable(source: Source, sheet: str | None) -> Source:
    """The source itself, or a copy that is plain text or plain Parquet."""
    if source.format == "text":
        return source
    if source.member or source.inner.lower().endswith(".gz"):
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
