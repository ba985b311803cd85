"""Checks that a model is not trained on the future of its test rows."""

import polars as pl

from splitproof.core.common.text import percent
from splitproof.core.probes.findings import MissingInputError, Outcome, flag_if
from splitproof.core.probes.subject import Subject


def time_order(context: Subject) -> Outcome:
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
    return Outcome(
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
