"""Scores, intervals and claimed levels. All follow from a predictions file and nothing else."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from splitproof.core.datasets.columns import positions_in
from splitproof.core.evaluation.results import (
    PROVEN_ROWS,
    ClassResult,
    DeviceAlarms,
    Fall,
    Intervals,
    LevelResult,
)
from splitproof.core.models.intervals import MIN_UNITS, Interval, Jackknife, UnitCounts, Units
from splitproof.core.models.metrics import (
    Metrics,
    Ranking,
    as_counts,
    class_scores,
    confusion,
    count_metrics,
    ranked_metrics,
    ratio,
    trivial_metrics,
)
from splitproof.core.models.open_set import holdout_scores, open_set_metrics
from splitproof.core.models.scoring import MAX_DEVICES_LISTED, shares_right
from splitproof.core.splits.folds import Level


@dataclass(frozen=True)
class Scorer:
    labels: Sequence[str]
    benign: np.ndarray | None
    """Per label, whether it raises no alert. None when the labels do not tell."""
    is_binary: bool

    def score(self, predictions: pl.DataFrame, model: str, level: Level) -> LevelResult:
        known = predictions.filter(holdout=False)
        scored = known.filter(train_twin=False)
        truth, predicted, weights = self._codes(scored)
        metrics, size = self.metrics(scored), len(self.labels)
        counts = confusion(truth, predicted, size, weights)
        resampled = _Resampled(scored, truth, predicted, weights, size)
        commonest = int(np.bincount(*self._codes(known)[::2]).argmax())
        marked = scored.with_columns(right=truth == predicted)
        # Holdout rows that look like training rows stay: they are the hard cases.
        open_set = predictions.filter(pl.col("holdout") | ~pl.col("train_twin"))
        unknown = open_set["unknown_score"]
        scores = {} if unknown.has_nulls() else {"unknown": unknown.to_numpy()}
        is_holdout, novelty = open_set["holdout"].to_numpy(), None
        if scores and is_holdout.any():
            novelty = Ranking(is_holdout, scores["unknown"], open_set["weight"].to_numpy()).curve()
        alerted = None if self.benign is None else ~self.benign[self._code(open_set["predicted"])]
        return LevelResult(
            model=model,
            level=level,
            rows=len(known),
            scored_rows=len(scored),
            metrics=metrics | open_set_metrics(novelty),
            with_twins=self.metrics(known),
            baseline=trivial_metrics(truth, size, commonest, self.is_binary, weights),
            intervals=self._intervals(scored, resampled, metrics),
            classes=self._classes(known, counts, resampled, level),
            confusion=as_counts(counts),
            class_shares=shares_right(marked.with_columns(weight=1), "class"),
            false_alarms=self._false_alarms(scored, predicted),
            holdouts=tuple(holdout_scores(open_set, scores, {}, alerted)),
        )

    def metrics(self, rows: pl.DataFrame) -> Metrics:
        truth, predicted, weights = self._codes(rows)
        counts = confusion(truth, predicted, len(self.labels), weights)
        columns = [f"probability:{label}" for label in self.labels]
        probabilities = None
        if columns[0] in rows:
            probabilities = np.column_stack([rows.get_column(name) for name in columns])
        ranked = ranked_metrics(truth, probabilities, self._attack_score(rows), weights)
        return count_metrics(counts, self.is_binary) | ranked | self._alerts(counts)

    def falls(self, predictions: Mapping[tuple[str, Level], pl.DataFrame]) -> Iterator[Fall]:
        """From `random` to each other level, for predictions by model and level."""
        for (model, level), after in predictions.items():
            before = predictions.get((model, "random")) if level != "random" else None
            if before is not None and (fall := self.fall(before, after, model, level)):
                yield fall

    def fall(
        self, before: pl.DataFrame, after: pl.DataFrame, model: str, level: Level
    ) -> Fall | None:
        """None where the two have no two classes in common that both train on and score."""
        key = ["source_file", "source_row"]
        before, after = (
            rows.filter(pl.col("train_rows") > 0, holdout=False, train_twin=False)
            for rows in (before, after)
        )
        after = after.join(before, on=key, how="semi", maintain_order="left")
        after = after.filter(pl.len().over("truth") >= PROVEN_ROWS)
        before = after.select(key).join(before, on=key, maintain_order="left")
        if len(classes := after["truth"].unique().sort()) < 2:
            return None
        first, second = self.metrics(before), self.metrics(after)
        ahead, behind = (
            _Resampled(after, *self._codes(rows), len(self.labels)) for rows in (before, after)
        )
        gap = (first["macro_f1"] or 0) - (second["macro_f1"] or 0)
        half = ahead.half_width_of_gap(behind, "macro_f1")
        return Fall(
            model=model,
            level=level,
            rows=len(after),
            classes=tuple(classes),
            before=first,
            after=second,
            interval=None if half is None else (max(-1, gap - half), min(1, gap + half)),
        )

    def _code(self, names: pl.Series) -> np.ndarray:
        return positions_in(self.labels, names).cast(pl.Int64).to_numpy()

    def _codes(self, rows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._code(rows["truth"]), self._code(rows["predicted"]), rows["weight"].to_numpy()

    def _attack_score(self, rows: pl.DataFrame) -> np.ndarray | None:
        is_usable = self.is_binary and not rows["score"].has_nulls()
        return rows["score"].to_numpy() if is_usable else None

    def _alerts(self, counts: np.ndarray) -> Metrics:
        """Naming any attack is an alert, whichever attack it was."""
        if self.benign is None:
            return {"false_alarm_rate": None, "attack_recall": None}
        alerts, rows = counts[:, ~self.benign].sum(axis=1), counts.sum(axis=1)
        sides = {"false_alarm_rate": self.benign, "attack_recall": ~self.benign}
        return {name: ratio(alerts[side].sum(), rows[side].sum()) for name, side in sides.items()}

    def _intervals(self, rows: pl.DataFrame, resampled: _Resampled, metrics: Metrics) -> Intervals:
        intervals = resampled.overall(metrics, self.is_binary, self._attack_score(rows))
        if self.benign is not None:
            truth, predicted, weights = self._codes(rows)
            is_attack = (~self.benign).astype(int)
            sides = _Resampled(rows, is_attack[truth], is_attack[predicted], weights, 2)
            if found := sides.of_class(0).get("recall"):
                intervals["false_alarm_rate"] = 1 - found[1], 1 - found[0]
            if found := sides.of_class(1).get("recall"):
                intervals["attack_recall"] = found
        return intervals

    def _classes(
        self, known: pl.DataFrame, counts: np.ndarray, resampled: _Resampled, level: Level
    ) -> dict[str, ClassResult]:
        is_scored = ~pl.col("train_twin")
        facts = known.group_by("truth").agg(
            rows=pl.len(),
            scored_rows=is_scored.sum(),
            train_rows=pl.col("train_rows").mean().round().cast(pl.Int64),
            units=pl.col("unit").filter(is_scored).n_unique(),
            new_devices=pl.col("device_seen").eq_missing(False).all(),
            new_files=~pl.col("file_seen").any(),
        )
        by_label = facts.rows_by_key("truth", named=True, unique=True)
        scores, results = class_scores(counts), {}
        for code, label in enumerate(self.labels):
            if (fact := by_label.get(label)) is None:
                continue
            new_devices, new_files = fact.pop("new_devices"), fact.pop("new_files")
            claimed: Level = "devices" if new_devices else "files" if new_files else "blocks"
            for name, values in scores.items():
                is_defined = fact["scored_rows"] and not np.isnan(values[code])
                fact[name] = values[code] if is_defined else None
            results[label] = ClassResult(
                level=claimed if level == "strictest" else level,
                intervals=resampled.of_class(code) if fact["scored_rows"] else {},
                **fact,
            )
        return results

    def _false_alarms(self, rows: pl.DataFrame, predicted: np.ndarray) -> tuple[DeviceAlarms, ...]:
        if self.benign is None:
            return ()
        benign = rows.with_columns(right=self.benign[predicted]).filter("benign")
        return tuple(
            DeviceAlarms(name=one.name, rows=one.rows, alarms=one.rows - one.correct)
            for one in shares_right(benign, "device")[:MAX_DEVICES_LISTED]
        )


class _Resampled:
    """Intervals of out-of-fold scores.

    Rows of one fold share a model, and the folds share training rows. So the variance is the
    larger of the jackknives over units and over whole folds, and is raised by k / (k - 1).
    """

    def __init__(
        self,
        rows: pl.DataFrame,
        truth: np.ndarray,
        predicted: np.ndarray,
        weights: np.ndarray,
        size: int,
    ) -> None:
        self._units, self._folds = (
            UnitCounts(truth, predicted, weights, Units.of(rows[name].to_numpy(), truth), size)
            for name in ("unit", "fold")
        )
        folds = len(self._folds.cells)
        self._overlap = folds / (folds - 1) if folds > 1 else 1

    def overall(self, metrics: Metrics, binary: bool, attack_score: np.ndarray | None) -> Intervals:
        if not len(cells := self._units.cells):
            return {}
        units, folds = (one.overall(binary, attack_score) for one in (self._units, self._folds))
        alone = [count_metrics(one, binary) for one in cells] if len(cells) < MIN_UNITS else []
        return {
            name: self._interval(
                score,
                units[name],
                folds[name],
                [one.get(name) for one in alone],
                lowest=-1 if name == "mcc" else 0,
            )
            for name in units
            if (score := metrics[name]) is not None
        }

    def of_class(self, code: int) -> Intervals:
        cells = self._units.cells
        holders = cells[cells[:, code].any(axis=1)]
        scores, alone = class_scores(cells.sum(axis=0)), class_scores(holders)
        units, folds = self._units.of_class(code), self._folds.of_class(code)
        return {
            name: self._interval(
                scores[name][code],
                units[name],
                folds[name],
                alone[name][:, code].tolist() if len(holders) < MIN_UNITS else [],
            )
            for name in units
        }

    def half_width_of_gap(self, other: _Resampled, metric: str) -> float | None:
        """For two sets of predictions on the same rows. None with a single unit."""
        units, folds = (
            ours.overall(False)[metric].minus(theirs.overall(False)[metric])
            for ours, theirs in ((self._units, other._units), (self._folds, other._folds))
        )
        return units.t * self._variance(units, folds) ** 0.5 if units.units > 1 else None

    def _variance(self, units: Jackknife, folds: Jackknife) -> float:
        """A jackknife is NaN where one unit or fold holds a score's whole denominator."""
        return self._overlap * float(np.nan_to_num([units.variance, folds.variance]).max())

    def _interval(
        self,
        score: float,
        units: Jackknife,
        folds: Jackknife,
        alone: Sequence[float | None],
        lowest: float = 0,
    ) -> Interval:
        """It also spans `alone`: the score of each unit by itself, where they are few."""
        ends = units.interval(score, self._variance(units, folds), lowest)
        spanned = np.array([*ends, *alone], float)
        return float(np.nanmin(spanned)), float(np.nanmax(spanned))
