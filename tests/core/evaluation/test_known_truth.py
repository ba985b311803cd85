"""Synthetic data whose true scores are known."""

import numpy as np
import polars as pl
import pytest
from models import KNOWN, traffic
from scipy.stats import norm
from sklearn.neighbors import KNeighborsClassifier

from splitproof.core import evaluate
from splitproof.core.evaluation.experiment import with_records
from splitproof.core.evaluation.scoring import Scorer
from splitproof.core.splits.folds import make_folds

GAP, DEVICE_SPREAD, REPEATS = 2.5, 0.5, 150
LABELS = "benign", "attack"


def devices_of(count, rng):
    """One feature, shifted for each device and class. Devices differ in size."""
    device = np.repeat(np.arange(count), np.ceil(rng.lognormal(4.5, 0.5, count)).astype(int))
    code = rng.integers(2, size=len(device))
    x = (
        GAP * code
        + rng.normal(0, DEVICE_SPREAD, (count, 2))[device, code]
        + rng.normal(size=len(code))
    )
    tags = pl.DataFrame({"device": device.astype(str), "code": code}).with_columns(
        truth=pl.Series(LABELS).gather(code),
        source_file=pl.lit("a"),
        twin=-1,
        weight=1.0,
        holdout=False,
        benign=pl.col("code") == 0,
    )
    return tags.with_columns(pl.col("truth").alias("class")), x


@pytest.mark.parametrize("count", [4, 8, 30])
def test_intervals_cover_the_true_scores(count):
    """The model cuts halfway between its training means, so its score on new devices is known."""
    rng, scorer, covered = (
        np.random.default_rng(count),
        Scorer(LABELS, np.array([True, False]), True),
        [],
    )
    for repeat in range(REPEATS):
        tags, x = devices_of(count, rng)
        folds, code = make_folds("strictest", tags, seed=repeat), tags["code"].to_numpy()
        cuts = np.array(
            [
                np.mean([x[folds.train(k) & (code == c)].mean() for c in (0, 1)])
                for k in range(folds.count)
            ]
        )
        spread = np.hypot(1, DEVICE_SPREAD)
        recall = np.array([norm.cdf(cuts / spread).mean(), norm.sf((cuts - GAP) / spread).mean()])
        precision = recall / (recall + 1 - recall[::-1])
        f1 = 2 * precision * recall / (precision + recall)
        predictions = with_records(tags, tags.clear(), folds).with_columns(
            predicted=pl.Series(LABELS).gather((x > cuts[folds.fold]).astype(int)),
            score=pl.lit(None, pl.Float64),
            unknown_score=pl.lit(None, pl.Float64),
        )
        result = scorer.score(predictions, "cut", "strictest")
        overall = {
            "macro_f1": f1.mean(),
            "accuracy": recall.mean(),
            "false_alarm_rate": 1 - recall[0],
        }
        pairs = [(result.intervals[name], truth) for name, truth in overall.items()] + [
            (result.classes[label].intervals[name], truths[c])
            for c, label in enumerate(LABELS)
            for name, truths in {"precision": precision, "recall": recall, "f1": f1}.items()
        ]
        covered.append([(low <= truth <= high, high - low) for (low, high), truth in pairs])
    coverage, width = np.mean(covered, axis=0).T
    print(count, coverage.round(2), width.round(2))
    assert coverage.min() >= 0.9
    # An interval from 0 to 1 would cover too.
    assert width.max() < {4: 0.55, 8: 0.3, 30: 0.13}[count]


def scores(made):
    return {result.level: result.metrics["accuracy"] for result in made.results}


def test_a_model_that_only_memorises_devices_is_at_chance_on_unseen_ones():
    rng = np.random.default_rng(0)
    device = rng.integers(200, size=4000)
    label = np.where(rng.permutation(200) < 100, "benign", "flood")[device]
    rows = pl.DataFrame(
        {
            "skew": rng.random(200)[device] * 1000 + rng.random(4000) / 100,
            "device": [f"unit-{n}" for n in device],
            "label": label,
        }
    )
    made = evaluate(rows, KNeighborsClassifier(1), levels=["strictest", "devices", "random"])
    assert scores(made)["random"] > 0.99
    for level in "devices", "strictest":
        low, high = made.result(level).intervals["accuracy"]
        assert 0.3 < low < 0.5 < high < 0.7
    assert all(fall.interval[0] > 0.3 for fall in made.falls)


def test_shuffled_labels_are_at_chance_everywhere():
    rows = traffic(2000, 0, ["benign", "flood"], devices=20)
    labels = np.random.default_rng(0).permutation(["benign", "flood"] * 1000)
    made = evaluate(rows.with_columns(label=labels), KNeighborsClassifier())
    assert len(made.results) == 4
    assert list(scores(made).values()) == pytest.approx([0.5] * 4, abs=0.04)


def test_honest_data_shows_no_fall():
    made = evaluate(traffic(2000, 0, KNOWN, devices=20), "logistic")
    assert np.ptp(list(scores(made).values())) < 0.005
    assert len(made.falls) == 3
    assert all(fall.interval[0] <= 0 <= fall.interval[1] for fall in made.falls)


def test_a_perfect_score_on_three_rows_is_not_certain():
    rows = pl.concat([traffic(600, 0, KNOWN), traffic(3, 1, ["distant"], devices=1000)])
    rare = evaluate(rows, "forest", levels="strictest").headline().classes["distant"]
    assert (rare.scored_rows, rare.is_proven) == (3, False)
    assert rare.intervals["recall"][0] < 0.44
