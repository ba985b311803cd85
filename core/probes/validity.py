"""Finds values that cannot be right, columns that say nothing and classes too small to score."""

import re

import numpy as np
import polars as pl

from splitproof.core.common.text import listing
from splitproof.core.probes.context import ProbeContext
from splitproof.core.probes.results import Detail, MissingInputError, ProbeOutcome, flag_if

AMOUNTS = frozenset(
    ["len", "length", "size", "bytes", "byts", "packets", "pkts", "count", "duration", "dur", "iat"]
)
SIGNED = frozenset(["diff", "delta", "cov", "covariance", "skew", "log", "ratio", "z", "scaled"])
# More negatives than this, and the column was standardised rather than corrupted.
MOST_CORRUPT = 0.2
SMALL_CLASS = 100


def validity(context: ProbeContext) -> ProbeOutcome:
    numbers = [name for name in context.candidates if context.is_number(name)]
    if not numbers:
        raise MissingInputError("It needs a numeric feature.")
    faults = [
        Detail(subject=name, note=note)
        for name in numbers
        if (note := _fault(name, context.numbers(name)))
    ]
    constant = [name for name in context.candidates if context.values[name].n_unique() == 1]
    sizes = context.labelled.group_by(pl.col("class").cast(pl.String)).len().sort("len", "class")
    small = sizes.filter(pl.col("len") < SMALL_CLASS).collect(engine="streaming")
    columns = tuple(fault.subject for fault in faults)
    sentences = [
        f"Impossible values occur in {listing(columns)}."
        if faults
        else "No value is infinite, and no length, count or duration has stray negative values."
    ]
    if constant:
        sentences.append(f"Constant columns: {listing(constant)}.")
    if len(small):
        sentences.append(f"Classes of under {SMALL_CLASS} rows: {listing(small['class'])}.")
    return ProbeOutcome(
        status=flag_if(faults),
        message=" ".join(sentences),
        value=len(faults),
        columns=columns,
        rows=context.size,
        details=(
            *faults,
            *(Detail(subject=c, note=f"Rows: {n}, too few to score.") for c, n in small.rows()),
            *(Detail(subject=name, note="One value throughout the sample.") for name in constant),
        ),
    )


def _fault(name: str, values: np.ndarray) -> str | None:
    if infinite := int(np.isinf(values).sum()):
        return f"Infinite values: {infinite:,}. Splitproof treats them as missing."
    words = set(re.findall("[a-z]+", name.lower()))
    # Many extractors write -1 for "does not apply".
    negative = int(((values < -1e-6) & (values != -1)).sum())
    if words & AMOUNTS and not words & SIGNED and 0 < negative < MOST_CORRUPT * len(values):
        return f"Negative values: {negative:,}. A counter may have overflowed."
    return None
