"""Finds the separator and the header of a text file from its first lines.

DuckDB, and pyarrow with `csv.Sniffer`, each misread 9 of 23 text forms in `test_saved_forms.py`:
those with titles, blank rows, repeated headers, decimal commas or thousands marks.
"""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from splitproof.core.common.errors import InputError
from splitproof.core.reading import limits
from splitproof.core.reading.numbers import MISSING, NO_NUMBER, looks_numeric

SEPARATORS = "\t;,|"
LINES_SEEN = 60
ZEEK_GAP = "   "
"""IoT-23 joins its labels to Zeek's last field with this."""

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Dialect:
    separator: str
    width: int
    header: tuple[str, ...] | None
    """As typed. None if the file starts with data."""
    lines_above: int
    """Titles and the header."""
    strays: tuple[int, ...] = ()
    """Lines, from 0, to report as malformed: a row of units, or numbers above the header."""
    is_zeek: bool = False
    has_gaps: bool = False
    """Whether `ZEEK_GAP` separates fields too."""


def split_line(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "))
    except csv.Error:
        return line.split(separator)


def sniff(lines: list[str], separator: str | None, name: str) -> Dialect | None:
    """None if the lines are not a table of two columns or more."""
    lines = lines[:LINES_SEEN]
    if lines[0].startswith("#separator"):
        return _zeek(lines)
    if hint := re.fullmatch(r'"?sep=([\t -~])"?', lines[0]):
        lines, separator = ["", *lines[1:]], separator or hint[1]
    found = [_try(lines, mark) for mark in separator or SEPARATORS]
    ranked = sorted(filter(None, found), key=lambda one: one[0], reverse=True)
    if not ranked:
        return None
    best = ranked[0][1]
    limits.check_columns(name, best.width)
    if len(ranked) > 1 and ranked[0][0] == ranked[1][0] and best.header:
        raise InputError(
            f"{name} splits as well at {best.separator!r} as at {ranked[1][1].separator!r}: "
            "choose with --separator."
        )
    return best


def _zeek(lines: list[str]) -> Dialect | None:
    for line in lines:
        if line.startswith("#fields"):
            names = tuple(line.split()[1:])
            return Dialect("\t", len(names), names, 0, is_zeek=True, has_gaps=ZEEK_GAP in line)
    return None


def _try(lines: list[str], separator: str) -> tuple[tuple[int, ...], Dialect] | None:
    """How well the separator fits, and the dialect that it gives."""
    if not any(separator in line for line in lines):
        return None
    rows = [(place, split_line(line, separator)) for place, line in enumerate(lines)]
    rows = [row for row in rows if any(cell.strip() for cell in row[1])]
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    if not widths:
        return None
    width = max(widths, key=lambda width: (widths[width], width))
    dialect = _dialect(rows, separator, width)
    # Names outrank the commonest width: rows that do not fit them are malformed.
    top = rows[0][1]
    if not dialect.header and all(map(_is_word, top)) and len(top) > max(1, width / 2):
        width, dialect = len(top), _dialect(rows, separator, len(top))
    body = [cells for place, cells in rows if place >= dialect.lines_above]
    # Decimal commas split a row too, but into cells that are full of the true separator.
    is_clean = separator != "," or not any(
        all("".join(cells).count(other) >= len(cells) - 1 for cells in body or [[""] * 2])
        for other in ";\t"
    )
    fitting = sum(len(cells) == width for cells in body)
    if not dialect.header and 2 * fitting <= len(body):
        return None
    return (2 * fitting >= len(body), is_clean, dialect.header is not None, fitting, width), dialect


def _dialect(rows: list[Row], separator: str, width: int) -> Dialect:
    full = [cells for _, cells in rows if len(cells) == width]
    if not any(cells[-1].strip() for cells in full):
        # Every row ends in a separator, but the header may not.
        rows = [
            (place, [*cells, ""] if len(cells) == width - 1 else cells) for place, cells in rows
        ]
    every_row, rows = rows, [row for row in rows if len(row[1]) == width]
    later = [cells for _, cells in rows[len(rows) // 2 :]]
    numeric = [i for i in range(width) if 2 * sum(looks_numeric(c[i]) for c in later) >= len(later)]
    leading: list[Row] = []
    for row in rows:
        if not (_is_above_data(row[1], numeric) or (not leading and _counts_up(row[1], later))):
            break
        leading.append(row)
    names = [row for row in leading if 2 * _distinct(row[1]) >= min(width, 4)]
    if not names:
        titles = [place + 1 for place, _ in leading if len(leading) < len(rows)]
        start = max(titles, default=rows[0][0])
        return Dialect(separator, width, None, start, _strays_above(every_row, start))
    if not numeric:
        # With nothing but words, only its place tells the header from a row.
        names = [row for row in names if all(map(str.strip, row[1][1:-1]))][:1] or names[:1]
    place, header = max(names, key=lambda row: _distinct(row[1]))
    units = [
        below
        for below, cells in leading
        if below > place and cells != header and _is_units(cells, numeric)
    ]
    strays = (*_strays_above(every_row, place), *units)
    return Dialect(separator, width, tuple(header), place + 1, strays)


def _strays_above(rows: list[Row], start: int) -> tuple[int, ...]:
    """What lies above the table is its title, unless it looks like data."""
    return tuple(place for place, cells in rows if place < start and not _is_prose(cells))


def _is_units(cells: list[str], numeric: list[int]) -> bool:
    words = sum(_is_word(cells[i]) and cells[i].strip() not in NO_NUMBER for i in numeric)
    return 2 * words >= len(numeric) > 0 or all(cell.strip() in MISSING for cell in cells)


def _is_word(cell: str) -> bool:
    return cell.strip() not in MISSING and not looks_numeric(cell)


def _is_prose(cells: list[str]) -> bool:
    return sum(map(looks_numeric, cells[:1])) == 0 and sum(map(looks_numeric, cells)) < 2


def _distinct(cells: list[str]) -> int:
    return len({cell.strip() for cell in cells} - {""})


def _is_above_data(cells: list[str], numeric: list[int]) -> bool:
    numbers = sum(looks_numeric(cells[i]) for i in numeric)
    is_title = not any(cell.strip() for cell in cells[2:]) and len(cells) > 3 and _is_word(cells[0])
    return is_title or numbers == 0 or numbers < sum(_is_word(cells[i]) for i in numeric)


def _counts_up(cells: list[str], later: list[list[str]]) -> bool:
    """pandas names the columns of an array 0, 1, 2 and so on."""
    digits = [cell for cell in cells if cell.isdecimal()]
    is_count = digits == [str(number) for number in range(len(digits))]
    named = [place for place, cell in enumerate(cells) if not cell.isdecimal()]
    is_data = any(looks_numeric(cells[i]) or row[i] == cells[i] for i in named for row in later)
    return is_count and len(digits) >= 3 and not is_data
