"""Tests whether features that are each safe alone give the device away together."""

import numpy as np
import polars as pl

from splitproof.core.common.text import listing, percent
from splitproof.core.measures.counts import crosstab
from splitproof.core.measures.sampling import halves, subsample
from splitproof.core.probes.context import ProbeContext
from splitproof.core.probes.forest import score_forest
from splitproof.core.probes.results import MissingInputError, ProbeOutcome, flag_if

MOST_DEVICES, LEAST_ROWS, ROWS = 30, 20, 12_000
TOLERATED = 0.1


def device_probe(context: ProbeContext) -> ProbeOutcome:
    context.need_devices()
    if not context.retained:
        raise MissingInputError("The run retained no feature.")
    # A test row that copies a training row would name its device from memory.
    twin, split = pl.col("twin"), pl.col("split")
    is_copy = (split == "test") & (twin >= 0) & (split == "train").any().over(twin)
    is_usable = (context.device >= 0) & ~context.tags.select(is_copy).to_series().to_numpy()
    sizes = np.bincount(context.device[is_usable])
    largest = np.argsort(-sizes, kind="stable")[:MOST_DEVICES]
    largest = largest[sizes[largest] >= LEAST_ROWS]
    if len(largest) < 2:
        raise MissingInputError(f"It needs two devices with {LEAST_ROWS} rows each.")
    rows = np.flatnonzero(is_usable & np.isin(context.device, largest))
    rows = subsample(rows, ROWS, context.seed)
    device = np.sort(largest).searchsorted(context.device).clip(max=len(largest) - 1)
    train, test = halves(rows, device, context.seed)
    table = crosstab(context.y[train], device[train], (len(context.classes), len(largest)))
    by_class = float((table.argmax(axis=1)[context.y[test]] == device[test]).mean())
    if by_class > 0.99:
        raise MissingInputError("The class alone names the device, so features can add nothing.")
    x = np.column_stack([context.ranks(context.retained), context.y.astype(np.float32)])
    scored = score_forest(x, device, train, test, seed=context.seed, trees=20)
    accuracy = float(np.trace(scored.counts) / len(test))
    gain = max(0.0, (accuracy - by_class) / (1 - by_class))
    noise = 3 * np.sqrt(2 * by_class * (1 - by_class) / len(test))
    is_named = gain > TOLERATED and accuracy - by_class > noise
    telling = [context.retained[i] for i in np.argsort(-scored.gain[:-1])[:5]] if is_named else []
    return ProbeOutcome(
        status=flag_if(is_named),
        message=(
            f"Among {len(largest)} devices, the retained features and the class name the right one "
            f"for {percent(accuracy)} of rows. The class alone does for {percent(by_class)}."
            + (f" Most telling: {listing(telling)}." if telling else "")
        ),
        value=gain,
        columns=tuple(telling),
        rows=len(rows),
    )
