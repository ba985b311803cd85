"""Measures the features of rows that are held in memory, for the guards to choose among."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from splitproof.core.census.columns import encode, positions_in
from splitproof.core.census.index import Cells
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.features.layout import Layout
from splitproof.core.features.measuring import FeatureMeasures, measure_columns
from splitproof.core.splits.holdouts import ClassRoles


def measure_sample(
    card: DatasetCard,
    tags: pl.DataFrame,
    values: pl.DataFrame,
    split_code: np.ndarray,
    names: Sequence[str],
) -> tuple[FeatureMeasures, ...]:
    """Every row is of a known class, and `place` gives its split."""
    cells, cell = cells_of(card, tags)
    return measure_columns(
        lambda name: encode([values[name]], len(values)),
        [column for column in card.columns if column.name in names],
        Layout.of(cells, cell, split_code, all_known(cells)),
        evaluated=(),
    )


def all_known(cells: Cells) -> ClassRoles:
    is_present = np.bincount(cells.label, minlength=len(cells.classes)) > 0
    return ClassRoles(is_present, np.zeros_like(is_present))


def cells_of(card: DatasetCard, tags: pl.DataFrame) -> tuple[Cells, np.ndarray]:
    devices = encode([tags["device"].cast(pl.String)], len(tags))
    names = [entry.name for entry in card.classes]
    label = positions_in(names, tags["class"].cast(pl.String)).to_numpy()
    keys = np.nan_to_num(devices.values, nan=-1).astype(int) * len(card.classes) + label
    pairs, cell, rows = np.unique(keys, return_inverse=True, return_counts=True)
    assert devices.categories is not None
    cell_device, cell_label = np.divmod(pairs, len(card.classes))
    return Cells(cell_device, cell_label, rows, devices.categories, card.classes, {}), cell
