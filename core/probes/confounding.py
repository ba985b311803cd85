"""Finds classes that cannot be told from their source, and sessions on both sides of the split."""

import numpy as np
import polars as pl

from splitproof.core.common.text import listing, percent
from splitproof.core.probes.context import ProbeContext
from splitproof.core.probes.results import Detail, MissingInputError, ProbeOutcome, flag_if
from splitproof.core.splits.folds import session_columns, sessions

ENOUGH_SOURCES = 3
TOLERATED_SESSION_SHARE = 0.01


def confounding(context: ProbeContext) -> ProbeOutcome:
    sources = {"device": "devices"} if context.has_devices else {}
    if context.has_captures:
        sources["source_file"] = "files"
    sentences, details, confounded, untraced = [], [], set(), []
    for column, plural in sources.items():
        found = _origins(context, column)
        narrow = found.filter(pl.col("origins").list.len() < ENOUGH_SOURCES)
        if column == "device":
            untraced = sorted(set(context.labels) - set(found["class"]))
        confounded |= set(narrow["class"])
        details += [
            Detail(subject=name, note=f"Only in these {plural}: {listing(origins)}.")
            for name, origins in narrow.iter_rows()
        ]
        if len(narrow):
            sentences.append(
                f"{len(narrow)} of {len(context.labels)} classes come from fewer than three "
                f"{plural}: {listing(narrow['class'], 4)}."
            )
            if column == "device":
                sentences += _busiest_sole_sender(narrow)
    shared, keys = _shared_sessions(context)
    if is_shared := shared > TOLERATED_SESSION_SHARE:
        sentences.append(
            f"{percent(shared)} of the sampled test rows belong to a session (two addresses and "
            "ports) that train also holds."
        )
    if untraced:
        sentences.append(f"No row names a device in: {listing(untraced)}.")
    if not sentences:
        if not context.has_devices:
            raise MissingInputError("The data has no device column. Name one with --device.")
        sentences.append(f"Every class comes from three or more {' and '.join(sources.values())}.")
    if context.has_captures and (spanning := _spanning_files(context)):
        sentences.append(f"Files with rows in both train and test: {spanning:,}.")
    return ProbeOutcome(
        status=flag_if(confounded or is_shared, is_open=untraced),
        message=" ".join(sentences),
        value=len(confounded),
        columns=(*context.card.names("device"), *(keys if is_shared else ())),
        rows=context.input_rows,
        details=tuple(details),
    )


def _origins(context: ProbeContext, column: str) -> pl.DataFrame:
    """Up to three of each class's devices or files."""
    return (
        context.labelled.select("class", column)
        .drop_nulls()
        .unique()
        .cast(pl.String)
        .group_by("class")
        .agg(origins=pl.col(column).sort().head(ENOUGH_SOURCES))
        .sort("class")
        .collect(engine="streaming")
    )


def _busiest_sole_sender(narrow: pl.DataFrame) -> list[str]:
    sole = narrow.filter(pl.col("origins").list.len() == 1)["origins"].list.first()
    busiest = sole.value_counts().sort("count", "origins", descending=[True, False]).head(1)
    return [f"{device} alone sends {count} of them." for device, count in busiest.iter_rows()]


def _spanning_files(context: ProbeContext) -> int:
    sides = context.population.filter(pl.col("split").is_in(["train", "test"]))
    files = sides.select("source_file", "split").unique().collect(engine="streaming")
    return len(files) - files["source_file"].n_unique()


def _shared_sessions(context: ProbeContext) -> tuple[float, list[str]]:
    """Either direction counts, since a split by sender still parts a request from its reply."""
    if not (keys := session_columns(context.card)):
        return 0.0, []
    session = sessions(context.card, context.values)
    train, test = session[context.rows_in("train")], session[context.rows_in("test")]
    return float(np.isin(test, train[train >= 0]).sum()) / max(1, len(test)), keys
