"""Turns one model's answers into its result."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from splitproof.core.models.answers import Answers, Sheet
from splitproof.core.models.intervals import Groups, stacked
from splitproof.core.models.material import Material
from splitproof.core.models.metrics import (
    Metrics,
    Ranking,
    confusion,
    count_metrics,
    ranking_metrics,
)
from splitproof.core.models.open_set import holdout_scores, open_set_metrics, rejection_threshold
from splitproof.core.models.operating import suggested_threshold
from splitproof.core.models.results import Counts, Result, Share

MAX_DEVICES_LISTED = 150


@dataclass(frozen=True)
class Scored:
    result: Result
    left_out: dict[str, np.ndarray]
    """Each metric without each group of rows in turn. Empty when the groups are too few."""


def score(sheet: Sheet, material: Material, groups: Groups, predictions: str) -> Scored:
    answers, test, classes = sheet.test, material.test, len(material.labels)
    known = ~test.flag("holdout")
    truth, predicted = test.y[known], answers.predicted[known]
    counts = confusion(truth, predicted, classes, test.weights[known])
    metrics = count_metrics(counts, material.is_binary) | _ranked(answers, material, known)
    kind = next(iter(answers.unknown), None)
    novelty = Ranking(~known, answers.unknown[kind], test.weights).curve() if kind else None
    held = sheet.validation
    limits = {
        name: rejection_threshold(unknown, material.validation.weights)
        for name, unknown in (held.unknown if held else {}).items()
    }
    alerted = None if material.benign is None else ~material.benign[answers.predicted]
    open_counts = None
    if kind in limits and not known.all():
        called = np.where(answers.unknown[kind] > limits[kind], classes, answers.predicted)
        actual = np.where(known, test.y, classes)
        open_counts = as_counts(confusion(actual, called, classes + 1, test.weights))
    marked = (
        test.tags.select("class", "device", "weight")
        .filter(known)
        .with_columns(right=truth == predicted)
    )
    result = Result(
        model=sheet.model,
        seed=sheet.seed,
        metrics=metrics | open_set_metrics(novelty),
        predictions=predictions,
        with_twins=_with_twins(counts, sheet.twins, material),
        confusion=as_counts(counts),
        open_confusion=open_counts,
        classes=_shares(marked.with_columns(weight=1), "class"),
        devices=_shares(marked, "device")[:MAX_DEVICES_LISTED],
        holdouts=tuple(holdout_scores(test.tags, answers.unknown, limits, alerted)),
        suggested_threshold=_suggested(held, material),
        rejection_threshold=limits.get(kind or ""),
    )
    scores = answers.score[known] if material.is_binary and answers.score is not None else None
    return Scored(result, leave_out(truth, predicted, scores, groups, classes, material.is_binary))


def leave_out(
    truth: np.ndarray,
    predicted: np.ndarray,
    scores: np.ndarray | None,
    groups: Groups,
    classes: int,
    binary: bool,
) -> dict[str, np.ndarray]:
    if not groups.enough:
        return {}
    keys = (groups.of_row * classes + truth) * classes + predicted
    cells = np.bincount(keys, groups.weights, groups.count * classes**2).reshape(groups.count, -1)
    others = (cells.sum(axis=0) - cells).reshape(-1, classes, classes)
    replicates = [count_metrics(counts, binary) for counts in others]
    if scores is not None:
        ranking = Ranking(truth, scores, groups.weights)
        for group, metrics in enumerate(replicates):
            curve = ranking.curve(groups.of_row != group)
            metrics |= {"roc_auc": curve.roc_auc(), "pr_auc": curve.pr_auc()}
    return stacked(replicates)


def as_counts(counts: np.ndarray) -> Counts:
    return tuple(map(tuple, counts.round().astype(int).tolist()))


def _ranked(answers: Answers, material: Material, known: np.ndarray) -> Metrics:
    truth, weights = material.test.y[known], material.test.weights[known]
    if material.is_binary and answers.score is not None:
        curve = Ranking(truth, answers.score[known], weights).curve()
        return {"roc_auc": curve.roc_auc(), "pr_auc": curve.pr_auc()}
    if answers.probabilities is None:
        return {"roc_auc": None, "pr_auc": None}
    return ranking_metrics(truth, answers.probabilities[known], weights)


def _with_twins(counts: np.ndarray, twins: Answers | None, material: Material) -> Metrics | None:
    if twins is None or not len(material.twins):
        return None
    added = confusion(material.twins.y, twins.predicted, len(counts), material.twins.weights)
    return count_metrics(counts + added, material.is_binary)


def _suggested(validation: Answers | None, material: Material) -> float | None:
    if validation is None or validation.score is None or material.benign is None:
        return None
    rows = material.validation
    return suggested_threshold(~rows.flag("benign"), validation.score, rows.weights)


def _shares(marked: pl.DataFrame, tag: str) -> tuple[Share, ...]:
    weight = pl.col("weight")
    totals = (
        marked.drop_nulls(tag)
        .group_by(tag)
        .agg(rows=weight.sum(), right=weight.filter("right").sum())
    )
    whole = totals.with_columns(pl.col("rows", "right").round().cast(pl.Int64))
    ordered = whole.sort("rows", tag, descending=[True, False]).rows()
    return tuple(Share(name=name, rows=rows, correct=right) for name, rows, right in ordered)
