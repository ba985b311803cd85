"""Rows counted by twin group and split, and twin quarantine."""

from dataclasses import dataclass, replace

import numpy as np

from splitproof.core.datasets.index import RowIndex
from splitproof.core.datasets.twins import ALONE, TwinCounts
from splitproof.core.measures.counts import tally
from splitproof.core.splits.settings import (
    SPLIT_CODES,
    TEST,
    TEST_TWIN,
    TRAIN,
    VALIDATION,
    VALIDATION_TWIN,
)


def quarantine_twins(
    split: np.ndarray,
    twin: np.ndarray,
    is_known: np.ndarray | bool = True,
    among: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """`split`, with each known-class row that has a twin in an earlier split set aside.

    `twin` numbers the groups of identical rows, with ALONE for a row that has no twin. Twins are
    looked for in these same rows, or in the `(split, twin)` of `among`. Holdout rows stay: those
    that look like training rows are the hard cases.

    >>> quarantine_twins(np.array([TRAIN, TEST, TEST]), np.array([0, 0, ALONE])).tolist()
    [0, 4, 2]
    """
    all_splits, all_twins = among or (split, twin)
    is_seen = np.zeros(max(all_twins.max(initial=0), twin.max(initial=0)) + 2, bool)
    repaired = split.copy()
    for earlier, later, aside in (
        (TRAIN, VALIDATION, VALIDATION_TWIN),
        (VALIDATION, TEST, TEST_TWIN),
    ):
        is_seen[all_twins[all_splits == earlier]] = True
        is_seen[ALONE] = False
        repaired[(split == later) & is_known & is_seen[twin]] = aside
    return repaired


@dataclass(frozen=True)
class SplitCounts(TwinCounts):
    split_code: np.ndarray

    @classmethod
    def of_cells(cls, twins: TwinCounts, split_of_cell: np.ndarray) -> SplitCounts:
        return cls(twins.group, twins.cell, twins.rows, twins.signatures, split_of_cell[twins.cell])

    @classmethod
    def of_rows(cls, index: RowIndex, split_code: np.ndarray) -> SplitCounts:
        """Here each repeated signature is a twin group of its own."""
        has_twin = index.twin != ALONE
        lone, lone_rows = tally((index.cell * SPLIT_CODES + split_code)[~has_twin])
        twin = index.twin[has_twin]
        return cls(
            group=np.append(twin, np.full(len(lone), ALONE, np.int32)),
            cell=np.append(index.cell[has_twin], (lone // SPLIT_CODES).astype(np.int32)),
            rows=np.append(np.ones(len(twin), np.int32), lone_rows.astype(np.int32)),
            signatures=np.ones(int(twin.max(initial=ALONE)) + 1, np.int8),
            split_code=np.append(split_code[has_twin], (lone % SPLIT_CODES).astype(np.int8)),
        )

    def groups_in(self, chosen: np.ndarray) -> np.ndarray:
        """Per twin group, whether a chosen entry is in it. Indexing with ALONE gives False."""
        is_present = np.zeros(len(self.signatures) + 1, bool)
        is_present[self.group[chosen]] = True
        is_present[ALONE] = False
        return is_present

    def quarantine(
        self, group: np.ndarray, split_code: np.ndarray, is_known: np.ndarray
    ) -> np.ndarray:
        """The split codes of these rows, once their twins among these counts are set aside."""
        return quarantine_twins(split_code, group, is_known, among=(self.split_code, self.group))

    def quarantined(self, is_known_cell: np.ndarray) -> SplitCounts:
        return replace(
            self, split_code=self.quarantine(self.group, self.split_code, is_known_cell[self.cell])
        )

    def jaccard(self, first: np.ndarray, second: np.ndarray) -> float | None:
        """Shared signatures over all signatures, for two sets of entries. None if one is empty."""
        if not first.any() or not second.any():
            return None
        in_first, in_second = self.groups_in(first)[:-1], self.groups_in(second)[:-1]
        alone = self.rows[(first | second) & (self.group == ALONE)].sum()
        union = alone + self.signatures[in_first | in_second].sum()
        return float(self.signatures[in_first & in_second].sum() / union)
