"""CSV that a spreadsheet shows as text, and never runs."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def inert(cell: object) -> object:
    """
    >>> inert("=1+1"), inert(-1)
    ("'=1+1", -1)
    """
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def csv_text(rows: Iterable[Mapping[str, object]], header: Sequence[str] = ()) -> str:
    """`header` is needed only where there may be no row."""
    rows = list(rows)
    names = list(header or dict.fromkeys(name for row in rows for name in row))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(inert, names))
    writer.writerows([inert(row.get(name)) for name in names] for row in rows)
    return text.getvalue()


def write_csv(path: Path, rows: Iterable[Mapping[str, object]], header: Sequence[str] = ()) -> None:
    path.write_text(csv_text(rows, header), encoding="utf-8", newline="")
