"""From a model's predictions on a bench to its result, and from results to the leaderboard."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import polars as pl

from splitproof.core.models.intervals import Jackknife, UnitCounts, Units, holm
from splitproof.core.models.metrics import (
    TITLES,
    Metrics,
    Ranking,
    as_counts,
    confusion,
    count_metrics,
    ranked_metrics,
)
from splitproof.core.models.open_set import holdout_scores, open_set_metrics, rejection_threshold
from splitproof.core.models.operating import suggested_threshold
from splitproof.core.models.predictions import Predictions
from splitproof.core.models.results import Comparison, Result, Share, Standing
from splitproof.core.models.task import TaskData

MAX_DEVICES_LISTED = 150
RANKED_BY = "macro_f1"


@dataclass(frozen=True)
class SplitPredictions:
    """All of one model's predictions with one seed."""

    model: str
    seed: int
    test: Predictions
    validation: Predictions | None
    twins: Predictions | None


@dataclass(frozen=True)
class Scored:
    result: Result
    jackknives: dict[str, Jackknife]
    """By metric. Empty when the units are too few."""


def score(predictions: SplitPredictions, data: TaskData, units: Units, file: str) -> Scored:
    answers, test, classes = predictions.test, data.test, len(data.labels)
    known = ~test.tag("holdout")
    truth, closed, weights = test.y[known], answers.take(known), test.weights[known]
    counts = confusion(truth, closed.predicted, classes, weights)
    attack_score = closed.score if data.is_binary else None
    metrics = count_metrics(counts, data.is_binary)
    metrics |= ranked_metrics(truth, closed.probabilities, attack_score, weights)
    kind = next(iter(answers.unknown), None)
    novelty = Ranking(~known, answers.unknown[kind], test.weights).curve() if kind else None
    held = predictions.validation
    limits = {
        name: rejection_threshold(unknown, data.validation.weights)
        for name, unknown in (held.unknown if held else {}).items()
    }
    alerted = None if data.benign is None else ~data.benign[answers.predicted]
    threshold = _suggested(held, data)
    caught = None if threshold is None or answers.score is None else answers.score > threshold
    open_counts = None
    if kind in limits and not known.all():
        called = np.where(answers.unknown[kind] > limits[kind], classes, answers.predicted)
        actual = np.where(known, test.y, classes)
        open_counts = as_counts(confusion(actual, called, classes + 1, test.weights))
    marked = (
        test.tags.select("class", "device", "weight")
        .filter(known)
        .with_columns(right=truth == closed.predicted)
    )
    result = Result(
        model=predictions.model,
        seed=predictions.seed,
        metrics=metrics | open_set_metrics(novelty),
        predictions=file,
        with_twins=_with_twins(counts, predictions.twins, data),
        confusion=as_counts(counts),
        open_confusion=open_counts,
        classes=shares_right(marked.with_columns(weight=1), "class"),
        devices=shares_right(marked, "device")[:MAX_DEVICES_LISTED],
        holdouts=tuple(holdout_scores(test.tags, answers.unknown, limits, alerted, caught)),
        suggested_threshold=threshold,
        rejection_threshold=limits.get(kind or ""),
    )
    if not units.enough:
        return Scored(result, {})
    by_unit = UnitCounts(truth, closed.predicted, weights, units, classes)
    return Scored(result, by_unit.overall(data.is_binary, attack_score))


def shares_right(marked: pl.DataFrame, tag: str) -> tuple[Share, ...]:
    """From the columns `weight` and `right`, largest first."""
    weight = pl.col("weight")
    totals = (
        marked.drop_nulls(tag)
        .group_by(tag)
        .agg(rows=weight.sum(), right=weight.filter("right").sum())
    )
    whole = totals.with_columns(pl.col("rows", "right").round().cast(pl.Int64))
    ordered = whole.sort("rows", tag, descending=[True, False]).rows()
    return tuple(Share(name=name, rows=rows, correct=right) for name, rows, right in ordered)


def leaderboard(scored: Sequence[Scored]) -> tuple[tuple[Standing, ...], tuple[Comparison, ...]]:
    """Each model over its seeds, best first, and every pair of models compared."""
    by_model: dict[str, list[Scored]] = {}
    for one in scored:
        by_model.setdefault(one.result.model, []).append(one)
    standings = [_standing(name, seeds) for name, seeds in by_model.items()]
    standings.sort(key=lambda standing: -(standing.mean[RANKED_BY] or 0))
    comparable = [one.model for one in standings if RANKED_BY in one.intervals]
    pairs = [_compare(by_model[a], by_model[b]) for a, b in combinations(comparable, 2)]
    corrected = holm([pair.p_value for pair in pairs])
    return tuple(standings), tuple(
        pair.model_copy(update={"holm_p_value": value})
        for pair, value in zip(pairs, corrected, strict=True)
    )


def _with_twins(counts: np.ndarray, twins: Predictions | None, data: TaskData) -> Metrics | None:
    if twins is None or not len(data.twins):
        return None
    added = confusion(data.twins.y, twins.predicted, len(counts), data.twins.weights)
    return count_metrics(counts + added, data.is_binary)


def _suggested(validation: Predictions | None, data: TaskData) -> float | None:
    if validation is None or validation.score is None or data.benign is None:
        return None
    rows = data.validation
    return suggested_threshold(~rows.tag("benign"), validation.score, rows.weights)


def _scores(seeds: list[Scored], metric: str) -> np.ndarray:
    return np.array([one.result.metrics[metric] for one in seeds], float)


def _seed_variance(scores: np.ndarray) -> float:
    return float(scores.var(ddof=1) / len(scores)) if len(scores) > 1 else 0


def _over_seeds(seeds: list[Scored], metric: str) -> Jackknife:
    each = [one.jackknives[metric] for one in seeds]
    fewest = min(each, key=lambda one: one.rows)
    return replace(fewest, left_out=np.mean([one.left_out for one in each], axis=0))


def _standing(model: str, seeds: list[Scored]) -> Standing:
    mean, deviation, intervals = dict.fromkeys(TITLES), dict.fromkeys(TITLES), {}
    for metric in TITLES:
        scores = _scores(seeds, metric)
        if np.isnan(scores).any():
            continue
        mean[metric] = score = float(scores.mean())
        deviation[metric] = float(scores.std(ddof=1)) if len(seeds) > 1 else None
        if metric in seeds[0].jackknives:
            jackknife = _over_seeds(seeds, metric)
            if np.isfinite(variance := jackknife.variance + _seed_variance(scores)):
                lowest = -1 if metric == "mcc" else 0
                intervals[metric] = jackknife.interval(score, variance, lowest)
    return Standing(model=model, mean=mean, deviation=deviation, intervals=intervals)


def _compare(first: list[Scored], second: list[Scored]) -> Comparison:
    ours, theirs = _scores(first, RANKED_BY), _scores(second, RANKED_BY)
    gap = _over_seeds(first, RANKED_BY).minus(_over_seeds(second, RANKED_BY))
    variance = gap.variance + _seed_variance(ours) + _seed_variance(theirs)
    difference, half = float(ours.mean() - theirs.mean()), gap.t * np.sqrt(variance)
    chance = gap.p_value(difference, variance)
    return Comparison(
        first=first[0].result.model,
        second=second[0].result.model,
        difference=difference,
        interval=(max(-1, difference - half), min(1, difference + half)),
        p_value=chance,
        holm_p_value=chance,
    )
