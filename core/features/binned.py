"""One column under one split: its count table, and the measures that follow from it."""

from dataclasses import dataclass

import numpy as np

from splitproof.core.features.layout import IN_TRAIN, SEGMENTS, Attribute, Layout, Segments
from splitproof.core.measures.binning import BLOCK, CategoryBins, NumberBins
from splitproof.core.measures.counts import crosstab, fits_dense, key_type, tally
from splitproof.core.measures.distance import js_divergence, ks_distance, total_variation
from splitproof.core.measures.information import Association, Margin, entropy


@dataclass(frozen=True)
class Drift:
    js: float
    distance: float
    """KS for numbers, total variation for categories."""
    sizes: tuple[int, int]
    """The values present on each side."""

    @property
    def value(self) -> float:
        return self.js + self.distance


class BinnedColumn:
    def __init__(self, arranged: np.ndarray, is_text: bool, layout: Layout) -> None:
        """Takes the values in the layout's order, and sorts each segment of them in place.

        It lasts until this thread bins another column in the same layout.
        """
        self.is_text, self.layout = is_text, layout
        self._values = arranged
        train = layout.copy_of_train(arranged)
        train.sort()
        bins = (CategoryBins if is_text else NumberBins).fit(_present(train))
        self.bins = bins.count
        pairs, self._rows = _count(layout, bins.assign(arranged), bins.count)
        self._group = (pairs // bins.count).astype(np.intp, copy=False)
        self._bin = pairs - self._group * bins.count
        segment = layout.segment[self._group]
        self._by_segment = crosstab(segment, self._bin, (SEGMENTS, bins.count), self._rows)
        self._ordered = {layout.occupied(IN_TRAIN): _present(train)}

    def ordered(self, segments: Segments) -> np.ndarray:
        """The values present in these segments, ascending."""
        segments = self.layout.occupied(segments)
        if segments not in self._ordered:
            if len(segments) == 1:
                values = self._values[self.layout.span(segments[0])]
                values.sort()
            else:
                values = np.concatenate([[], *(self.ordered((n,)) for n in segments)])
                values.sort(kind="stable")  # Merges the sorted runs.
            self._ordered[segments] = _present(values)
        return self._ordered[segments]

    def histogram(self, segments: Segments) -> np.ndarray:
        return self._by_segment.take(segments, axis=0).sum(axis=0)

    def drift(self, first: Segments, second: Segments) -> Drift:
        here, there = self.histogram(first), self.histogram(second)
        sizes = int(here[:-1].sum()), int(there[:-1].sum())
        if sizes == (0, 0):
            distance = 0.0
        elif self.is_text:
            distance = float(total_variation(here[:-1], there[:-1]))
        else:
            distance = ks_distance(self.ordered(first), self.ordered(second))
        return Drift(float(js_divergence(here, there)), distance, sizes)

    def against(self, attribute: Attribute, segments: Segments, *, named: bool) -> Association:
        """The bins against an attribute of the rows, as `Layout.grouping` counts it."""
        grouping = self.layout.grouping(attribute, segments, named=named)
        code, end = grouping.code[self._group], len(grouping.margin)
        pairs, rows = tally(code * self.bins + self._bin, self._rows)
        _, by_bin = tally(self._bin, self._rows * (code < end))
        joint = entropy(rows[: pairs.searchsorted(end * self.bins)])
        return Association(Margin(by_bin), grouping.margin, joint)


def _present(ascending: np.ndarray) -> np.ndarray:
    return ascending[: ascending.searchsorted(ascending.dtype.type(np.nan))]


def _count(layout: Layout, bins: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    cells = len(layout.segment) * width
    step = max(4 * BLOCK, 4 * cells) if fits_dense(cells, len(bins)) else len(bins)
    counted = []
    for start in range(0, max(1, len(bins)), max(1, step)):
        keys = np.multiply(layout.group[start : start + step], width, dtype=key_type(cells))
        keys += bins[start : start + step]
        counted.append(tally(keys))
    if len(counted) == 1:
        return counted[0]
    return tally(*(np.concatenate(side) for side in zip(*counted, strict=True)))
