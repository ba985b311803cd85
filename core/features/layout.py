"""Rows arranged by split once, so that each column is measured in contiguous stretches."""

from dataclasses import dataclass

import numpy as np

from splitproof.core.census.index import Cells
from splitproof.core.splits.holdouts import ClassRoles
from splitproof.core.splits.places import PLACES, TEST, TRAIN, VALIDATION, VALIDATION_TWIN

# Known-class rows come first within each split. Holdouts reach train only in unrepaired splits.
TRAIN_KNOWN, TRAIN_HOLDOUT, VALIDATION_KNOWN, VALIDATION_HOLDOUT = 0, 1, 2, 3
VALIDATION_TWINS, TEST_KNOWN, TEST_HOLDOUT, STRETCHES = 4, 5, 6, 7

IN_TRAIN = (TRAIN_KNOWN, TRAIN_HOLDOUT)
IN_VALIDATION = (VALIDATION_KNOWN, VALIDATION_HOLDOUT)
IN_TEST = (TEST_KNOWN, TEST_HOLDOUT)


@dataclass(frozen=True)
class Layout:
    order: np.ndarray
    """Row positions, stretch after stretch. Other quarantined rows are left out."""
    bounds: np.ndarray
    group: np.ndarray
    """Per row of `order`, the number of its (cell, stretch) pair."""
    stretch: np.ndarray
    """Per group, as are the rest."""
    cell: np.ndarray
    device: np.ndarray
    label: np.ndarray

    @classmethod
    def of(cls, cells: Cells, cell: np.ndarray, place: np.ndarray, roles: ClassRoles) -> "Layout":
        stretches = np.full((PLACES, 2), STRETCHES, np.int8)
        stretches[[TRAIN, VALIDATION, TEST]] = IN_TRAIN, IN_VALIDATION, IN_TEST
        stretches[VALIDATION_TWIN] = VALIDATION_TWINS
        stretch = stretches.ravel()[place * 2 + roles.is_holdout[cells.label][cell]]
        bounds = np.cumsum([0, *(np.count_nonzero(stretch == n) for n in range(STRETCHES))])
        order = np.argsort(stretch, kind="stable")[: bounds[-1]]
        # Nothing is asked about the devices of test rows, so those need no groups by cell.
        pairs = (cell * (stretch < TEST_KNOWN) * STRETCHES + stretch)[order]
        is_occupied = np.zeros(len(cells.rows) * STRETCHES, bool)
        is_occupied[pairs] = True
        group = (np.cumsum(is_occupied, dtype=np.int32) - 1)[pairs]
        group_cell, group_stretch = np.divmod(np.flatnonzero(is_occupied), STRETCHES)
        device, label = cells.device[group_cell], cells.label[group_cell]
        return cls(order, bounds, group, group_stretch, group_cell, device, label)

    def span(self, stretch: int) -> slice:
        return slice(self.bounds[stretch], self.bounds[stretch + 1])

    def occupied(self, stretches: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(n for n in stretches if self.bounds[n + 1] > self.bounds[n])
