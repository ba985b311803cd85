"""What every probe is handed: a sample of a run's rows, and a leak-free split of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock

import numpy as np
import polars as pl

from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.columns import encode
from splitproof.core.datasets.taxonomy import UNLABELLED
from splitproof.core.features.measures import FeatureMeasures, all_known, cells_of, measure_sample
from splitproof.core.features.selection import Guards, select
from splitproof.core.models.zoo import Model
from splitproof.core.probes.results import MissingInputError
from splitproof.core.runs.rows import split_codes_of
from splitproof.core.splits.assignment import random_split, split_devices
from splitproof.core.splits.settings import SplitSettings, before_quarantine
from splitproof.core.splits.twins import quarantine_twins


@dataclass(frozen=True)
class RunProtocol:
    """How the run was made."""

    kind: str
    """A kind of split, or `given` for one that someone else made."""
    guards: Guards
    max_features: int | None
    measures: tuple[FeatureMeasures, ...]
    measured_rows: tuple[int, int]
    """The train and validation rows behind the measures."""


@dataclass(frozen=True)
class ReferenceSplit:
    """The run's own device split, or one made on the sample: where the guards are measured."""

    split_code: np.ndarray
    """Per sampled row, after twin quarantine."""
    protocol: RunProtocol
    """With the measures of this split."""

    def rows(self, split_code: int) -> np.ndarray:
        return np.flatnonzero(self.split_code == split_code)

    def safe_features(self, guards: Guards) -> tuple[str, ...]:
        chosen = select(self.protocol.measures, guards, self.protocol.max_features)
        return tuple(choice.name for choice in chosen if choice.retained)


@dataclass(frozen=True)
class ProbeContext:
    card: DatasetCard
    protocol: RunProtocol
    retained: tuple[str, ...]
    tags: pl.DataFrame
    """Of the sampled known-class rows, quarantined ones included, in source order."""
    values: pl.DataFrame
    population: pl.LazyFrame
    """The assignment of every input row, for the probes that count exactly."""
    timeline: pl.LazyFrame
    """The same with `time`, for known-class rows."""
    input_rows: int
    seed: int = 0
    model: Model | None = None
    """The one to price scores with, in place of the small forest."""
    _ranks: dict[str, np.ndarray] = field(default_factory=dict, init=False)
    _lock: Lock = field(default_factory=Lock, init=False)

    @property
    def size(self) -> int:
        return len(self.tags)

    @property
    def threads(self) -> int | None:
        """A chosen model runs alone: it may use every core itself, or not be safe on threads."""
        return 1 if self.model else None

    @property
    def labelled(self) -> pl.LazyFrame:
        """The population without the rows whose label is blank, which form no class."""
        return self.population.filter(pl.col("class") != UNLABELLED)

    @cached_property
    def labels(self) -> list[str]:
        """Every class of the dataset, holdouts included."""
        return [entry.name for entry in self.card.classes if entry.name != UNLABELLED]

    @cached_property
    def candidates(self) -> list[str]:
        return self.card.names("feature")

    @cached_property
    def classes(self) -> list[str]:
        return self.tags["class"].cast(pl.String).unique().sort().to_list()

    @cached_property
    def y(self) -> np.ndarray:
        return encode([self.tags["class"].cast(pl.String)], self.size).values.astype(int)

    @cached_property
    def device(self) -> np.ndarray:
        """Codes from 0, and -1 where the device is unknown."""
        codes = encode([self.tags["device"].cast(pl.String)], self.size).values
        return np.nan_to_num(codes, nan=-1).astype(int)

    @property
    def has_devices(self) -> bool:
        return bool((self.device >= 0).any())

    @cached_property
    def has_time(self) -> bool:
        return bool(np.isfinite(self.tag("time")).any())

    @property
    def has_captures(self) -> bool:
        """A few files are more likely shards, or the splits themselves, than captures."""
        return len(self.card.sources) > 3

    @property
    def reference(self) -> ReferenceSplit:
        """Made once, though two probes ask for it at the same time."""
        with self._lock:
            return self._reference

    @cached_property
    def _reference(self) -> ReferenceSplit:
        return reference_split(self.card, self.protocol, self.tags, self.values)

    def tag(self, name: str) -> np.ndarray:
        return self.tags[name].cast(pl.Float64).to_numpy()

    def rows_in(self, split: str) -> np.ndarray:
        return np.flatnonzero((self.tags["split"] == split).to_numpy())

    def is_number(self, name: str) -> bool:
        return self.values[name].dtype != pl.String

    def numbers(self, name: str) -> np.ndarray:
        return encode([self.values[name]], self.size).values

    def ranks(self, names: Sequence[str]) -> np.ndarray:
        """A column of ranks per name. Ranking reads no label, so it passes nothing to a model."""
        matrix = np.empty((self.size, len(names)), np.float32, order="F")
        for position, name in enumerate(names):
            if name not in self._ranks:
                self._ranks[name] = rank(self.numbers(name))
            matrix[:, position] = self._ranks[name]
        return matrix

    def need_devices(self) -> None:
        if not self.has_devices:
            raise MissingInputError("The data has no device column. Name one with --device.")

    def need_features(self) -> None:
        if not self.candidates or len(self.classes) < 2:
            raise MissingInputError("It needs a feature and two known classes.")


def reference_split(
    card: DatasetCard, protocol: RunProtocol, tags: pl.DataFrame, values: pl.DataFrame
) -> ReferenceSplit:
    if protocol.kind == "device":
        return ReferenceSplit(split_codes_of(tags), protocol)
    (cells, cell), settings = cells_of(card, tags), SplitSettings()
    if len(cells.devices) >= 3:
        split_code = split_devices(cells, all_known(cells), settings).split_code[cell]
    else:
        split_code = random_split(cells.label[cell], settings.ratios, settings.seed)
    split_code = quarantine_twins(split_code, tags["twin"].to_numpy())
    if protocol.kind != "stratified":
        measures = measure_sample(card, tags, values, split_code, card.names("feature"))
        train, validation = np.bincount(before_quarantine(split_code), minlength=2)[:2].tolist()
        protocol = replace(protocol, measures=measures, measured_rows=(train, validation))
    return ReferenceSplit(split_code, protocol)


def rank(values: np.ndarray) -> np.ndarray:
    """Mid-ranks from 0 to 1, with missing values last.

    Trees split ranks as they split values, and ranks survive float32 where timestamps do not.

    >>> rank(np.array([7.0, np.nan, 7.0, -1.0])).tolist()
    [0.5, 0.875, 0.5, 0.125]
    """
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values)).astype(np.float32)[codes]
