"""Compiling a network takes seconds, so each is trained as few times as its tests allow."""

import numpy as np
import polars as pl
import pytest
from models import KNOWN, fit_arrays, traffic

from splitproof.core import bench, check
from splitproof.core.models import zoo
from splitproof.core.models.tables import deep_rows

pytestmark = pytest.mark.usefixtures("quick_compilation")


@pytest.fixture(scope="module")
def trained(lab_run):
    return bench(lab_run, ["cnn", "lstm", "ablation"], features="all", sample=1000, epochs=6)


@pytest.mark.slow
def test_every_network_learns(trained):
    assert not trained.failures
    assert len(trained.results) == 7
    assert min(result.metrics["roc_auc"] for result in trained.results) > 0.95
    assert all(result.history[-1].loss < result.history[0].loss for result in trained.results)


@pytest.mark.slow
def test_the_ablation_removes_what_it_names(trained):
    weights = {result.model: result.cost.weights for result in trained.results}
    order = [
        "hybrid-cnn-only",
        "hybrid-no-bilstm",
        "hybrid-no-cnn",
        "hybrid-no-attention",
        "hybrid",
    ]
    assert sorted(order, key=weights.get) == order
    attentive = {
        r.model: r.explanation.attention for r in trained.results if r.explanation.attention
    }
    assert set(attentive) == {"hybrid", "hybrid-no-cnn", "hybrid-no-bilstm"}
    assert sum(attentive["hybrid"].values()) == pytest.approx(1)
    assert all(row["Epoch (s)"] > 0 for row in deep_rows(trained))


def test_sizes_at_twenty_features_are_near_the_papers():
    zoo.MODELS["cnn"].build()
    from splitproof.core.models.estimators.deep import build

    for parts, paper in ({"cnn", "bilstm", "attention"}, 412_865), ({"cnn"}, 95_233):
        assert build(20, 2, frozenset(parts))[0].count_params() == pytest.approx(paper, rel=0.04)


def test_with_shuffled_labels_it_stops_early_keeps_its_best_weights_and_is_at_chance():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(1500, 6)).astype(np.float32), rng.integers(3, size=1500)
    fitted = fit_arrays("cnn", x[:256], y[:256], x[256:500], (x[256:500], y[256:500]), 3)
    losses = [epoch.validation_loss for epoch in fitted.history]
    assert len(losses) == np.argmin(losses) + 1 + 10 < 50
    kept = fitted.predictions[0].probabilities[np.arange(244), y[256:500]]
    assert -np.log(kept).mean() == pytest.approx(min(losses))
    assert min(losses) == pytest.approx(np.log(3), abs=0.03)


def test_other_test_rows_change_neither_the_weights_nor_the_epoch(tmp_path):
    train, validation, shared = (traffic(300, seed, KNOWN) for seed in (1, 2, 3))
    results, scores = [], []
    for seed in 4, 5:
        test = pl.concat([shared, traffic(50 * seed, seed, KNOWN)])
        run = check(train=train, validation=validation, test=test, out=tmp_path / str(seed))
        made = bench(run, "hybrid-no-bilstm", epochs=3)
        results += made.results
        scores.append(pl.read_parquet(made.summary()["results"][0]["predictions"])["score"][:300])
    assert scores[0].equals(scores[1])
    first, second = ([epoch.validation_loss for epoch in one.history] for one in results)
    assert first == second
    assert results[0].best_epoch == results[1].best_epoch
