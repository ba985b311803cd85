"""One level's experiment: its folds, what each fold's training rows held, and the predictions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress, silent
from splitproof.core.evaluation.dataset import Dataset
from splitproof.core.evaluation.results import FoldSummary, LevelFolds
from splitproof.core.features.measures import measure_sample
from splitproof.core.features.selection import Guards, select
from splitproof.core.measures.sampling import cap_classes
from splitproof.core.models.folds import Fold
from splitproof.core.models.predictions import Predictions
from splitproof.core.models.results import Cost, Failure, TrainingSettings
from splitproof.core.models.training import Job, fit_all
from splitproof.core.models.zoo import Model
from splitproof.core.runs.samples import Samples
from splitproof.core.splits.folds import Folds, Level, make_folds, why_not
from splitproof.core.splits.settings import TRAIN, VALIDATION
from splitproof.core.splits.twins import quarantine_twins

RECORDS = "fold", "unit", "file_seen", "train_rows"
"""The columns of a predictions file beyond a bench's."""
DEVICES_LISTED = 12


@dataclass(frozen=True)
class Experiment:
    data: Dataset
    folds: Folds
    settings: TrainingSettings
    guards: tuple[Guards, int | None] | None = None
    """The guards and the most features, where each fold selects its own."""
    is_prepared: bool = False
    """True where the values are finite numbers that need no preprocessing."""

    @cached_property
    def tags(self) -> pl.DataFrame:
        """Of the tested rows and then the holdouts, with what their fold trained on."""
        return with_records(self.data.known.tags, self.data.holdouts.tags, self.folds)

    @cached_property
    def features(self) -> list[tuple[str, ...]]:
        """Per fold."""
        return [self._select(k) if self.guards else self.data.features for k in self._numbers]

    def predict(
        self, model: Model, progress: Progress = silent, parameters: dict[str, Any] | None = None
    ) -> tuple[pl.DataFrame, Cost] | Failure:
        """The predictions file of this model."""
        jobs = [
            Job.of(model, self._fold(k, model), self.data.labels, self.settings, parameters)
            for k in self._numbers
        ]
        jobs[0] = replace(jobs[0], sized=True)
        stage = f"{model.title} at the level {self.folds.level}"
        # LightGBM's own threads gain little, so its folds run side by side.
        threads = None if model.name == "lightgbm" else 1
        fits = []
        for k, fit in enumerate(fit_all(jobs, stage, progress, threads), 1):
            if isinstance(fit, Failure):
                message = f"In fold {k} of the level {self.folds.level}: {fit.message}"
                return Failure(model=model.name, message=message)
            fits.append(fit)
        in_order = np.argsort(np.argsort(self.tags["fold"].to_numpy(), kind="stable"))
        answers = Predictions.concat([fit.predictions[0] for fit in fits]).take(in_order)
        costs = [fit.cost for fit in fits]
        totals = {
            "fit_seconds": sum(cost.fit_seconds for cost in costs),
            "predict_seconds": sum(cost.predict_seconds for cost in costs),
            "latency_ms": float(np.mean([cost.latency_ms for cost in costs])),
        }
        scored = answers.with_scores(model, self.data.benign)
        return self.frame(scored), costs[0].model_copy(update=totals)

    def frame(self, predictions: Predictions) -> pl.DataFrame:
        return predictions.frame(self.tags, self.data.labels).hstack(self.tags.select(RECORDS))

    def summary(self) -> LevelFolds:
        def describe(k: int) -> FoldSummary:
            tested = self.data.known.tags.filter(self.folds.test(k))
            devices = tested["device"].drop_nulls().value_counts()
            largest = devices.sort("count", "device", descending=[True, False])["device"]
            return FoldSummary(
                train_rows=int(self.folds.train(k).sum()),
                test_rows=dict(tested["truth"].value_counts().sort("truth").rows()),
                device_count=len(devices),
                devices=tuple(largest.head(DEVICES_LISTED)),
                features=self.features[k] if self.guards else None,
            )

        notes = self.folds.notes
        if bare := sum(not names for names in self.features):
            notes += (
                f"In {bare} of {self.folds.count} folds the guards keep no feature, so "
                "those always give the commonest answer.",
            )
        folds = tuple(map(describe, self._numbers))
        return LevelFolds(level=self.folds.level, folds=folds, notes=notes)

    @property
    def _numbers(self) -> range:
        return range(self.folds.count)

    def _fold(self, k: int, model: Model) -> Fold:
        data, names = self.data, model.features or self.features[k]
        known = data.known if list(names) == data.known.values.columns else data.known.only(names)
        test = known.filter(self.folds.test(k))
        if len(data.holdouts):
            held = self.tags.filter(holdout=True)["fold"].to_numpy() == k
            test = Samples.concat([test, data.holdouts.only(names).filter(held)])
        train, validation = known.filter(self.folds.train(k)), None
        if model.needs_validation:
            inner = self._inner(train)
            train, validation = train.filter(inner == TRAIN), train.filter(inner == VALIDATION)
        return Fold(train, (test,), validation, None, self.is_prepared, not model.is_trees)

    def _inner(self, train: Samples) -> np.ndarray:
        """TRAIN, VALIDATION or neither for a fold's training rows, cut by the level's own rule."""
        levels: tuple[Level, ...] = self.folds.level, "strictest"
        if (level := next((one for one in levels if not why_not(one, train.tags)), None)) is None:
            raise InputError("A fold has too few training rows to set a validation part aside.")
        inner = make_folds(level, train.tags, min(5, len(train)), self.settings.seed)
        # The part with the most classes, since a part of few devices may lack the benign one.
        k = max(range(inner.count), key=lambda k: len(np.unique(train.y[inner.test(k)])))
        return np.select([inner.train(k), inner.test(k)], [TRAIN, VALIDATION], -1)

    def _select(self, k: int) -> tuple[str, ...]:
        assert self.guards is not None
        train = self.data.known.filter(self.folds.train(k))
        split_code = self._inner(train)
        train, split_code = (
            train.filter(split_code >= 0),
            split_code[split_code >= 0].astype(np.int8),
        )
        split_code = quarantine_twins(split_code, train.tag("twin"))
        data = self.data
        measures = measure_sample(data.card, train.tags, train.values, split_code, data.features)
        return tuple(one.name for one in select(measures, *self.guards) if one.retained)


def thinned(folds: Folds, rows: Samples, tested: np.ndarray, train_rows: int, seed: int) -> Folds:
    """Cheaper folds: they test only the `tested` rows, and the largest classes train on fewer.

    A tested row keeps one of its training twins beyond `train_rows`, so no leak is thinned away.
    """
    fold, excluded = np.where(tested, folds.fold, -1), np.zeros_like(folds.excluded)
    y, twin = rows.y, rows.tag("twin")
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(twin >= 0))
    group = np.unique(twin, return_inverse=True)[1]
    for k in range(folds.count):
        train, is_kept = folds.train(k), fold == k
        capped = cap_classes(np.flatnonzero(train), y, train_rows, seed)
        is_lost = np.zeros(len(group), bool)
        is_lost[group[is_kept]], is_lost[group[capped]] = True, False
        is_wanted = is_lost[group] & train
        twins = shuffled[is_wanted.take(shuffled)]
        _, first = np.unique(twin.take(twins), return_index=True)
        is_kept[capped] = is_kept[twins.take(first)] = True
        excluded[~is_kept] |= np.uint64(1 << k)
    return replace(folds, fold=fold, excluded=excluded)


def with_records(known: pl.DataFrame, holdouts: pl.DataFrame, folds: Folds) -> pl.DataFrame:
    """A claim is measured, not assumed: each tested row is held against its fold's training rows.

    A holdout row goes to the fold that tests most of its device's rows, if there is one.
    """
    known = known.with_columns(fold=folds.fold.astype(np.int64), unit=folds.unit.astype(np.int64))
    homes = (
        known.filter(pl.col("fold") >= 0)
        .group_by("device")
        .agg(pl.col("fold").mode().min())
        .drop_nulls()
    )
    holdouts = holdouts.join(homes, on="device", how="left", maintain_order="left").with_columns(
        pl.col("fold").fill_null(pl.int_range(pl.len()) % folds.count), unit=pl.lit(-1, pl.Int64)
    )
    rows = pl.concat([known, holdouts])
    fold, code, is_holdout = (rows[name].to_numpy() for name in ("fold", "code", "holdout"))
    device, file = (
        rows[name].rank("dense").fill_null(0).cast(pl.Int64).to_numpy()
        for name in ("device", "source_file")
    )
    labels, twin = code.max() + 1, rows["twin"].to_numpy()
    keys = {
        "train_twin": twin,
        "device_seen": device * labels + code,
        "file_seen": file * labels + code,
        "any_device": device,
    }
    records = {name: np.zeros(len(rows), bool) for name in keys}
    train_rows = np.zeros(len(rows), np.int64)
    for k in range(folds.count):
        train, test = np.flatnonzero(folds.train(k)), np.flatnonzero(fold == k)
        for name, key in keys.items():
            records[name][test] = np.isin(key[test], key[train])
        train_rows[test] = np.bincount(code[train], minlength=labels)[code[test]]
    # No fold trains on a holdout's label, so there it counts whether the device was seen at all.
    seen = np.where(is_holdout, records["any_device"], records["device_seen"])
    return rows.with_columns(
        train_twin=records["train_twin"] & (twin >= 0),
        device_seen=pl.when(pl.col("device").is_not_null()).then(pl.Series(seen)),
        file_seen=records["file_seen"] & ~is_holdout,
        train_rows=train_rows * ~is_holdout,
    ).filter(pl.col("fold") >= 0)
