import numpy as np
import pytest

from splitproof.core.models.metrics import Ranking
from splitproof.core.reports.charts.models import confusion_matrix, leaderboard, roc_curves


def plotted(chart, *fields):
    datasets = chart.to_dict()["datasets"].values()
    return [tuple(map(row.get, fields)) for rows in datasets for row in rows if fields[0] in row]


def test_shares_are_of_each_true_class():
    chart = confusion_matrix(["a", "b"], [[3, 1], [0, 2]], shares=True)
    expected = [("a", "a", 0.75), ("a", "b", 0.25), ("b", "a", 0), ("b", "b", 1)]
    assert plotted(chart, "row", "column", "value") == expected


def test_the_leaderboard_draws_each_interval_and_the_baseline(binary_bench):
    chart = leaderboard(binary_bench, "mcc")
    assert plotted(chart, "low", "high") == [s.intervals["mcc"] for s in binary_bench.standings]
    assert plotted(chart, "name", "score") == [("Always attack", 0)]


def test_a_thinned_roc_curve_keeps_its_area():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=20_000)
    curve = Ranking(truth, truth + rng.normal(size=20_000)).curve()
    _, false, true = zip(*plotted(roc_curves({"one": curve}), "step", "x", "y"), strict=True)
    assert len(false) < 250
    assert np.trapezoid(true, false) == pytest.approx(curve.roc_auc(), abs=1e-3)
