"""The rows of a run that a bench uses, labelled for its task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.text import listing
from splitproof.core.datasets.columns import positions_in
from splitproof.core.datasets.taxonomy import UNLABELLED
from splitproof.core.models.folds import has_twin_in, inner_folds
from splitproof.core.models.metrics import BINARY_LABELS
from splitproof.core.models.results import SHARES, BenchSettings, Task
from splitproof.core.models.zoo import Model
from splitproof.core.runs.records import ASSIGNMENTS
from splitproof.core.runs.run import Run
from splitproof.core.runs.samples import Samples

IS_TEST_TWIN = pl.col("reason") == "test_twin"
MAX_LABELS = 150
OTHER_DEVICES = "(other devices)"


@dataclass(frozen=True)
class TaskData:
    settings: BenchSettings
    features: tuple[str, ...]
    """For the models that bring no list of their own."""
    labels: tuple[str, ...]
    benign: np.ndarray | None
    """Per label, whether it is benign. None when the labels do not tell."""
    train: Samples
    validation: Samples
    test: Samples
    twins: Samples
    """Test rows that the run quarantined as twins."""
    notes: tuple[str, ...]

    @property
    def is_binary(self) -> bool:
        return self.settings.task == "binary"


def load_task(run: Run, settings: BenchSettings, models: Sequence[Model]) -> TaskData:
    """Without models, only the user's own predictions are scored, and no values are read."""
    trains = bool(models)
    is_shared = any(model.features is None for model in models)
    features = _columns(run, settings) if is_shared else []
    columns = list(dict.fromkeys([*features, *own_features(run, models)]))
    read = {name: run.rows(name, columns, settings.limit(name), settings.seed) for name in SHARES}
    cut = [f"{len(r):,} of {r.total:,} {name}" for name, r in read.items() if len(r) < r.total]
    notes = [f"A stratified sample that keeps rare classes: {listing(cut)} rows."] if cut else []
    if len(read["test"]) < read["test"].total:
        notes.append(
            "Test rows are weighted by class, so scores and confusion matrices are estimates "
            "for the whole test split."
        )
    blank = [entry.rows for entry in run.measurements.split.classes if entry.name == UNLABELLED]
    if unlabelled := sum(rows.total - rows.quarantine for rows in blank):
        notes.append(f"{unlabelled:,} rows without a label are left out.")
    if dropped := len(set(columns) - set(run.retained)):
        notes.append(
            f"The verdict does not cover {dropped} of these features: the run dropped them."
        )
    rows = dict(read)
    lines = pl.scan_parquet(run.file(ASSIGNMENTS), glob=False)
    seen = (
        lines.filter(split="train")
        .select(pl.col("device").drop_nulls().unique())
        .collect()["device"]
    )
    rows["twins"] = run.rows(
        "quarantine", columns, settings.limit("test"), settings.seed, where=IS_TEST_TWIN
    )
    for split in "train", "validation":
        if leaked := rows[split].tags["holdout"].sum():
            notes.append(f"{leaked:,} holdout rows in {split} are left out.")
            rows[split] = rows[split].filter(~rows[split].tag("holdout"))
    if not len(rows["validation"]) and trains:
        rows["train"], rows["validation"] = _borrow(rows["train"], settings)
        notes.append(f"{len(rows['validation']):,} training rows stand in for validation.")
    truth = truth_of(settings.task, rows["train"].tags)
    if settings.task == "device":
        rows = _on_shared_devices(rows, seen, notes)
    device_seen = pl.col("device").is_in(seen.implode())
    tags = {
        split: part.tags.with_columns(truth=truth, device_seen=device_seen)
        for split, part in rows.items()
    }
    labels, benign = labels_of(pl.concat(tags.values()), settings.task)
    code = positions_in(labels, pl.col("truth")).cast(pl.Int64)
    parts = {
        split: replace(part, tags=tags[split].with_columns(code=code))
        for split, part in rows.items()
    }
    notes += _check(parts["train"], parts["test"], settings, trains)
    return TaskData(settings, tuple(features), labels, benign, **parts, notes=tuple(notes))


def _columns(run: Run, settings: BenchSettings) -> list[str]:
    if not run.candidates:
        raise InputError("This run has no feature column: audit again with fewer columns dropped.")
    if settings.features == "retained" and not run.retained:
        raise InputError(
            "This run retained no feature: train with --features all, or audit again with "
            "looser guards."
        )
    return list(run.retained if settings.features == "retained" else run.candidates)


def default_features(run: Run) -> tuple[str, list[str]]:
    """With the note that says why, where it is not the retained ones."""
    gates = run.judgement.gates
    failed = [
        name
        for name in ("feature_support", "signal_retention")
        if name in gates and gates[name].status == "FAIL"
    ]
    if not failed or set(run.retained) >= set(run.candidates):
        return "retained", []
    return "all", [
        f"Trained on all candidates, since the retained features fail {' and '.join(failed)}. "
        "--features retained trains on those alone."
    ]


def own_features(run: Run, models: Sequence[Model]) -> list[str]:
    """The columns that models list as theirs."""
    listed = [(model.name, name) for model in models for name in model.features or ()]
    for model, name in listed:
        require_usable(run, name, f"The model {model}")
    return [name for _, name in listed]


def require_usable(run: Run, column: str, asker: str) -> None:
    roles = {one.name: one.role for one in run.card.columns}
    if column not in roles:
        raise InputError(f"{asker} asks for the column {column!r}: {choices(column, roles)}")
    if roles[column] == "label":
        raise InputError(f"{asker} asks for {column!r}, which is the label or a copy of it.")


def _borrow(train: Samples, settings: BenchSettings) -> tuple[Samples, Samples]:
    if not settings.borrow_validation:
        raise InputError(
            "This run has no validation rows, which thresholds and early stopping need: add "
            "--borrow-validation to set part of train aside, or make the run again with a "
            "validation set."
        )
    fold = inner_folds(train.tags, settings.task != "device", settings.seed)
    kept, aside = train.filter(fold != fold.max()), train.filter(fold == fold.max())
    aside = aside.filter(~has_twin_in(aside, kept))
    if not len(aside):
        raise InputError("Train is too small to lend validation rows: add a validation set.")
    return kept, aside


def truth_of(task: Task, train: pl.DataFrame) -> pl.Expr:
    if task == "binary":
        return pl.when("benign").then(pl.lit("benign")).otherwise(pl.lit("attack"))
    column = pl.col(task)
    if train[task].is_null().all():
        raise InputError(f"This dataset names no {task} for its rows: choose another task.")
    if task != "device":
        return column.fill_null("(none)")
    sizes = train["device"].drop_nulls().value_counts().sort("count", "device", descending=True)
    largest = sizes["device"].head(MAX_LABELS - 1).implode()
    return pl.when(column.is_in(largest)).then(column).otherwise(pl.lit(OTHER_DEVICES))


def _on_shared_devices(
    rows: dict[str, Samples], seen: pl.Series, notes: list[str]
) -> dict[str, Samples]:
    kept = {
        split: part.filter(part.tags["device"].is_in(seen.implode()).fill_null(False).to_numpy())
        for split, part in rows.items()
    }
    if kept["test"].tag("holdout").all() or not len(kept["validation"]):
        raise InputError(
            "The device task needs devices that occur in every split, and this run keeps them "
            "apart: audit again with --split random or --split time."
        )
    if dropped := len(rows["test"]) - len(kept["test"]):
        notes.append(f"{dropped:,} test rows whose device is not in train are left out.")
    return kept


def labels_of(tags: pl.DataFrame, task: Task) -> tuple[tuple[str, ...], np.ndarray | None]:
    if task == "binary":
        return BINARY_LABELS, np.array([True, False])
    found = tags.group_by("truth").agg(pl.col("benign").mean()).sort("truth")
    if len(found) > MAX_LABELS:
        raise InputError(
            f"The {task} task has {len(found):,} labels, and the limit is {MAX_LABELS}: "
            "check the label column, or choose --task binary."
        )
    benign = found["benign"].to_numpy()
    tells = task != "device" and set(benign) == {0, 1}
    return tuple(found["truth"]), benign == 1 if tells else None


def _check(train: Samples, test: Samples, settings: BenchSettings, trains: bool) -> list[str]:
    learned = set(train.tags["truth"].unique())
    tested = set(test.tags.filter(~pl.col("holdout"))["truth"].unique())
    if len(learned) < 2 and trains:
        other = "choose --task class, " if train.tags["class"].n_unique() > 1 else ""
        raise InputError(
            f"Train holds only {listing(learned) or 'holdout'} rows, so the {settings.task} task "
            f"has nothing to tell apart: {other}add the missing traffic, or audit again with "
            "another --split."
        )
    if not tested:
        raise InputError(
            "Test holds no row of a known class: audit again with another --split or --holdout."
        )
    notes = []
    if tested - learned:
        notes.append(f"In test but never in train: {listing(sorted(tested - learned))}.")
    if learned - tested:
        notes.append(f"Not in test, so not scored: {listing(sorted(learned - tested))}.")
    return notes
