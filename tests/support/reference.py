"""The protocol once more, in plain pandas, scipy and scikit-learn. It shares no engine code."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial.distance import jensenshannon
from scipy.stats import ks_2samp
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score

SPLITS = ["train", "validation", "test"]


def bins(train, values):
    """Each value's bin, as a number."""
    train = train.dropna()
    if not pd.api.types.is_float_dtype(values):
        codes = pd.Index(train.unique()).get_indexer(values)
        return np.where(values.isna(), -2, codes)
    counts = train.value_counts()
    heavy = counts.index[counts > len(train) / 32]
    others = train[~train.isin(heavy)].to_numpy()
    edges = np.unique(others)
    if len(edges) > 32:
        edges = np.unique(np.quantile(others, np.arange(1, 33) / 32, method="inverted_cdf"))
    own = pd.Index(heavy).get_indexer(values + 0.0)
    return np.where(
        values.isna(), -1, np.where(own >= 0, 100 + own, np.searchsorted(edges, values))
    )


def mixes(first, second):
    table = pd.concat(
        [pd.Series(side).value_counts(normalize=True) for side in (first, second)], axis=1
    )
    return table.fillna(0).to_numpy().T


def js(first, second):
    return np.nan_to_num(jensenshannon(*mixes(first, second), base=2)) ** 2


def tv(first, second):
    p, q = mixes(first, second)
    return np.abs(p - q).sum() / 2


def drift(train, other):
    if pd.api.types.is_float_dtype(train):
        distance = ks_2samp(train.dropna(), other.dropna(), method="asymp").statistic
    else:
        distance = tv(train.dropna(), other.dropna())
    return js(bins(train, train), bins(train, other)) + distance


def nmi(train, values, devices):
    binned = bins(train, values)
    if len(set(binned)) == 1:
        return 0.0
    return normalized_mutual_info_score(devices, binned, average_method="min")


def balance(known, evaluated):
    """AIS and ASCS of rows with `split`, `class` and `family`."""
    part = {name: known[known["split"] == name] for name in SPLITS}
    ais = 1 - np.mean([tv(part["train"]["family"], part[name]["family"]) for name in evaluated])
    divergences = []
    for family, train in part["train"].groupby("family"):
        for name in evaluated:
            other = part[name][part[name]["family"] == family]
            divergences.append(js(train["class"], other["class"]) if len(other) else 1)
    return ais, 1 - np.mean(divergences)


def load(run):
    """The run's assignments with `family`, `known` and `signature`, and its columns as read."""
    result = run.as_json()
    rows = pd.read_parquet(run.path / "meta/assignments.parquet")
    parts = sorted(run.path.glob("data/values-*.parquet"))
    values = pd.concat([pd.read_parquet(part) for part in parts], ignore_index=True)
    rounded = values[result["signature_columns"]].round(6)
    rows["signature"] = rounded.groupby(list(rounded), dropna=False).ngroup()
    rows["family"] = rows["class"].map(result["families"])
    rows["known"] = ~rows["class"].isin(result["holdouts"]) & (rows["reason"] != "unknown_label")
    return rows, values


def gate_values(run):
    rows, values = load(run)
    retained = run.as_json()["retained_features"]
    known = rows[rows["known"] & (rows["split"] != "quarantine")]
    evaluated = [name for name in SPLITS[1:] if (known["split"] == name).any()]
    part = {name: known[known["split"] == name] for name in ["train", *evaluated]}
    signatures = [set(side["signature"]) for side in part.values()]
    train = rows.index[rows["split"] == "train"]
    named = rows[rows["split"].isin(SPLITS[:2]) & rows["device"].notna()]
    holdouts = rows[rows["class"].isin(run.holdouts)]
    sizes = rows["split"].value_counts().reindex(SPLITS, fill_value=0)
    used = [feature.name for feature in run.measurements.features]
    labels = rows["class"][train].factorize()[0]
    information = {
        n: mutual_info_score(labels, bins(values[n][train], values[n][train])) for n in used
    }
    tested = part["test"]["class"].value_counts()
    identifiers = run.card.names("identifier")

    found = dict(zip(["ais", "ascs"], balance(known, evaluated), strict=True)) | {
        "signature_jaccard": max(len(a & b) / len(a | b) for a, b in combinations(signatures, 2)),
        "twin_share": 100 * part["test"]["signature"].isin(rows["signature"][train]).mean(),
        "feature_support": len(retained),
        "quarantine_rate": 100 * (rows["split"] == "quarantine").mean(),
        "class_support": sum(tested.get(n, 0) < 10 for n in rows["class"][rows["known"]].unique()),
        "signal_retention": max([0, *(information[n] for n in retained)])
        / max(information.values()),
    }
    if run.kind == "audit":
        found["ratio_drift"] = 100 * np.abs(sizes / sizes.sum() - list(run.config.ratios)).max()
    if len(holdouts):
        found["zero_day_purity"] = 100 * (1 - holdouts["split"].isin(SPLITS[:2]).mean())
    if len(named):
        found["device_overlap"] = (known.groupby("device")["split"].nunique() > 1).sum()
    if retained:
        found["fls"] = np.mean([name in identifiers for name in retained])
        pairs = [(values[n], part[name].index) for n in retained for name in evaluated]
        found["fdss"] = np.mean([drift(v[part["train"].index], v[other]) for v, other in pairs])
    if retained and len(named):
        devices = named["device"].factorize()[0]
        found["dfdi"] = max(
            nmi(values[n][train], values[n][named.index], devices) for n in retained
        )
    return found
