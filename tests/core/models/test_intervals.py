import numpy as np
import polars as pl
import pytest
from scipy import stats

from splitproof.core.models.intervals import Groups, holm, interval, p_value, variance
from splitproof.core.models.scoring import leave_out


def groups_of(device):
    return Groups.of(pl.Series(device.astype(str)), np.full(len(device), -1))


@pytest.mark.parametrize(("devices", "inequality"), [(6, 0), (12, 1), (30, 1), (120, 0.5)])
def test_intervals_over_devices_cover_the_true_score(devices, inequality):
    """Each device has its own accuracy, 0.8 on average."""
    rng, covered = np.random.default_rng(devices), []
    for _ in range(250):
        sizes = np.ceil(rng.lognormal(4, inequality, devices)).astype(int)
        device = np.repeat(np.arange(devices), sizes)
        truth = rng.integers(2, size=len(device))
        right = rng.random(len(device)) < rng.beta(8, 2, devices)[device]
        predicted, groups = np.where(right, truth, 1 - truth), groups_of(device)
        left_out = leave_out(truth, predicted, None, groups, 2, True)["accuracy"]
        low, high = interval(right.mean(), variance(left_out[None], np.zeros(1)), groups)
        covered.append(low <= 0.8 <= high)
    assert 0.90 <= np.mean(covered) <= 0.99


def test_with_equal_devices_the_comparison_is_the_paired_t_test():
    gaps = np.array([0.02, 0.05, -0.01, 0.04, 0.03, 0.06])
    left_out = (gaps.sum() - gaps) / 5
    ours = p_value(gaps.mean(), variance(left_out[None], np.zeros(1)), groups_of(np.arange(6)))
    assert ours == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue)


def test_a_perfect_score_still_has_an_interval():
    low, high = interval(1.0, 0.0, groups_of(np.arange(100) % 10))
    assert 0.9 < low < 0.97
    assert high == 1


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_without_devices_twins_are_left_out_together():
    groups = Groups.of(
        pl.Series([None] * 8, dtype=pl.String), np.array([3, 3, 3, -1, -1, 0, 0, -1])
    )
    assert (groups.unit, groups.count) == ("rows", 5)
    assert len(set(groups.of_row[:3])) == 1
