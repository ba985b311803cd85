"""A column of times as seconds since 1970."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from splitproof.core.common.errors import InputError

_NUMERIC_DATE = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})\b"
# `%Y` would read the 24 of 31-Jan-24 as the year 24.
_SHORT_YEAR = r"^(\d{1,2}[ -][A-Za-z]+[ -]|[A-Za-z]+ \d{1,2}, )(\d\d(?: |$))"
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d %B %Y", "%d-%b-%Y", "%B %d, %Y")
_CLOCKS = (" %H:%M:%S%.f", " %I:%M:%S%.f %p", " %H:%M", " %I:%M %p", " %H:%M:%S%.f%#z", "")
_FORMATS = [day + clock for day in _DATES for clock in _CLOCKS]
_FORMATS_TRIED = 8
_AM_OR_PM = "(?i)[ap]m$"
START_OF_WORK = 8
EPOCH_UNITS = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
"""Ticks per second."""
EPOCH_SECONDS = (9.4e8, 2.2e9)
"""About the years 2000 to 2040."""


@dataclass(frozen=True)
class Clock:
    per_second: float = 1.0
    day_first: bool = True
    office_hours: bool | tuple[str, ...] = False
    """Whether, or in which months, bare times before `START_OF_WORK` are in the afternoon."""


def numeric_dates(cells: pl.Series) -> set[str]:
    """The distinct dates that do not say which of their numbers is the day."""
    starts = cells.str.slice(0, 11).unique()
    return set(starts.str.extract(_NUMERIC_DATE, 0).drop_nulls())


def is_day_first(dates: Iterable[str], column: str) -> bool:
    parts = pl.Series(sorted(dates), dtype=pl.String).str.extract_groups(_NUMERIC_DATE)
    pairs = [(int(first), int(second)) for first, second, _ in parts.struct.unnest().rows()]
    day_first, month_first = (any(pair[side] > 12 for pair in pairs) for side in (0, 1))
    if day_first == month_first and len(set(pairs)) > 1:
        raise InputError(
            f"Dates such as {min(dates)!r} in column {column!r} could start with the day or the "
            "month: say which with --day-first or --month-first."
        )
    return not month_first


def epoch_unit(value: float, seconds: tuple[float, float] = EPOCH_SECONDS) -> str | None:
    """The unit in which the value is a Unix time within `seconds`, if there is one.

    >>> epoch_unit(1_700_000_000_000), epoch_unit(65_535)
    ('milliseconds', None)
    """
    first, last = seconds
    units = reversed(EPOCH_UNITS.items())
    return next((unit for unit, ticks in units if first * ticks <= value <= last * ticks), None)


def ticks_per_second(typical: float) -> float:
    """For a column that is known to hold times, where any date after 1973 will do."""
    return EPOCH_UNITS[epoch_unit(typical, (1e8, math.inf)) or "seconds"]


def to_seconds(cells: pl.Series, clock: Clock) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.set(~cells.is_finite().fill_null(False), None) / clock.per_second
    year_first = "${3}-${2}-${1}" if clock.day_first else "${3}-${1}-${2}"
    text = cells.str.replace(r"(\d)T(\d)", "$1 $2").str.replace(r"\s*(Z|UTC)$", "")
    is_numeric_date = text.str.contains(_NUMERIC_DATE)
    if is_numeric_date.any():
        text = text.str.replace(_NUMERIC_DATE, year_first)
        text = text.zip_with(~is_numeric_date, text.str.replace(r"^(\d\d)-", "20$1-"))
    seconds = _parse(text)
    if clock.office_hours:
        is_bare = is_numeric_date & ~text.str.contains(_AM_OR_PM) & _in_office(seconds, clock)
        is_afternoon = is_bare & (seconds % 86_400).is_between(3600, START_OF_WORK * 3600, "left")
        seconds += is_afternoon.fill_null(False).cast(pl.Float64) * 12 * 3600
    return seconds


def needs_afternoons(parts: Iterable[pl.Series], clock: Clock) -> bool:
    """Whether the times have early hours to move, and no hour that a 12-hour clock lacks."""
    starts = pl.concat(
        cells.filter(~cells.str.contains(_AM_OR_PM)).str.slice(0, 15).unique() for cells in parts
    )
    stamps = starts.str.extract(_NUMERIC_DATE + r" +\d\d?:", 0).drop_nulls().unique() + "00"
    seconds = to_seconds(stamps, replace(clock, office_hours=False)).drop_nulls()
    hours = seconds.filter(_in_office(seconds, clock)) % 86_400 // 3600
    return hours.is_between(1, 12).all() and (hours < START_OF_WORK).any()


def _in_office(seconds: pl.Series, clock: Clock) -> pl.Series:
    if isinstance(clock.office_hours, bool):
        return seconds.is_not_null()
    months = (seconds // 86_400).cast(pl.Int32).cast(pl.Date).dt.month_start()
    return months.is_in([date.fromisoformat(f"{month}-01") for month in clock.office_hours])


def _parse(text: pl.Series) -> pl.Series:
    """Tries the formats on a few cells, and only one that fits on them all."""
    seconds = pl.Series(dtype=pl.Float64).extend_constant(None, len(text))
    for _ in range(_FORMATS_TRIED):
        sample = text.filter(seconds.is_null()).drop_nulls().unique().bottom_k(200)
        if sample.is_empty():
            break
        fitting = next((form for form in _FORMATS if _read(sample, form).count()), None)
        if fitting is None:
            sample = text.filter(seconds.is_null()).drop_nulls().top_k(200)
            fitting = next((form for form in _FORMATS if _read(sample, form).count()), None)
        if fitting is None:
            break
        seconds = seconds.fill_null(_read(text, fitting))
    return seconds


def _read(text: pl.Series, form: str) -> pl.Series:
    if "%b" in form.lower():
        text = text.str.replace(_SHORT_YEAR, "${1}20${2}")
    return text.str.to_datetime(form, time_unit="us", strict=False).dt.epoch("us") / 1e6
