"""A sample has more than its share of rare classes, which must not show in the scores."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as reference
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from splitproof.core import bench, check
from splitproof.core.models.intervals import UnitCounts, Units
from splitproof.core.models.open_set import rejection_threshold
from splitproof.core.models.operating import attack_scores, operating_point
from splitproof.core.models.tables import closed_and_open_rows, leaderboard_rows

SIZES = {"benign": 300, "flood": 4000, "quiet": 30, "sly": 25, "novel": 900, "odd": 20}
# One answer a class, so that an honest sample gives the whole split's scores exactly.
SCORES = {"benign": 0.3, "flood": 0.9, "quiet": 0.1, "sly": 0.2, "novel": 0.55, "odd": 0.99}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def rows(seed, names):
        label = np.repeat(names, [SIZES[name] for name in names])
        size = np.random.default_rng(seed).normal(np.array([SCORES[n] for n in label]), 0.3)
        return pl.DataFrame({"size": size, "label": label})

    known, folder = list(SIZES)[:4], tmp_path_factory.mktemp("skewed") / "run"
    return check(
        rows(0, known),
        rows(1, list(SIZES)),
        folder,
        validation=rows(2, known),
        holdout=["novel", "odd"],
    )


def test_a_sample_scores_as_the_whole_split_does(run, tmp_path):
    tags = run.rows(["validation", "test"]).tags
    score = pl.col("class").cast(pl.String).replace_strict(SCORES)
    tags.select("source_file", "source_row", score=score).write_parquet(tmp_path / "own.parquet")
    whole, sample = (bench(run, predictions=tmp_path / "own.parquet", sample=n) for n in (0, 1500))
    assert sample.rows["test"] < 225
    assert sample.baseline == pytest.approx(whole.baseline)
    ours, theirs = sample.results[0], whole.results[0]
    assert ours.metrics == pytest.approx(theirs.metrics)
    for field in "confusion", "open_confusion", "suggested_threshold", "rejection_threshold":
        assert getattr(ours, field) == getattr(theirs, field)
    assert len(ours.holdouts) == 9
    for one, other in zip(ours.holdouts[::3], theirs.holdouts[::3], strict=True):
        assert one.model_dump(exclude={"rows"}) == pytest.approx(other.model_dump(exclude={"rows"}))
    scores = attack_scores(sample.predictions_file(ours.predictions))
    point = operating_point(scores.curve, 0.5, 0.1, 1)
    assert point.recall == pytest.approx(4000 / 4055)
    assert point.confusion == theirs.confusion
    assert scores.benign_rows == next(c.rows for c in ours.classes if c.name == "benign")


def test_weighted_scores_equal_scikit_learn(run):
    made = bench(run, "logistic", task="class", sample=1500, balanced=True)
    rows = pl.read_parquet(made.predictions_file(made.results[0].predictions)).filter(holdout=False)
    pair, weighted = (rows["truth"], rows["predicted"]), {"sample_weight": rows["weight"]}
    each = [(rows["truth"] == n, rows[f"probability:{n}"]) for n in rows["truth"].unique()]
    expected = {
        "accuracy": reference.accuracy_score(*pair, **weighted),
        "precision": reference.precision_score(
            *pair, average="weighted", zero_division=0, **weighted
        ),
        "macro_f1": reference.f1_score(*pair, average="macro", **weighted),
        "mcc": reference.matthews_corrcoef(*pair, **weighted),
        "roc_auc": np.mean([reference.roc_auc_score(*one, **weighted) for one in each]),
        "pr_auc": np.mean([reference.average_precision_score(*one, **weighted) for one in each]),
    }
    assert {name: made.results[0].metrics[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["macro_f1", "open_set_auroc"])
def test_the_leaderboard_in_two_tables_loses_no_score(run, metric):
    made = bench(run, "logistic", sample=1500)
    closed, held = closed_and_open_rows(made, metric)
    assert [a | b for a, b in zip(closed, held, strict=True)] == leaderboard_rows(made, metric)
    assert list(held[0]) == ["Model", "Open-set AUROC", "Open-set AUPRC", "FPR at 95% TPR"]
    assert "Open-set AUPRC" not in closed[0]


def test_a_weight_counts_as_repeats_in_intervals_and_thresholds():
    rng = np.random.default_rng(0)
    truth, score, group, repeats = (
        rng.integers(2, size=90),
        rng.random(90),
        np.arange(90) % 6,
        rng.integers(1, 9, 90),
    )

    def jackknives(times, weights):
        y, s, g, w = (column.repeat(times) for column in (truth, score, group, weights))
        return UnitCounts(y, (s > 0.5).astype(int), w, Units(g, 6), 2).overall(True, s)

    weighted, repeated = jackknives(1, repeats * 1.0), jackknives(repeats, np.ones(90))
    for name, found in repeated.items():
        assert weighted[name].left_out == pytest.approx(found.left_out)
    assert rejection_threshold(score, repeats) == np.quantile(
        score.repeat(repeats), 0.95, method="higher"
    )


@pytest.fixture(scope="module")
def rare_attacks(tmp_path_factory):
    def rows(seed):
        attack = np.arange(40_000) % 200 == 0
        size = np.random.default_rng(seed).normal(3 * attack)
        return pl.DataFrame({"size": size, "label": np.where(attack, "flood", "benign")})

    return check(rows(0), rows(1), tmp_path_factory.mktemp("rare") / "run", validation=rows(2))


@pytest.mark.parametrize(
    "model",
    ["logistic", make_pipeline(LogisticRegression()), LinearDiscriminantAnalysis()],
    ids=["built in", "takes weights", "takes none"],
)
def test_a_sample_fits_the_model_that_all_rows_would(rare_attacks, model):
    """Unweighted, the sample's attacks are ten times too common, and recall nearly doubles."""
    whole, sample = (bench(rare_attacks, model, sample=n).results[0].metrics for n in (0, 3000))
    assert sample["recall"] == pytest.approx(whole["recall"], abs=0.12)


def test_a_holdout_is_caught_at_the_threshold_and_not_at_one_half(run, tmp_path):
    tags = run.rows(["validation", "test"]).tags
    scores = SCORES | {"benign": 0.6, "quiet": 0.8, "sly": 0.8}
    score = pl.col("class").cast(pl.String).replace_strict(scores)
    tags.select("source_file", "source_row", score=score).write_parquet(tmp_path / "own.parquet")
    made = bench(run, predictions=tmp_path / "own.parquet")
    (result,) = made.results
    novel = next(one for one in result.holdouts if one.holdout == "novel")
    assert (result.suggested_threshold, novel.alerted, novel.caught) == (0.7, 1, 0)
    stored = attack_scores(made.predictions_file(result.predictions))
    assert (stored.caught(0.5, "novel"), stored.caught(0.56, "novel")) == (1, 0)
    assert stored.caught(0.7) == pytest.approx(20 / 920)
