"""Measures each column's label information, device dependency and drift."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record
from splitproof.core.common.scratch import Scratch
from splitproof.core.datasets.card import Column, DatasetCard
from splitproof.core.datasets.columns import Encoded, encode, positions_in
from splitproof.core.datasets.index import NO_DEVICE, Cells
from splitproof.core.measures.balance import defined
from splitproof.core.measures.binning import BLOCK, CategoryBins, NumberBins
from splitproof.core.measures.counts import crosstab, fits_dense, key_type, tally
from splitproof.core.measures.distance import js_divergence, ks_distance, total_variation
from splitproof.core.measures.information import Association, Margin, conditional_nmi, entropy
from splitproof.core.splits.settings import (
    SPLIT_CODES,
    TEST,
    TRAIN,
    VALIDATION,
    VALIDATION_TWIN,
    ClassRoles,
)

# Known-class rows come first within each split. Holdouts reach train only in unrepaired splits.
TRAIN_KNOWN, TRAIN_HOLDOUT, VALIDATION_KNOWN, VALIDATION_HOLDOUT = 0, 1, 2, 3
VALIDATION_TWINS, TEST_KNOWN, TEST_HOLDOUT, SEGMENTS = 4, 5, 6, 7

IN_TRAIN = (TRAIN_KNOWN, TRAIN_HOLDOUT)
IN_VALIDATION = (VALIDATION_KNOWN, VALIDATION_HOLDOUT)
IN_TEST = (TEST_KNOWN, TEST_HOLDOUT)

Segments = tuple[int, ...]
Attribute = Literal["cell", "device", "label"]
Reader = Callable[[str], Encoded]


@dataclass(frozen=True)
class Grouping:
    """The groups of some segments, joined by one attribute. Every column shares it."""

    code: np.ndarray
    """Per group, a position in `margin`, or its length for a group that is not counted."""
    margin: Margin


@dataclass(frozen=True)
class RowOrder:
    order: np.ndarray | None
    """Row positions, segment after segment. Other quarantined rows are left out.

    None where the columns are read in this order already.
    """
    bounds: tuple[int, ...]
    group: np.ndarray
    """Per row of `order`, the number of its (cell, segment) pair."""
    segment: np.ndarray
    """Per group, as are the rest."""
    cell: np.ndarray
    device: np.ndarray
    label: np.ndarray
    rows: np.ndarray
    _groupings: dict[object, Grouping] = field(default_factory=dict)

    @classmethod
    def of(
        cls, cells: Cells, cell: np.ndarray, split_code: np.ndarray, roles: ClassRoles
    ) -> RowOrder:
        segments = np.full((SPLIT_CODES, 2), SEGMENTS, np.int8)
        segments[[TRAIN, VALIDATION, TEST]] = IN_TRAIN, IN_VALIDATION, IN_TEST
        segments[VALIDATION_TWIN] = VALIDATION_TWINS
        segment = segments.ravel()[split_code * 2 + roles.is_holdout[cells.label][cell]]
        order = np.concatenate(found := [np.flatnonzero(segment == n) for n in range(SEGMENTS)])
        bounds = tuple(np.cumsum([0, *map(len, found)]).tolist())
        del found
        # Nothing is asked about the devices of test rows, so those need no groups by cell.
        pairs = (cell * (segment < TEST_KNOWN) * SEGMENTS + segment)[order]
        occupied, rows = tally(pairs)
        number = np.empty(len(cells.rows) * SEGMENTS, np.int32)
        number[occupied] = np.arange(len(occupied))
        group_cell, group_segment = np.divmod(occupied, SEGMENTS)
        device, label = cells.device[group_cell], cells.label[group_cell]
        return cls(order, bounds, number[pairs], group_segment, group_cell, device, label, rows)

    def copy_of_train(self, arranged: np.ndarray) -> np.ndarray:
        """It lasts until this thread's next call."""
        rows = len(self._room.values)
        copy = self._room.values.view(arranged.dtype)[:rows]
        copy[:] = arranged[:rows]
        return copy

    @cached_property
    def _room(self) -> Scratch:
        return Scratch(self.span(IN_TRAIN[-1]).stop)

    def span(self, segment: int) -> slice:
        return slice(self.bounds[segment], self.bounds[segment + 1])

    def occupied(self, segments: Segments) -> Segments:
        return tuple(n for n in segments if self.bounds[n + 1] > self.bounds[n])

    def grouping(self, attribute: Attribute, segments: Segments, *, named: bool) -> Grouping:
        """With `named`, only the rows that name a device are counted."""
        key = attribute, self.occupied(segments), named
        if key not in self._groupings:
            is_counted = np.isin(self.segment, segments)
            if named:
                is_counted &= self.device != NO_DEVICE
            values = getattr(self, attribute)
            distinct, rows = tally(values[is_counted], self.rows[is_counted])
            code = np.where(is_counted, distinct.searchsorted(values), len(distinct))
            self._groupings[key] = Grouping(code, Margin(rows))
        return self._groupings[key]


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
    def __init__(self, arranged: np.ndarray, is_text: bool, layout: RowOrder) -> None:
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
        """The bins against an attribute of the rows, as `RowOrder.grouping` counts it."""
        grouping = self.layout.grouping(attribute, segments, named=named)
        code, end = grouping.code[self._group], len(grouping.margin)
        pairs, rows = tally(code * self.bins + self._bin, self._rows)
        _, by_bin = tally(self._bin, self._rows * (code < end))
        joint = entropy(rows[: pairs.searchsorted(end * self.bins)])
        return Association(Margin(by_bin), grouping.margin, joint)


def _present(ascending: np.ndarray) -> np.ndarray:
    return ascending[: ascending.searchsorted(ascending.dtype.type(np.nan))]


def _count(layout: RowOrder, bins: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    cells = len(layout.segment) * width
    step = max(4 * BLOCK, 4 * cells) if fits_dense(cells, len(bins)) else len(bins)
    counted = []
    for start in range(0, max(1, len(bins)), max(1, step)):
        groups = layout.group[start : start + step]
        keys = np.multiply(groups, width, dtype=key_type(cells))
        keys += bins[start : start + step]
        counted.append(tally(keys))
    if len(counted) == 1:
        return counted[0]
    return tally(*(np.concatenate(side) for side in zip(*counted, strict=True)))


EMITTED = (*IN_TRAIN, *IN_VALIDATION)
ASSIGNED = (*EMITTED, VALIDATION_TWINS)
# Kolmogorov's 99% point.
KS_SPREAD = 1.63


class Estimate(Record):
    value: float | None
    margin: float = 0
    """Zero when every row was measured; else how far off a sample can be."""


class Dependency(Estimate):
    chance: float = 0
    """What unrelated values would score with the same margins."""


class FeatureMeasures(Record):
    name: str
    is_identifier: bool
    # Selection reads these six, which come from train and validation as assigned.
    is_constant: bool
    missing: Estimate
    utility: float | None
    """The share of the label's entropy that the feature explains, on train."""
    device: Dependency
    device_given_class: float | None
    drift: Estimate
    # The gates read the rest, which describe the emitted rows.
    emitted_device: Dependency
    emitted_drift: dict[str, Estimate]
    """Per evaluation split, on known-class rows."""
    all_rows_drift: dict[str, float | None]


def bin_column(read: Reader, column: Column, layout: RowOrder) -> BinnedColumn:
    values = read(column.name).values
    arranged = values if layout.order is None else values.take(layout.order, mode="clip")
    return BinnedColumn(arranged, column.kind == "text", layout)


def measure_columns(
    read: Reader,
    columns: Sequence[Column],
    layout: RowOrder,
    evaluated: Sequence[str],
    *,
    is_sampled: bool = False,
    progress: Progress = silent,
) -> tuple[FeatureMeasures, ...]:
    def work(column: Column) -> FeatureMeasures:
        return _measure(column, bin_column(read, column, layout), evaluated, is_sampled)

    return tuple(each(work, columns, "Measuring features", progress))


def _measure(
    column: Column, binned: BinnedColumn, evaluated: Sequence[str], is_sampled: bool
) -> FeatureMeasures:
    layout = binned.layout
    drifts: dict[tuple[Segments, Segments], Estimate] = {}

    def drift(first: Segments, second: Segments) -> Estimate:
        sides = layout.occupied(first), layout.occupied(second)
        if sides not in drifts:
            measured = binned.drift(*sides)
            margin = _drift_margin(measured, binned.bins) if is_sampled else 0
            drifts[sides] = Estimate(value=defined(measured.value), margin=margin)
        return drifts[sides]

    device = emitted_device = _dependency(binned, ASSIGNED, is_sampled)
    if layout.occupied((VALIDATION_TWINS,)):
        emitted_device = _dependency(binned, EMITTED, is_sampled)
    labels = binned.against("label", IN_TRAIN, named=False)
    given_class = None
    if device.value is not None:
        given_class = conditional_nmi(
            binned.against("label", ASSIGNED, named=True),
            binned.against("cell", ASSIGNED, named=True),
        )

    train, train_rows = binned.ordered(IN_TRAIN), int(binned.histogram(IN_TRAIN).sum())
    finite = train[train.searchsorted(-np.inf, "right") : train.searchsorted(np.inf)]
    # For text, missing becomes a category of its own; for numbers it becomes the median.
    varies = len(finite) > 0 and (
        finite[0] < finite[-1] or (binned.is_text and len(finite) < train_rows)
    )
    known = {"validation": (VALIDATION_KNOWN,), "test": (TEST_KNOWN,)}
    whole = {"validation": IN_VALIDATION, "test": IN_TEST}
    return FeatureMeasures(
        name=column.name,
        is_identifier=column.role == "identifier",
        is_constant=not varies,
        missing=Estimate(
            value=1 - len(finite) / train_rows if train_rows else None,
            margin=KS_SPREAD / np.sqrt(max(1, train_rows)) if is_sampled else 0,
        ),
        utility=labels.information / spread if (spread := labels.second.entropy) else None,
        device=device,
        device_given_class=given_class,
        drift=drift((TRAIN_KNOWN,), (VALIDATION_KNOWN, VALIDATION_TWINS)),
        emitted_device=emitted_device,
        emitted_drift={split: drift((TRAIN_KNOWN,), known[split]) for split in evaluated},
        all_rows_drift={split: drift(IN_TRAIN, whole[split]).value for split in evaluated},
    )


def _dependency(binned: BinnedColumn, segments: Segments, is_sampled: bool) -> Dependency:
    association = binned.against("device", segments, named=True)
    if len(association.second) < 2:
        return Dependency(value=None, margin=float(is_sampled))
    chance = association.rough_chance if is_sampled else association.chance
    margin = _nmi_margin(association, chance) if is_sampled else 0
    return Dependency(value=association.nmi, chance=chance, margin=margin)


def _drift_margin(drift: Drift, bins: int) -> float:
    """The KS bound, plus the noise and the bias of a JS divergence between samples."""
    if min(drift.sizes) == 0:
        return 2.0
    noise = np.sqrt(1 / drift.sizes[0] + 1 / drift.sizes[1])
    return float(KS_SPREAD * noise + 2 * noise * np.sqrt(drift.js) + bins * noise**2 / 2)


def _nmi_margin(association: Association, chance: float) -> float:
    """A sample's bias, which is its chance level, plus a generous three standard errors."""
    bits = association.first.counts.sum() * association.smaller_entropy
    if not bits:
        return 1.0
    return float(min(1, chance + 9 * np.sqrt(association.nmi / bits) + 30 / bits + 0.005))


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
        RowOrder.of(cells, cell, split_code, all_known(cells)),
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
