"""The rows of a run that an evaluation uses: labelled for its task, whatever split they are in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.text import listing
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.columns import Encoded, positions_in
from splitproof.core.datasets.taxonomy import UNLABELLED
from splitproof.core.datasets.twins import sign
from splitproof.core.evaluation.results import EvaluationSettings
from splitproof.core.features.clocks import find_clocks
from splitproof.core.models.folds import distinct_rows, distinct_values
from splitproof.core.models.results import Task
from splitproof.core.models.task import labels_of, own_features, require_usable, truth_of
from splitproof.core.models.zoo import Model
from splitproof.core.runs.run import Run
from splitproof.core.runs.samples import Samples
from splitproof.core.splits.folds import session_columns, sessions
from splitproof.core.splits.settings import QUARANTINE, SPLITS

# The folds of one level then take about a gigabyte.
SAMPLE_ROWS, SAMPLE_CELLS = 500_000, 20_000_000
EVERY_SPLIT = (*SPLITS, QUARANTINE)


@dataclass(frozen=True)
class Dataset:
    card: DatasetCard
    known: Samples
    """In source order. Their tags are the run's, with `truth`, `code`, `session` and `group`."""
    holdouts: Samples
    labels: tuple[str, ...]
    benign: np.ndarray | None
    """Per label, whether it is benign. None when the labels do not tell."""
    features: tuple[str, ...]
    signed: tuple[str, ...] = ()
    left_out: tuple[tuple[str, str], ...] = ()
    available: int = 0
    notes: tuple[str, ...] = ()


def default_sample(run: Run) -> int:
    return min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, len(run.candidates)))


def usable_classes(card: DatasetCard) -> list[str]:
    return [one.name for one in card.classes if one.resolved and one.name != UNLABELLED]


def load_dataset(run: Run, settings: EvaluationSettings, models: Sequence[Model]) -> Dataset:
    card, candidates = run.card, run.candidates
    if not candidates:
        raise InputError("This run has no feature column: audit again with fewer columns dropped.")
    listed = () if isinstance(settings.features, str) else settings.features
    for name in listed:
        require_usable(run, name, "--features")
    columns = [column.name for column in card.columns]
    if wrong := [name for name in settings.group if name not in columns]:
        raise InputError(
            f"There is no column {wrong[0]!r} to group by: {choices(wrong[0], columns)}"
        )
    asked = [*listed, *own_features(run, models)]
    read = dict.fromkeys([*candidates, *asked, *settings.group, *session_columns(card)])
    is_usable = pl.col("class").is_in(usable_classes(card))
    rows = run.rows(EVERY_SPLIT, list(read), settings.sample or None, settings.seed, is_usable)
    values = rows.values.rechunk()
    clocks = find_clocks(rows.tags, rows.only(candidates).values)
    signed = tuple(name for name in candidates if name not in clocks)
    if not signed:
        raise InputError(f"Every feature holds a clock, so none is left: {listing(clocks)}.")
    tags = rows.tags.with_columns(
        holdout=pl.col("class").is_in(list(settings.holdouts)),
        session=sessions(card, values),
        # A clock makes every row unique, and so hides the twins from the run's signatures.
        twin=twin_numbers(values, signed) if clocks else "twin",
    )
    if settings.group:
        tags = tags.with_columns(
            group=distinct_values(rows.only(settings.group).values.to_struct())[1]
        )
    known, holdouts, labels, benign = labelled(Samples(tags, values), settings.task)
    copies = [
        (c.name, c.reason) for c in card.columns if c.role == "label" and c.name != card.label
    ]
    left_out = [*copies, *((name, why) for name, why in clocks.items() if name not in asked)]
    notes = []
    if len(rows) < rows.total:
        notes.append(
            f"A stratified sample that keeps rare classes: {len(rows):,} of {rows.total:,} rows, "
            "weighted back to the real class mix in the fit and in the scores. Twins are looked "
            "for among these rows."
        )
    if unusable := run.measurements.split.rows.total - rows.total:
        notes.append(f"{unusable:,} rows without a label that the profile knows are left out.")
    if left_out:
        notes.append(f"Left out as clocks or copies of the label: {listing(dict(left_out), 20)}.")
    if risky := [name for name in dict.fromkeys(asked) if name not in signed]:
        notes.append(
            f"Used as asked, though they are identifiers, clocks or dropped: {listing(risky, 20)}."
        )
    notes += [
        f"{m.name} uses its own features: {listing(m.features)}." for m in models if m.features
    ]
    return Dataset(
        card,
        known,
        holdouts,
        labels,
        benign,
        features=listed or signed,
        signed=signed,
        left_out=tuple(left_out),
        available=rows.total,
        notes=tuple(notes),
    )


def labelled(
    rows: Samples, task: Task
) -> tuple[Samples, Samples, tuple[str, ...], np.ndarray | None]:
    """The rows of known classes and of holdouts, the task's labels, and which are benign."""
    tags = rows.tags.with_columns(truth=truth_of(task, rows.tags))
    known = tags.filter(holdout=False)
    if (found := known["truth"].unique().sort()).len() < 2:
        other = ": choose --task class" if known["class"].n_unique() > 1 else ""
        raise InputError(
            f"The {task} task has nothing to tell apart, as every row is {listing(found)}{other}."
        )
    labels, benign = labels_of(known, task)
    truth = pl.when(pl.col("truth").is_in(labels)).then("truth")
    code = positions_in(labels, truth).cast(pl.Int64).fill_null(-1)
    rows, is_holdout = Samples(tags.with_columns(code=code), rows.values), rows.tag("holdout")
    return rows.filter(~is_holdout), rows.filter(is_holdout), labels, benign


def twin_numbers(values: pl.DataFrame, names: Sequence[str]) -> np.ndarray:
    """Equal for the rows that have one signature over these columns."""
    return distinct_rows(sign({n: Encoded.of(values[n]) for n in names}, len(values)))[1]
