"""Excel and OpenDocument workbooks. A sheet is copied to CSV, since it has the same quirks."""

import zipfile
from dataclasses import replace
from functools import partial
from typing import ClassVar

import polars as pl

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.text import listing
from splitproof.core.reading import limits
from splitproof.core.reading.base import Head, Options
from splitproof.core.reading.files import BAD_ZIP, Source, as_plain_file, cache_folder, keep
from splitproof.core.reading.text import Text


class Excel(Text):
    suffixes: ClassVar[tuple[str, ...]] = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

    def head(self, source: Source, options: Options) -> Head | str:
        cells = _sheet_cells(as_plain_file(source), options.sheet)
        path = keep(partial(cells.write_csv, include_header=False), ".csv", cache_folder())
        copy = replace(source, path=path, member=None, format="text")
        head = self._head(copy, None, ",", options.decimal)
        return head if isinstance(head, str) else replace(head, origin=source)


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
