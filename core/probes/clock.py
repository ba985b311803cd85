"""Finds features that hold a time of day or count up through a capture."""

import polars as pl

from splitproof.core.common.text import listing
from splitproof.core.features.clocks import LEAST_ROWS, find_clocks
from splitproof.core.probes.findings import Detail, MissingInputError, Outcome, flag_if
from splitproof.core.probes.subject import Subject


def clock(context: Subject) -> Outcome:
    numbers = [name for name in context.candidates if context.is_number(name)]
    if not numbers or context.size < LEAST_ROWS:
        raise MissingInputError(f"It needs a numeric feature and {LEAST_ROWS} rows.")
    found = find_clocks(context.tags, pl.DataFrame([context.values[name] for name in numbers]))
    details = [Detail(subject=name, note=note) for name, note in found.items()]
    columns = tuple(detail.subject for detail in details)
    if columns:
        kept = [name for name in columns if name in context.retained]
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
        rows=context.size,
        details=tuple(details),
    )
