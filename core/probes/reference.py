"""The leak-free split that scores are compared with: the run's own, or one made on the sample."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from splitproof.core.datasets.card import DatasetCard
from splitproof.core.evidence.assignments import places_of
from splitproof.core.features.measuring import FeatureMeasures
from splitproof.core.features.on_sample import all_known, cells_of, measure_sample
from splitproof.core.features.selection import Guards, select
from splitproof.core.splits.by_rows import random_split
from splitproof.core.splits.placement import quarantine_twins
from splitproof.core.splits.places import (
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
    split_code: np.ndarray
    """Per sampled row, after twin quarantine."""
    is_by_device: bool
    """False where there are too few devices. The split is then a random one without its twins."""
    protocol: Protocol
    """With the measures of this split."""

    def rows(self, split_code: int) -> np.ndarray:
        return np.flatnonzero(self.split_code == split_code)

    def with_twins(self, split: int) -> np.ndarray:
        return np.flatnonzero(before_quarantine(self.split_code) == split)

    def safe_features(self, guards: Guards) -> tuple[str, ...]:
        chosen = select(self.protocol.measures, guards, self.protocol.max_features)
        return tuple(choice.name for choice in chosen if choice.retained)


def reference_split(
    card: DatasetCard, protocol: Protocol, tags: pl.DataFrame, values: pl.DataFrame
) -> Reference:
    if protocol.kind == "device":
        return Reference(places_of(tags), True, protocol)
    (cells, cell), settings = cells_of(card, tags), SplitSettings()
    is_by_device = len(cells.devices) >= 3
    if is_by_device:
        split_code = split_devices(cells, all_known(cells), settings).split_code[cell]
    else:
        split_code = random_split(cells.label[cell], settings.ratios, settings.seed)
    split_code = quarantine_twins(split_code, tags["twin"].to_numpy())
    if protocol.kind != "stratified":
        measures = measure_sample(card, tags, values, split_code, card.names("feature"))
        train, validation = np.bincount(before_quarantine(split_code), minlength=2)[:2].tolist()
        protocol = replace(protocol, measures=measures, measured_rows=(train, validation))
    return Reference(split_code, is_by_device, protocol)
