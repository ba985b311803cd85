"""Finds features that hold a time of day or count up through a capture."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from splitproof.core.common.errors import listing
from splitproof.core.probes.findings import Detail, MissingInputError, Outcome, flag_if, percent
from splitproof.core.probes.subject import Subject

# Unix seconds from late 2004 to 2036: past 2**30 and short of 2**31, which sizes and masks favour.
EARLIEST, LATEST = 1.1e9, 2.1e9
UNITS = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
HALF_A_YEAR = 1.6e7
LEAST_ROWS = 20
IN_STEP = 0.9
MOST_GROUPS, ROWS_PER_GROUP = 30, 200


def clock(subject: Subject) -> Outcome:
    numbers = [name for name in subject.candidates if subject.is_number(name)]
    if not numbers or subject.size < LEAST_ROWS:
        raise MissingInputError(f"It needs a numeric feature and {LEAST_ROWS} rows.")
    captures = subject.tags.with_row_index().group_by("source_file", "class", maintain_order=True)
    groups = [np.array(rows) for rows in captures.agg("index")["index"] if len(rows) >= LEAST_ROWS]
    groups = [_spaced(rows) for rows in sorted(groups, key=len, reverse=True)[:MOST_GROUPS]]
    orders = [("the order of the rows in their files", subject.tag("source_row"), groups)]
    if subject.has_time:
        time, everything = subject.tag("time"), [_spaced(np.arange(subject.size))]
        orders += [("the time column", time, everything), ("the time in each file", time, groups)]
    details = []
    for name in numbers:
        values = subject.numbers(name)
        steps = (_in_step(values, *order) for order in orders)
        if note := _calendar(values) or next(filter(None, steps), None):
            details.append(Detail(subject=name, note=note))
    columns = tuple(detail.subject for detail in details)
    if columns:
        kept = [name for name in columns if name in subject.retained]
        message = (
            f"{listing(columns)} {'holds' if len(columns) == 1 else 'hold'} a clock, which tells "
            "a model when a row was captured. "
            + (f"This run still uses {listing(kept)}." if kept else "This run uses none.")
        )
    else:
        message = f"None of {len(numbers)} numeric features holds a date or follows time or order."
    return Outcome(
        status=flag_if(columns),
        message=message,
        value=len(columns),
        columns=columns,
        rows=subject.size,
        details=tuple(details),
    )


def _spaced(rows: np.ndarray) -> np.ndarray:
    return rows[:: max(1, len(rows) // ROWS_PER_GROUP)]


def _calendar(values: np.ndarray) -> str | None:
    """Dates crowd within months of each other. Large counts spread over their magnitude."""
    for unit, scale in UNITS.items():
        nearby = values[(values > EARLIEST * scale / 1.5) & (values < LATEST * scale * 1.5)] / scale
        plausible = np.sort(nearby[(nearby > EARLIEST) & (nearby < LATEST)])
        if len(plausible) < LEAST_ROWS:
            continue
        middle = plausible[len(plausible) // 2]
        crowd = plausible[np.abs(plausible - middle) < HALF_A_YEAR]
        if len(crowd) > len(nearby) / 2 and len(np.unique(crowd)) >= LEAST_ROWS / 2:
            month = datetime.fromtimestamp(middle, UTC)
            share = percent(len(crowd) / len(values))
            return f"{share} of its values are Unix {unit} around {month:%B %Y}."
    return None


def _in_step(
    values: np.ndarray, name: str, order: np.ndarray, groups: list[np.ndarray]
) -> str | None:
    """Rank correlation within each group, so that files sorted by class do not count."""
    if not groups:
        return None
    rows = np.concatenate(groups)
    group = np.repeat(np.arange(len(groups)), [len(members) for members in groups])
    frame = pl.DataFrame({"group": group, "value": values[rows], "order": order[rows]}).drop_nans()
    # A column of few values that follows the order is a sorted setting, not a clock.
    if frame["value"].n_unique() < max(LEAST_ROWS, frame["order"].n_unique() / 2):
        return None
    each = frame.group_by("group", maintain_order=True).agg(
        pl.len(), rho=pl.corr("value", "order", method="spearman").fill_nan(0).fill_null(0)
    )
    strength = abs(float(np.average(each["rho"], weights=each["len"])))
    return f"It follows {name} (rank correlation {strength:.2f})." if strength >= IN_STEP else None
