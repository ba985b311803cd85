"""Bins for one column, from its training values alone. The last bin is for missing values."""

from dataclasses import dataclass

import numpy as np

from splitproof.core.measures.counts import run_starts

QUANTILES = 32
# Rows per pass, so that the comparisons stay in the processor's cache.
BLOCK = 1 << 15


@dataclass(frozen=True)
class NumberBins:
    cuts: np.ndarray
    bin_by_cuts_below: np.ndarray
    count: int

    @classmethod
    def fit(cls, train: np.ndarray) -> NumberBins:
        """From the training values, ascending and without NaN.

        A value that holds over 1/32 of them has its own bin. Otherwise it would swallow most
        quantiles, and hide a fingerprint in the few rows that differ from it.
        """
        heavy, starts, ends = _heavy_values(train)
        edges = _edges(train, starts, ends)
        bounded = heavy[heavy > -np.inf]
        below_heavy = np.nextafter(bounded, -np.inf)
        cuts = np.unique(np.concatenate([edges, heavy, below_heavy]))
        bins = np.append(edges.searchsorted(cuts), len(edges))
        bins[cuts.searchsorted(heavy)] = len(edges) + 1 + np.arange(len(heavy))
        count = len(edges) + len(heavy) + 2
        return cls(cuts, np.append(bins, count - 1).astype(np.uint8), count)

    def assign(self, values: np.ndarray) -> np.ndarray:
        bins = np.empty(len(values), np.uint8)
        for start in range(0, len(values), BLOCK):
            block = values[start : start + BLOCK]
            # Comparing with every cut has no branches, and beats a binary search eightfold.
            below = (block > self.cuts[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
            below += np.isnan(block).view(np.uint8) * np.uint8(len(self.cuts) + 1)
            self.bin_by_cuts_below.take(below, out=bins[start : start + BLOCK], mode="clip")
        return bins


@dataclass(frozen=True)
class CategoryBins:
    """A bin for each category in train, and one for the unseen. Categories are coded from 0."""

    seen: np.ndarray

    @classmethod
    def fit(cls, train: np.ndarray) -> CategoryBins:
        return cls(train[run_starts(train)].astype(np.int64))

    @property
    def count(self) -> int:
        return len(self.seen) + 2

    def assign(self, values: np.ndarray) -> np.ndarray:
        top = int(np.fmax.reduce(values, initial=self.seen.max(initial=0)))
        bin_by_code = np.full(top + 2, len(self.seen), np.min_scalar_type(self.count))
        bin_by_code[self.seen] = np.arange(len(self.seen))
        bin_by_code[-1] = self.count - 1
        return bin_by_code[np.fmin(values, top + 1).astype(np.int32)]


def _heavy_values(train: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    suspects = np.unique(train[:: max(1, len(train) // QUANTILES)])
    starts, ends = train.searchsorted(suspects, "left"), train.searchsorted(suspects, "right")
    is_heavy = (ends - starts) * QUANTILES > len(train)
    return suspects[is_heavy], starts[is_heavy], ends[is_heavy]


def _edges(train: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Edges for the values outside the heavy runs, found by rank without copying them."""
    skipped = np.append(0, np.cumsum(ends - starts))
    others = len(train) - int(skipped[-1])
    if others == 0:
        return train[:0]

    def value_at(ranks: np.ndarray) -> np.ndarray:
        return train[ranks + skipped[(starts - skipped[:-1]).searchsorted(ranks, "right")]]

    quantiles = np.unique(value_at(-(-np.arange(1, QUANTILES + 1) * others // QUANTILES) - 1))
    distinct = quantiles
    while len(distinct) <= QUANTILES:
        # The rank just past each known value holds either a known value or a new one.
        past = train.searchsorted(distinct, "right")
        ranks = np.append(0, past - skipped[ends.searchsorted(past, "right")])
        grown = np.union1d(distinct, value_at(ranks[ranks < others]))
        if len(grown) == len(distinct):
            return distinct
        distinct = grown
    return quantiles
