"""Finds the separator and the header of a text file from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from splitproof.core.common.errors import InputError
from splitproof.core.datasets import limits
from splitproof.core.datasets.numbers import MISSING, looks_numeric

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
    """Lines from 0 that lie under the header but are not data, such as a row of units."""
    is_zeek: bool = False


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
            return Dialect("\t", len(names), names, 0, is_zeek=True)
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
    # Names outrank the commonest width: a short file may have more cut rows than whole ones.
    named = [len(cells) for _, cells in rows[:1] if _is_all_names(cells) and len(cells) > 1]
    width = max(widths, key=lambda width: (widths[width], width))
    if named and named[0] > width and not _dialect(rows, separator, width).header:
        width = named[0]
    dialect = _dialect(rows, separator, width)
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
    first_row = rows[0][0]
    later = [cells for _, cells in rows[len(rows) // 2 :]]
    numeric = [i for i in range(width) if 2 * sum(looks_numeric(c[i]) for c in later) >= len(later)]
    leading: list[Row] = []
    for row in rows:
        if not (_is_above_data(row[1], numeric) or (not leading and _counts_up(row[1]))):
            break
        leading.append(row)
    if not numeric:
        leading = leading[:3]
    if not leading or 2 * max(_distinct(cells) for _, cells in leading) < min(width, 4):
        titles = [place + 1 for place, _ in leading if len(leading) < len(rows)]
        # Lines above the first whole row are titles, unless they hold numbers too.
        cut = [place for place, cells in every_row if place < first_row and not _is_prose(cells)]
        return Dialect(separator, width, None, min(cut, default=max(titles, default=first_row)))
    place, header = max(leading, key=lambda row: _distinct(row[1]))
    strays = [
        below
        for below, cells in leading
        if below > place
        and cells != header
        and numeric
        and (2 * sum(_is_word(cells[i]) for i in numeric) >= len(numeric) or _is_all_blank(cells))
    ]
    return Dialect(separator, width, tuple(header), place + 1, tuple(strays))


def _is_word(cell: str) -> bool:
    return cell.strip() not in MISSING and not looks_numeric(cell)


def _is_all_names(cells: list[str]) -> bool:
    return all(map(_is_word, cells))


def _is_all_blank(cells: list[str]) -> bool:
    return all(cell.strip() in MISSING for cell in cells)


def _is_prose(cells: list[str]) -> bool:
    return sum(map(looks_numeric, cells[:1])) == 0 and sum(map(looks_numeric, cells)) < 2


def _distinct(cells: list[str]) -> int:
    return len({cell.strip() for cell in cells} - {""})


def _is_above_data(cells: list[str], numeric: list[int]) -> bool:
    numbers = sum(looks_numeric(cells[i]) for i in numeric)
    is_title = not any(cell.strip() for cell in cells[2:]) and len(cells) > 3 and _is_word(cells[0])
    return is_title or numbers == 0 or numbers < sum(_is_word(cells[i]) for i in numeric)


def _counts_up(cells: list[str]) -> bool:
    """pandas names the columns of an array 0, 1, 2 and so on."""
    digits = [cell for cell in cells if cell.isdecimal()]
    is_count = digits == [str(number) for number in range(len(digits))]
    return is_count and len(digits) >= 3 and sum(map(looks_numeric, cells)) == len(digits)
