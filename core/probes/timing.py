"""Probes for time: features that hold a clock, and training on the future."""

import polars as pl

from splitproof.core.common.text import listing, percent
from splitproof.core.features.clocks import LEAST_ROWS, find_clocks
from splitproof.core.probes.context import ProbeContext
from splitproof.core.probes.results import Detail, MissingInputError, ProbeOutcome, flag_if


def clock(context: ProbeContext) -> ProbeOutcome:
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
    return ProbeOutcome(
        status=flag_if(columns),
        message=message,
        value=len(columns),
        columns=columns,
        rows=context.size,
        details=tuple(details),
    )


def time_order(context: ProbeContext) -> ProbeOutcome:
    if not context.has_time:
        raise MissingInputError("The data has no time column. Name one with --time.")
    time, split = pl.col("time"), pl.col("split")
    timed = context.timeline.filter(time.is_not_null(), time.is_not_nan())
    train, test = timed.filter(split == "train"), timed.filter(split == "test")
    first_test = test.select(time.min()).collect(engine="streaming").item()
    last_train = train.select(time.max()).collect(engine="streaming").item()
    if first_test is None or last_train is None:
        raise MissingInputError("Train or test has no row with a time.")
    late, trained = train.select((time > first_test).sum(), pl.len()).collect().row(0)
    early, tested = test.select((time < last_train).sum(), pl.len()).collect().row(0)
    return ProbeOutcome(
        status=flag_if(late),
        message=(
            f"Of the training rows, {percent(late / trained)} are later than the first test row. "
            f"Of the test rows, {percent(early / tested)} are earlier than the last training row. "
            "So the score does not measure detection of future traffic."
            if late
            else "No training row is later than any test row."
        ),
        value=late / trained,
        columns=tuple(context.card.names("time")),
        rows=trained + tested,
    )
