"""Finds features that hold a time of day or count up through a capture."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from splitproof.core.common.text import percent
from splitproof.core.datasets.times import EPOCH_UNITS

# Unix seconds from late 2004 to 2036: past 2**30 and short of 2**31, which sizes and masks favour.
EARLIEST, LATEST = 1.1e9, 2.1e9
HALF_A_YEAR = 1.6e7
LEAST_ROWS = 20
IN_STEP = 0.9
MOST_GROUPS, ROWS_PER_GROUP = 30, 200


def find_clocks(tags: pl.DataFrame, values: pl.DataFrame) -> dict[str, str]:
    """The numeric columns that hold a clock, each with the evidence. Rows are in source order."""
    captures = tags.with_row_index().group_by("source_file", "class", maintain_order=True)
    groups = [rows.to_numpy() for rows in captures.agg("index")["index"] if len(rows) >= LEAST_ROWS]
    groups = [_spaced(rows) for rows in sorted(groups, key=len, reverse=True)[:MOST_GROUPS]]
    position, time = (tags[name].cast(pl.Float64).to_numpy() for name in ("source_row", "time"))
    orders = [("the order of the rows in their files", position, groups)]
    if np.isfinite(time).any():
        everything = [_spaced(np.arange(len(tags)))]
        orders += [("the time column", time, everything), ("the time in each file", time, groups)]
    found = {}
    for column in values.get_columns():
        if column.dtype != pl.String:
            numbers = column.cast(pl.Float64).to_numpy()
            steps = (_in_step(numbers, *order) for order in orders)
            if note := _calendar(numbers) or next(filter(None, steps), None):
                found[column.name] = note
    return found


def _spaced(rows: np.ndarray) -> np.ndarray:
    return rows[:: max(1, len(rows) // ROWS_PER_GROUP)]


def _calendar(values: np.ndarray) -> str | None:
    """Dates crowd within months of each other. Large counts spread over their magnitude."""
    for unit, scale in EPOCH_UNITS.items():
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
