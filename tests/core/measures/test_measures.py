import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from scipy.stats import ks_2samp
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix, expected_mutual_information

from splitproof.core.measures.balance import ais, ascs, membership, ratio_error
from splitproof.core.measures.binning import CategoryBins, NumberBins
from splitproof.core.measures.counts import tally
from splitproof.core.measures.distance import js_divergence, ks_distance
from splitproof.core.measures.information import Association, conditional_nmi

seeds = st.integers(0, 10**6)


def awkward(rng, size):
    """A mix of continuous values, repeated values, infinities and gaps."""
    pool = np.append(rng.normal(size=rng.integers(1, 80)).round(2), [0, np.inf, -np.inf, np.nan])
    repeated = rng.choice(pool, size, p=rng.dirichlet(np.full(len(pool), rng.choice([0.1, 5]))))
    return np.where(rng.random(size) < rng.choice([0, 0.02, 0.9]), rng.normal(size=size), repeated)


def present(values):
    return np.sort(values[~np.isnan(values)])


def test_the_papers_row_counts_give_its_drift():
    rows = np.array([25_154_393, 5_117_974, 5_400_040])
    assert 100 * ratio_error(rows, (0.7, 0.15, 0.15)) == pytest.approx(0.652849, abs=5e-7)


@given(seeds)
def test_bins_group_values_as_the_plain_definition_does(seed):
    rng = np.random.default_rng(seed)
    values = awkward(rng, 3000)
    train = values[: rng.choice([5, 40, 2000])]
    ours = NumberBins.fit(present(train)).assign(values)
    plain = reference.bins(pd.Series(train), pd.Series(values))
    assert len(set(zip(ours, plain, strict=True))) == len(set(ours)) == len(set(plain))


def test_categories_unseen_in_train_share_a_bin_apart_from_missing():
    bins = CategoryBins.fit(np.array([0.0, 0, 2]))
    assert bins.assign(np.array([0, 1, 2, 3, np.nan])).tolist() == [0, 2, 1, 2, 3]


@given(seeds, st.sampled_from([3, 300, 20_000]))
def test_ks_equals_scipy(seed, size):
    rng = np.random.default_rng(seed)
    values = np.append([0, 1], awkward(rng, 3 * size))
    first, second = present(values[::2]), present(values[1::2][:size] + rng.choice([0, 0.01]))
    expected = ks_2samp(first, second, method="asymp").statistic
    assert ks_distance(first, second) == pytest.approx(expected, abs=1e-12)


@given(seeds)
def test_js_is_the_square_of_scipys_distance(seed):
    first, second = np.random.default_rng(seed).integers(0, 4, (2, 12)) + np.eye(2, 12, dtype=int)
    assert js_divergence(first, second) == pytest.approx(jensenshannon(first, second, base=2) ** 2)


def test_an_empty_side_is_undefined_not_zero():
    assert np.isnan(ks_distance(np.array([1.0]), np.array([])))
    assert np.isnan(js_divergence(np.array([1, 2]), np.array([0, 0])))


@given(seeds, st.sampled_from([5, 10**9]))
def test_tally_is_the_same_dense_and_sparse(seed, top):
    keys, weights = np.random.default_rng(seed).integers(1, [[top], [9]], (2, 50))
    expected = pd.Series(weights).groupby(keys).sum()
    assert [side.tolist() for side in tally(keys, weights)] == [
        list(expected.index),
        list(expected),
    ]


@given(seeds)
def test_nmi_equals_scikit_learn(seed):
    first, second = np.random.default_rng(seed).integers(0, [[4], [7]], (2, 200))
    found = Association.of(first, second + first, np.ones(200, int))
    expected = normalized_mutual_info_score(first, second + first, average_method="min")
    assert found.nmi == pytest.approx(expected)


@pytest.mark.parametrize("devices", [5, 500, 4000])
def test_chance_is_near_the_exact_expectation(devices):
    bins, device = np.random.default_rng(0).integers(0, [[32], [devices]], (2, 10_000))
    found = Association.of(bins, device, np.ones(10_000, int))
    expected = expected_mutual_information(contingency_matrix(bins, device), 10_000) / np.log(2)
    assert found.chance == pytest.approx(expected / found.smaller_entropy, rel=0.1)
    # One draw of a 32 by 5 table has a standard deviation of 13%.
    assert found.rough_chance == pytest.approx(found.chance, rel=0.4 if devices == 5 else 0.1)


def test_a_feature_that_only_tells_the_class_tells_no_device_given_the_class():
    label, device, ones = np.array([0, 0, 0, 0, 1, 1, 1, 1]), np.arange(8) // 2, np.ones(8, int)
    honest, fingerprint = label * 2 + np.arange(8) % 2, device
    for feature, expected in (honest, 0), (fingerprint, 1):
        given_class = Association.of(feature, label, ones), Association.of(feature, device, ones)
        assert conditional_nmi(*given_class) == pytest.approx(expected)


def test_ais_and_ascs_by_hand():
    members = membership(np.array([0, 1, 1]))
    train, validation, test = np.array([[50, 25, 25], [10, 5, 5], [10, 0, 0]])
    assert ais(train, [validation, test], members) == pytest.approx(1 - (0 + 0.5) / 2)
    # Test lacks the second family, which counts as 1; the other three terms are 0.
    assert ascs(train, [validation, test], members) == pytest.approx(1 - 1 / 4)
