"""What every probe is handed: a bounded sample of a run's rows, and the tags of all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from splitproof.core.census.columns import encode
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.taxonomy import UNLABELLED
from splitproof.core.probes.findings import MissingInputError
from splitproof.core.probes.reference import Protocol, Reference, reference_split


def rank(values: np.ndarray) -> np.ndarray:
    """Mid-ranks from 0 to 1, with missing values last.

    Trees split ranks as they split values, and ranks survive float32 where timestamps do not.

    >>> rank(np.array([7.0, np.nan, 7.0, -1.0])).tolist()
    [0.5, 0.875, 0.5, 0.125]
    """
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values)).astype(np.float32)[codes]


@dataclass(frozen=True)
class Subject:
    card: DatasetCard
    protocol: Protocol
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
    _ranks: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    @property
    def size(self) -> int:
        return len(self.tags)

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

    @cached_property
    def reference(self) -> Reference:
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
