"""Cells as numbers, however a spreadsheet or a capture tool spelled them.

pyarrow and DuckDB must be told a file's decimal mark, and leave thousands marks as text. polars
converts the ordinary cells; the patterns here are for the rest.
"""

import re
from collections.abc import Iterable
from typing import Literal, Self

import polars as pl

from splitproof.core.common.errors import InputError

Decimal = Literal[".", ",", "unknown", "mixed"]
"""A file's decimal mark. `unknown`: its first rows show none. `mixed`: they show both."""

MISSING = ("", "-", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "<NA>")
NO_NUMBER = ("none", "None", "NONE")
"""Missing among numbers, but possibly a category among words."""
PADDING = " \t\n\0\xa0"

_EXPONENT = r"([eE][+-]?[0-9]+)?"
POINT_NUMBER = rf"^[+-]?([0-9]*|[1-9][0-9]{{0,2}}([, ][0-9]{{3}})+)(\.[0-9]+)?{_EXPONENT}$"
COMMA_NUMBER = rf"^[+-]?([0-9]+|[1-9][0-9]{{0,2}}([. ][0-9]{{3}})+)(,[0-9]+)?{_EXPONENT}$"
EITHER_MARK = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
UNCLEAR_POINT = r"[1-9][0-9]{0,2}\.[0-9]{3}"
CLEAR_POINT = r"(0?|[0-9]{4,})\.[0-9]+|[0-9]+\.([0-9]{1,2}|[0-9]{4,}|[0-9]+[eE][+-]?[0-9]+)"
"""A number whose point cannot be a thousands mark."""
_OCTET = "(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
ADDRESS = rf"^{_OCTET}(\.{_OCTET}){{3}}$"
SPELLED = {"true": "1", "false": "0", "∞": "inf", "-∞": "-inf"}
_NUMBER = re.compile(r"[+-]?([.,]?\d[\d.,\s]*(e[+-]?\d+)?|inf(inity)?|nan|0x[\da-f]+)", re.I)
_HOPEFUL = r"(?i)^([\d\s.,+\-e∞\x{ff0b}-\x{ff0e}]+|0x[\da-f]+|true|false|[+-]?inf(inity)?)$"


class AmbiguousNumberError(InputError):
    @classmethod
    def at(cls, place: str, cell: str) -> Self:
        return cls(
            f"In {place}, {cell!r} could have a decimal mark or a thousands mark: "
            "say which is the decimal mark with `--decimal .` or `--decimal ,`."
        )


def looks_numeric(cell: str) -> bool:
    """Loosely: enough to tell a row of data from a row of names."""
    return _NUMBER.fullmatch(cell.strip()) is not None


def is_number(cell: str) -> bool:
    return (looks_numeric(cell) and not _is_address(cell)) or cell.lower() in SPELLED


def _is_address(cell: str) -> bool:
    return cell.count(".") == 3 and re.match(ADDRESS, cell) is not None


def decimal_mark(cells: Iterable[str]) -> Decimal:
    """What the cells that can be read in one way only say about the others."""
    marks: set[Decimal] = set()
    point, comma = re.compile(POINT_NUMBER), re.compile(COMMA_NUMBER)
    for cell in {cell.strip() for cell in cells if "," in cell or "." in cell}:
        is_point, is_comma = bool(point.match(cell)), bool(comma.match(cell))
        if is_point != is_comma and not _is_address(cell):
            marks.add("." if is_point else ",")
    return "mixed" if len(marks) > 1 else marks.pop() if marks else "unknown"


def to_numbers(
    cells: pl.Series, decimal: Decimal, missing: Iterable[str], place: str
) -> tuple[pl.Series, int]:
    """The cells as Float64, and how many are words: neither a number nor missing."""
    if decimal in (".", "unknown"):
        numbers = cells.cast(pl.Float64, strict=False)
    else:
        plain = cells.str.replace(",", ".", literal=True) if decimal == "," else cells
        is_doubtful = cells.str.contains(".", literal=True).fill_null(False)
        numbers = plain.cast(pl.Float64, strict=False).set(is_doubtful, None)
    if numbers.null_count() == cells.null_count():
        return numbers, 0
    rest = cells.filter(numbers.is_null()).drop_nulls().alias("cell").value_counts()
    trimmed = rest["cell"].str.strip_chars(PADDING)
    is_filled = ~trimmed.is_in([*MISSING, *NO_NUMBER, *missing])
    is_hopeful = is_filled & trimmed.str.contains(_HOPEFUL)
    words = int(rest["count"].filter(is_filled).sum())
    if not is_hopeful.any():
        return numbers, words
    rest, found = rest.filter(is_hopeful), _unusual(trimmed.filter(is_hopeful), decimal, place)
    more = cells.replace_strict(rest["cell"], found, default=None, return_dtype=pl.Float64)
    return numbers.fill_null(more), words - int(rest["count"].filter(found.is_not_null()).sum())


def _unusual(cells: pl.Series, decimal: Decimal, place: str) -> pl.Series:
    cells = cells.str.normalize("NFKC").str.to_lowercase().replace(SPELLED)
    unclear = cells.filter(cells.str.contains(EITHER_MARK))
    if decimal == "unknown":
        unclear = unclear.filter(unclear.str.contains(",", literal=True))
    if decimal in ("unknown", "mixed") and len(unclear):
        raise AmbiguousNumberError.at(place, str(unclear.min()))
    cell = pl.first()
    is_comma = cell.str.contains(COMMA_NUMBER) & ~cell.str.contains(ADDRESS) & (decimal != ".")
    if decimal != ",":
        is_comma &= ~cell.str.contains(EITHER_MARK)
    is_point = cell.str.contains(POINT_NUMBER) | cell.str.contains(r"inf|^[+-]?[0-9]+\.$")
    spelled = (
        pl.when(is_comma)
        .then(cell.str.replace_all("[. ]", "").str.replace(",", "."))
        .when(is_point)
        .then(cell.str.replace_all("[, ]", ""))
    )
    hexadecimal = cell.str.extract("^0x([0-9a-f]{1,13})$").str.to_integer(base=16, strict=False)
    number = pl.coalesce(spelled.cast(pl.Float64, strict=False), hexadecimal.cast(pl.Float64))
    return cells.to_frame().select(number).to_series()
