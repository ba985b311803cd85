import numpy as np
import polars as pl
import pytest
from scipy import stats

from splitproof.core import bench, check
from splitproof.core.models.intervals import Jackknife, UnitCounts, Units, holm


def jackknives(truth, predicted, device):
    return UnitCounts(truth, predicted, np.ones(len(truth)), Units.of(device, truth), 2).overall(
        True
    )


@pytest.mark.parametrize(("devices", "inequality"), [(6, 0), (12, 1), (30, 1), (120, 0.5)])
def test_intervals_over_devices_cover_the_true_score(devices, inequality):
    """Each device has its own accuracy, 0.8 on average."""
    rng, covered = np.random.default_rng(devices), []
    for _ in range(250):
        sizes = np.ceil(rng.lognormal(4, inequality, devices)).astype(int)
        device = np.repeat(np.arange(devices), sizes)
        truth = rng.integers(2, size=len(device))
        right = rng.random(len(device)) < rng.beta(8, 2, devices)[device]
        found = jackknives(truth, np.where(right, truth, 1 - truth), device)["accuracy"]
        low, high = found.interval(right.mean(), found.variance)
        covered.append(low <= 0.8 <= high)
    assert 0.90 <= np.mean(covered) <= 0.99


def test_with_equal_devices_the_comparison_is_the_paired_t_test():
    gaps = np.array([0.02, 0.05, -0.01, 0.04, 0.03, 0.06])
    left_out = (gaps.sum() - gaps) / 5
    found = Jackknife(left_out, np.ones(6), 6)
    ours = found.p_value(gaps.mean(), found.variance)
    assert ours == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue)


def test_a_perfect_score_still_has_an_interval():
    truth = np.arange(100) // 50
    low, high = jackknives(truth, truth, np.arange(100) % 10)["accuracy"].interval(1, 0)
    assert 0.9 < low < 0.97
    assert high == 1


@pytest.mark.parametrize("with_devices", [True, False])
def test_each_score_rests_on_its_own_denominator(tmp_path, with_devices):
    def rows(seed):
        attack = np.arange(3000) < (3 if seed else 30)
        size = np.random.default_rng(seed).normal(50 * attack)
        frame = pl.DataFrame({"size": size, "label": np.where(attack, "flood", "benign")})
        device = pl.format("unit-{}-{}", seed, pl.int_range(3000) % 20)
        return frame.with_columns(device=device) if with_devices else frame

    run = check(rows(0), rows(1), tmp_path / "run", validation=rows(2))
    (standing,) = bench(run, "forest").standings

    def wilson(rows):
        return pytest.approx(tuple(stats.binomtest(rows, rows).proportion_ci(method="wilson")))

    for metric in "precision", "recall", "f1", "roc_auc", "pr_auc":
        assert standing.intervals[metric] == wilson(3)
    assert standing.intervals["accuracy"] == wilson(3000)
    assert standing.intervals["macro_f1"][0] < 0.8
    assert standing.intervals["mcc"][0] < 0.5


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_without_devices_twins_are_left_out_together():
    groups = Units.by_device(
        pl.Series([None] * 8, dtype=pl.String),
        np.array([3, 3, 3, -1, -1, 0, 0, -1]),
        np.zeros(8, int),
    )
    assert (groups.name, groups.count) == ("rows", 5)
    assert len(set(groups.of_row[:3])) == 1
