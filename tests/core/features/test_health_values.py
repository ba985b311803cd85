"""Entropy, clipping and duplicates in a run's feature health, with pandas and scipy."""

import numpy as np
import pandas as pd
import pytest
import reference
from reference import SPLITS
from scipy.stats import entropy

from splitproof.core import check

NUMBERS = ["smooth", "spiked", "gappy", "rare"]


def traffic(rows, seed, spread, copies):
    rng = np.random.default_rng(seed)

    def sometimes(share, value, otherwise):
        return np.where(rng.random(rows) < share, value, otherwise)

    gappy = sometimes(0.2, np.nan, rng.normal(0, spread, rows).round(1))
    frame = pd.DataFrame(
        {
            "smooth": rng.normal(0, spread, rows),
            "spiked": sometimes(0.6, 0, rng.exponential(spread, rows)),
            "gappy": sometimes(0.03, np.inf, gappy),
            "rare": (np.arange(rows) == rows - 1) * 5.0,
            "proto": rng.choice(
                np.array(["tcp", "udp", "icmp", None]), rows, p=[0.6, 0.2, 0.1, 0.1]
            ),
            "label": rng.choice(["benign", "dos"], rows),
        }
    )
    return pd.concat([frame, frame[:copies], frame[: copies // 2]], ignore_index=True)


@pytest.fixture(scope="module")
def parts():
    train, validation, test = (
        traffic(3000, 0, 1, 200),
        traffic(500, 1, 2, 0),
        traffic(700, 2, 3, 40),
    )
    # Twins of training rows are no duplicates within test.
    return {"train": train, "validation": validation, "test": pd.concat([test, train[:25]])}


@pytest.fixture(scope="module")
def health(parts, tmp_path_factory):
    return check(**parts, out=tmp_path_factory.mktemp("health") / "run").context.health


def test_entropy_is_that_of_the_training_bins(parts, health):
    train = parts["train"].drop(columns="label")
    bits = train.apply(lambda c: entropy(pd.Series(reference.bins(c, c)).value_counts(), base=2))
    assert {one.name: one.entropy for one in health.features} == pytest.approx(bits.to_dict())
    assert bits["smooth"] == pytest.approx(5, abs=0.001)
    assert health.summary["entropy_median"] == pytest.approx(bits.median())
    assert health.summary["entropy_iqr"] == pytest.approx(bits.quantile(0.75) - bits.quantile(0.25))


def test_clipping_counts_finite_values_beyond_the_training_quantiles(parts, health):
    finite = {name: part[NUMBERS].replace(np.inf, np.nan) for name, part in parts.items()}
    filled = finite["train"].fillna(finite["train"].median())
    low, high = filled.quantile(0.001), filled.quantile(0.999)
    assert low["rare"] == high["rare"]
    low["rare"], high["rare"] = -np.inf, np.inf  # Clipping would make it constant.
    found = {one.name: one for one in health.features}
    for split, part in finite.items():
        shares = ((part < low) | (part > high)).mean()
        assert {n: found[n].clipped[split] for n in NUMBERS} == pytest.approx(shares.to_dict())
        assert health.summary[f"clipping_rate_{split}"] == pytest.approx(shares.mean())
    assert found["smooth"].clipped["test"] > 0.2
    assert found["proto"].clipped is None
    variances = finite["train"].clip(low, high, axis=1).var(ddof=0)
    assert {n: found[n].variance for n in NUMBERS} == pytest.approx(variances.to_dict())


def test_duplicates_are_the_rows_beyond_the_first_within_each_split(health):
    rates = [health.summary[f"duplicate_rate_{split}"] for split in SPLITS]
    assert rates == pytest.approx([300 / 3300, 0, 60 / 785])
