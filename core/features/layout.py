"""Rows arranged by split once, so that each column is measured in contiguous segments."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from splitproof.core.census.index import NO_DEVICE, Cells
from splitproof.core.common.scratch import Scratch
from splitproof.core.measures.counts import tally
from splitproof.core.measures.information import Margin
from splitproof.core.splits.holdouts import ClassRoles
from splitproof.core.splits.places import SPLIT_CODES, TEST, TRAIN, VALIDATION, VALIDATION_TWIN

# Known-class rows come first within each split. Holdouts reach train only in unrepaired splits.
TRAIN_KNOWN, TRAIN_HOLDOUT, VALIDATION_KNOWN, VALIDATION_HOLDOUT = 0, 1, 2, 3
VALIDATION_TWINS, TEST_KNOWN, TEST_HOLDOUT, SEGMENTS = 4, 5, 6, 7

IN_TRAIN = (TRAIN_KNOWN, TRAIN_HOLDOUT)
IN_VALIDATION = (VALIDATION_KNOWN, VALIDATION_HOLDOUT)
IN_TEST = (TEST_KNOWN, TEST_HOLDOUT)

Segments = tuple[int, ...]
Attribute = Literal["cell", "device", "label"]


@dataclass(frozen=True)
class Grouping:
    """The groups of some segments, joined by one attribute. Every column shares it."""

    code: np.ndarray
    """Per group, a position in `margin`, or its length for a group that is not counted."""
    margin: Margin


@dataclass(frozen=True)
class Layout:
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
    ) -> Layout:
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
