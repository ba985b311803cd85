"""A column of text as numbers."""

from collections.abc import Iterable

import polars as pl

from splitproof.core.reading.numbers import (
    ADDRESS,
    COMMA_NUMBER,
    EITHER_MARK,
    MISSING,
    NO_NUMBER,
    PADDING,
    POINT_NUMBER,
    SPELLED,
    AmbiguousNumberError,
    Decimal,
)

_HOPEFUL = r"(?i)^([\d\s.,+\-e∞\x{ff0b}-\x{ff0e}]+|0x[\da-f]+|true|false|[+-]?inf(inity)?)$"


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
