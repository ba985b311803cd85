"""Rows counted by twin group, cell and place: all that the row-level measures need."""

from dataclasses import dataclass, replace

import numpy as np

from splitproof.core.census.index import RowIndex
from splitproof.core.census.twins import ALONE, TwinCounts
from splitproof.core.measures.counts import tally
from splitproof.core.splits.places import (
    PLACES,
    TEST,
    TEST_TWIN,
    TRAIN,
    VALIDATION,
    VALIDATION_TWIN,
)


@dataclass(frozen=True)
class Placement(TwinCounts):
    place: np.ndarray

    @classmethod
    def of_cells(cls, twins: TwinCounts, place_of_cell: np.ndarray) -> Placement:
        return cls(twins.group, twins.cell, twins.rows, twins.signatures, place_of_cell[twins.cell])

    @classmethod
    def of_rows(cls, index: RowIndex, place: np.ndarray) -> Placement:
        """Here each repeated signature is a twin group of its own."""
        has_twin = index.twin != ALONE
        lone, lone_rows = tally((index.cell * PLACES + place)[~has_twin])
        twin = index.twin[has_twin]
        return cls(
            group=np.append(twin, np.full(len(lone), ALONE, np.int32)),
            cell=np.append(index.cell[has_twin], (lone // PLACES).astype(np.int32)),
            rows=np.append(np.ones(len(twin), np.int32), lone_rows.astype(np.int32)),
            signatures=np.ones(int(twin.max(initial=ALONE)) + 1, np.int8),
            place=np.append(place[has_twin], (lone % PLACES).astype(np.int8)),
        )

    def groups_in(self, chosen: np.ndarray) -> np.ndarray:
        """Per twin group, whether a chosen entry is in it. Indexing with ALONE gives False."""
        is_present = np.zeros(len(self.signatures) + 1, bool)
        is_present[self.group[chosen]] = True
        is_present[ALONE] = False
        return is_present

    def quarantine(self, group: np.ndarray, place: np.ndarray, is_known: np.ndarray) -> np.ndarray:
        """The places of these rows once their twins in this placement are taken into account.

        Holdout rows stay: those that look like training rows are the hard cases.
        """
        in_train = self.groups_in(self.place == TRAIN)
        in_either = in_train | self.groups_in(self.place == VALIDATION)
        repaired = place.copy()
        repaired[(place == VALIDATION) & is_known & in_train[group]] = VALIDATION_TWIN
        repaired[(place == TEST) & is_known & in_either[group]] = TEST_TWIN
        return repaired

    def quarantined(self, is_known_cell: np.ndarray) -> Placement:
        return replace(
            self, place=self.quarantine(self.group, self.place, is_known_cell[self.cell])
        )

    def jaccard(self, first: np.ndarray, second: np.ndarray) -> float | None:
        """Shared signatures over all signatures, for two sets of entries. None if one is empty."""
        if not first.any() or not second.any():
            return None
        in_first, in_second = self.groups_in(first)[:-1], self.groups_in(second)[:-1]
        alone = self.rows[(first | second) & (self.group == ALONE)].sum()
        union = alone + self.signatures[in_first | in_second].sum()
        return float(self.signatures[in_first & in_second].sum() / union)
