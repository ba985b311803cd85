"""Assigning whole groups of rows, such as devices or files. It reads no feature values."""

from dataclasses import dataclass

import numpy as np

from splitproof.core.measures.balance import membership
from splitproof.core.measures.counts import crosstab
from splitproof.core.measures.draws import stable_rng
from splitproof.core.splits.objective import ROWS, TRAIN_SHARE, Objective, loads_of
from splitproof.core.splits.places import TEST
from splitproof.core.splits.search import greedy, optimise

# Spoofed addresses can make a million groups. Past the largest, they travel in buckets.
MOST_UNITS = 160
TAIL_BUCKETS = 64


@dataclass(frozen=True)
class GroupedRows:
    """Known-class rows per occupied (group, class) cell. Groups are numbered from 0."""

    group: np.ndarray
    label: np.ndarray
    rows: np.ndarray
    vendor: np.ndarray
    """Per group."""
    is_forced_to_test: np.ndarray
    """Per group."""
    class_rows: np.ndarray
    """Per class, all its known-class rows, also those that are in no group."""
    family: np.ndarray
    """Per class."""
    holdout_rows: int


@dataclass(frozen=True)
class GroupSplitProblem:
    objective: Objective
    units: np.ndarray
    base: np.ndarray
    unit_of_group: np.ndarray
    """The number after the last unit stands for test."""
    seed: int

    @classmethod
    def of(
        cls,
        data: GroupedRows,
        ratios: tuple[float, float, float],
        seed: int,
        min_train_share: float = TRAIN_SHARE,
    ) -> GroupSplitProblem:
        sizes = np.bincount(data.group, data.rows, len(data.vendor))
        free = np.flatnonzero((sizes > 0) & ~data.is_forced_to_test)
        free = stable_rng(seed).permutation(free)
        free = free[np.argsort(-sizes[free], kind="stable")]
        rank, units = np.arange(len(free)), min(len(free), MOST_UNITS)
        head = units if len(free) == units else units - TAIL_BUCKETS
        unit_of_group = np.full(len(sizes), units)
        unit_of_group[free] = np.where(rank < head, rank, head + rank % TAIL_BUCKETS)

        is_known, unit = data.class_rows > 0, unit_of_group[data.group]
        by_class = crosstab(unit, data.label, (units + 1, len(is_known)), data.rows)[:, is_known]
        vendors = int(data.vendor.max()) + 1
        by_vendor = crosstab(unit, data.vendor[data.group], (units + 1, vendors), data.rows)
        rows = by_class.sum(axis=1)
        loads = np.column_stack([by_class, by_vendor, rows, rows > 0]).astype(np.float64)
        base = np.zeros((3, loads.shape[1]))
        base[TEST] = loads[-1]
        base[TEST, ROWS] += data.holdout_rows

        order = np.argsort(-rows[:-1], kind="stable")
        class_rows = data.class_rows[is_known]
        objective = Objective(
            class_rows=class_rows,
            members=membership(np.unique(data.family[is_known], return_inverse=True)[1]),
            ratios=ratios,
            min_train_rows=least_rows(class_rows, max(TRAIN_SHARE, min_train_share)),
        )
        renumbered = np.append(np.argsort(order), units)
        return cls(objective, loads[order], base, renumbered[unit_of_group], seed)

    def solve(self, *, plain_greedy: bool = False) -> tuple[np.ndarray, float]:
        """Each group's split, and the cost of that assignment."""
        if plain_greedy:
            splits = greedy(self.objective, self.units, self.base)
        else:
            splits = optimise(self.objective, self.units, self.base, self.seed)
        cost = float(self.objective.cost(loads_of(self.units, splits, self.base)))
        return np.concatenate((splits, [TEST])).astype(np.int8)[self.unit_of_group], cost


def least_rows(class_rows: np.ndarray, share: float) -> np.ndarray:
    """The fewest rows that make up this share of each class, and never none."""
    return np.maximum(1, np.ceil(np.round(class_rows * share, 6)))
