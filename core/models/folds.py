"""Folds that keep a device's rows, or else a row's twins, together."""

import numpy as np
import polars as pl

FOLDS = 5


def device_folds(devices: pl.Series, folds: int) -> np.ndarray:
    """Each row's fold. Rows of unknown device count as one device."""
    from sklearn.model_selection import GroupKFold

    owner = devices.rank("dense").fill_null(0).to_numpy()
    fold = np.zeros(len(owner), int)
    splitter = GroupKFold(min(folds, devices.n_unique()))
    for number, (_, held) in enumerate(splitter.split(owner, groups=owner)):
        fold[held] = number
    return fold


def inner_folds(tags: pl.DataFrame, by_device: bool, seed: int) -> np.ndarray:
    """Up to five folds of training rows: by device where there are several."""
    if by_device and tags["device"].drop_nulls().n_unique() > 1:
        return device_folds(tags["device"], FOLDS)
    # Numbered by position, because the twin numbers themselves depend on the test rows too.
    rows = tags.select("twin").with_row_index()
    first = pl.when(pl.col("twin") >= 0).then(pl.col("index").first().over("twin"))
    owner = rows.select(first.otherwise("index")).to_series().to_numpy()
    return (np.random.default_rng(seed).permutation(len(tags)) % FOLDS)[owner]


def has_twin_in(tags: pl.DataFrame, others: pl.DataFrame) -> np.ndarray:
    twins = tags["twin"].to_numpy()
    return (twins >= 0) & np.isin(twins, others["twin"].to_numpy())
