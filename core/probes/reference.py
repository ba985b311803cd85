"""The leak-free split that scores are compared with: the run's own, or one made on the sample."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from splitproof.core.census.columns import encode, positions_in
from splitproof.core.census.index import Cells
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.evidence.assignments import places_of
from splitproof.core.features.layout import Layout
from splitproof.core.features.measuring import FeatureMeasures, measure_columns
from splitproof.core.features.selection import Guards, select
from splitproof.core.splits.by_rows import random_split
from splitproof.core.splits.holdouts import ClassRoles
from splitproof.core.splits.places import (
    TEST,
    TEST_TWIN,
    TRAIN,
    VALIDATION,
    VALIDATION_TWIN,
    before_quarantine,
)
from splitproof.core.splits.routing import split_devices
from splitproof.core.splits.settings import SplitSettings


@dataclass(frozen=True)
class Protocol:
    """How the run was made."""

    kind: str
    """A kind of split, or `given` for one that someone else made."""
    guards: Guards
    max_features: int | None
    measures: tuple[FeatureMeasures, ...]
    measured_rows: tuple[int, int]
    """The train and validation rows behind the measures."""


@dataclass(frozen=True)
class Reference:
    place: np.ndarray
    """Per sampled row, after twin quarantine."""
    is_by_device: bool
    """False where there are too few devices. The split is then a random one without its twins."""
    protocol: Protocol
    """With the measures of this split."""

    def rows(self, place: int) -> np.ndarray:
        return np.flatnonzero(self.place == place)

    def with_twins(self, split: int) -> np.ndarray:
        return np.flatnonzero(before_quarantine(self.place) == split)

    def safe_features(self, guards: Guards) -> tuple[str, ...]:
        chosen = select(self.protocol.measures, guards, self.protocol.max_features)
        return tuple(choice.name for choice in chosen if choice.retained)


def reference_split(
    card: DatasetCard, protocol: Protocol, tags: pl.DataFrame, values: pl.DataFrame
) -> Reference:
    if protocol.kind == "device":
        return Reference(places_of(tags), True, protocol)
    cells, cell = _cells(card, tags)
    is_present = np.bincount(cells.label, minlength=len(card.classes)) > 0
    roles, settings = ClassRoles(is_present, np.zeros_like(is_present)), SplitSettings()
    is_by_device = len(cells.devices) >= 3
    if is_by_device:
        place = split_devices(cells, roles, settings).place[cell]
    else:
        place = random_split(cells.label[cell], settings.ratios, settings.seed)
    place = _without_twins(place, tags["twin"].to_numpy())
    if protocol.kind != "stratified":
        measures = measure_columns(
            lambda name: encode([values[name]], len(values)),
            [column for column in card.columns if column.role == "feature"],
            Layout.of(cells, cell, place, roles),
            evaluated=(),
        )
        train, validation = np.bincount(before_quarantine(place), minlength=2)[:2].tolist()
        protocol = replace(protocol, measures=measures, measured_rows=(train, validation))
    return Reference(place, is_by_device, protocol)


def _cells(card: DatasetCard, tags: pl.DataFrame) -> tuple[Cells, np.ndarray]:
    devices = encode([tags["device"].cast(pl.String)], len(tags))
    names = [entry.name for entry in card.classes]
    label = positions_in(names, tags["class"].cast(pl.String)).to_numpy()
    keys = np.nan_to_num(devices.values, nan=-1).astype(int) * len(card.classes) + label
    pairs, cell, rows = np.unique(keys, return_inverse=True, return_counts=True)
    assert devices.categories is not None
    cell_device, cell_label = np.divmod(pairs, len(card.classes))
    return Cells(cell_device, cell_label, rows, devices.categories, card.classes, {}), cell


def _without_twins(place: np.ndarray, twin: np.ndarray) -> np.ndarray:
    repaired = place.copy()
    for split, quarantine in (VALIDATION, VALIDATION_TWIN), (TEST, TEST_TWIN):
        earlier = twin[(place >= TRAIN) & (place < split) & (twin >= 0)]
        repaired[(place == split) & np.isin(twin, earlier)] = quarantine
    return repaired
