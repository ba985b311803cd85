"""The usual splits' figures, recomputed with pandas, scipy and scikit-learn.

Which rows or devices a seed deals is not public. So the random split gets data on which every
deal gives the same figures, and a device split must equal one of all the possible deals.
"""

from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
import reference
from reference import SPLITS
from scipy.stats import ks_2samp

from splitproof.core import audit

FAMILIES = {"benign": "benign", "syn": "dos", "udp": "dos", "scan": "recon", "worm": "malware"}
COLUMNS = ["size", "proto", "src_port"]
DEVICES = ["a", "b", "c", "d"]


def sealed(rows, out, **options):
    families = {name: family for name, family in FAMILIES.items() if name != "benign"}
    roles = {"label": "class", "device": "device", "families": families}
    run = audit(rows, out, holdout="worm", **roles, **options)
    assert run.card.names("identifier") == ["src_port"]
    return run, {baseline.name: baseline for baseline in run.context.baselines}


def row_figures(rows, split):
    rows = rows.assign(split=split, family=rows["class"].map(FAMILIES))
    rows["signature"] = rows.groupby(["size", "proto"]).ngroup()
    known = rows[rows["class"] != "worm"]
    signatures = [set(known["signature"][known["split"] == name]) for name in SPLITS]
    in_train = rows["signature"][rows["split"] == "train"]
    shares = rows["split"].value_counts(normalize=True)[SPLITS]
    ais, ascs = reference.balance(known, SPLITS[1:])
    return {
        "ratio_drift": 100 * (shares - [0.7, 0.15, 0.15]).abs().max(),
        "device_overlap": (known.groupby("device")["split"].nunique() > 1).sum(),
        "zero_day_purity": 100 * (rows["split"][rows["class"] == "worm"] == "test").mean(),
        "signature_jaccard": max(len(a & b) / len(a | b) for a, b in combinations(signatures, 2)),
        "twin_share": 100 * known["signature"][known["split"] == "test"].isin(in_train).mean(),
        "ais": ais,
        "ascs": ascs,
    }


def feature_figures(rows, split):
    """Bins come from all of train. Drift compares known classes, and DFDI never reads test."""
    drifts, dependencies = [], []
    known, seen = rows["class"] != "worm", split != "test"
    for values in (rows[name] for name in COLUMNS):
        fitted = values[split == "train"]
        train, *others = (values[known & (split == name)] for name in SPLITS)
        for other in others:
            if values.name == "proto":
                distance = reference.tv(train, other)
            else:
                distance = ks_2samp(train, other, method="asymp").statistic
            binned = (reference.bins(fitted, side) for side in (train, other))
            drifts.append(reference.js(*binned) + distance)
        dependencies.append(reference.nmi(fitted, values[seen], rows["device"][seen]))
    return {"fdss": np.mean(drifts), "dfdi": max(dependencies), "fls": 1 / 3}


def figures(rows, split):
    return row_figures(rows, split) | feature_figures(rows, split)


@pytest.fixture(scope="module")
def rows():
    """Four unlike devices, with twins within and between them."""
    rng = np.random.default_rng(0)
    device = rng.choice(4, 900, p=[0.45, 0.27, 0.16, 0.12])
    label = (rng.random(900) ** (1 + device / 3) * 5).astype(int)
    return pd.DataFrame(
        {
            "device": np.array(DEVICES)[device],
            "class": np.array(list(FAMILIES))[label],
            "size": rng.normal(60 * label + 40 * device, 50).round(),
            "proto": rng.choice(["tcp", "udp"], 900),
            "src_port": rng.integers(2000, 2060, 900) + 12.0 * device,
        }
    )


@pytest.fixture(scope="module")
def audited(rows, tmp_path_factory):
    return sealed(rows, tmp_path_factory.mktemp("baselines") / "run")


def deal_of(trial, rows, deals):
    """The deal with this trial's figures for rows. The cheapest is tried first."""
    for split in deals:
        shares = split.value_counts(normalize=True)[SPLITS]
        if 100 * (shares - [0.7, 0.15, 0.15]).abs().max() == pytest.approx(trial["ratio_drift"]):
            found = row_figures(rows, split)
            if found == pytest.approx({name: trial[name] for name in found}):
                return split
    pytest.fail(f"No deal of whole devices gives {trial}")


def test_the_split_before_repair(rows, audited):
    run, baselines = audited
    lines = pd.read_parquet(run.path / "meta/assignments.parquet")
    was_twin = lines["reason"].str.endswith("_twin")
    split = lines["split"].astype(str).mask(was_twin, lines["reason"].str.removesuffix("_twin"))
    assert was_twin.sum() > 10
    assert baselines["before_repair"].trials == (pytest.approx(figures(rows, split)),)
    assert baselines["before_repair"].feature_rows == len(rows)


def test_the_simple_device_split(rows, audited):
    baseline = audited[1]["simple_device"]
    orders = sorted(set(permutations(["train", "train", "validation", "test"])))
    deals = [rows["device"].map(dict(zip(DEVICES, order, strict=True))) for order in orders]
    assert len(baseline.trials) == 5
    for trial in baseline.trials:
        assert trial == pytest.approx(figures(rows, deal_of(trial, rows, deals)))
    scores = pd.Series([trial["ais"] for trial in baseline.trials])
    assert baseline.spread("ais") == pytest.approx((scores.mean(), scores.std()))
    assert scores.std() > 0


def test_the_greedy_split(rows, audited):
    (trial,) = audited[1]["greedy"].trials
    orders = [order for order in product(SPLITS, repeat=4) if len(set(order)) == 3]
    dealt = (rows["device"].map(dict(zip(DEVICES, order, strict=True))) for order in orders)
    deals = [split.mask(rows["class"] == "worm", "test") for split in dealt]
    assert trial == pytest.approx(figures(rows, deal_of(trial, rows, deals)))


def test_the_random_split_where_all_rows_of_a_class_are_alike(tmp_path):
    counts = {  # 70/15/15 of each class, rounded by hand
        "benign": (140, 30, 30),
        "syn": (28, 6, 6),
        "udp": (8, 1, 2),
        "scan": (1, 0, 0),
        "worm": (14, 3, 3),
    }
    alike = {
        "benign": ("a", 60.0, "tcp", 2000.0),
        "syn": ("b", 70.0, "tcp", 2000.0),
        "udp": ("c", 70.0, "udp", 2001.0),
        "scan": ("d", 90.0, "udp", 2000.0),
        "worm": ("a", 80.0, "tcp", 2001.0),
    }
    rows = pd.DataFrame(
        [
            (name, *alike[name], split)
            for name, sizes in counts.items()
            for split in np.repeat(SPLITS, sizes)
        ],
        columns=["class", "device", *COLUMNS, "split"],
    )
    split = rows.pop("split")
    expected = figures(rows, split)
    assert (expected["zero_day_purity"], expected["device_overlap"]) == (15, 3)
    # Columns that follow the class so closely would else be taken for copies of the label.
    kept = {"size": "feature", "proto": "feature"}
    baselines = sealed(rows, tmp_path / "run", split="random", roles=kept)[1]
    assert baselines["random"].trials == (pytest.approx(expected),) * 5


def test_a_random_split_puts_the_other_of_two_twins_in_train_seven_times_in_ten(tmp_path):
    pairs = pd.DataFrame({"size": np.arange(4000) / 7, "class": ["benign", "syn"] * 2000})
    run = audit(pd.concat([pairs, pairs]), tmp_path / "run", label="class")
    shares = [trial["twin_share"] for trial in run.context.baselines[0].trials]
    assert np.mean(shares) == pytest.approx(70, abs=2)
    assert len(set(shares)) > 1
