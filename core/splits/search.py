"""Assigns whole devices or files to splits: the cost and the search."""

from dataclasses import dataclass

import numpy as np

from splitproof.core.measures.balance import ais, ascs, membership, ratio_error
from splitproof.core.measures.counts import crosstab
from splitproof.core.measures.distance import total_variation
from splitproof.core.measures.sampling import stable_rng
from splitproof.core.splits.settings import TEST

TRAIN_SHARE = 0.1
THIN_SHARE = 0.01
RATIO_TOLERANCE = 0.015
RATIO_PENALTY = 10
VENDOR_WEIGHT = 0.1
# The cost stays far below these, so they rank first: no empty split, then no starved class.
STARVED = 100.0
EMPTY = 1e6
ROWS, UNITS = -2, -1
EXHAUSTIVE_UNITS = 12
HEAD_UNITS = 9
HEAD_STARTS = 8
BATCH = 2_048
SWAPS_PER_STEP = 400
# In cells of a load: a step's overhead, and all that one search may spend.
STEP_OVERHEAD = 8_000
BUDGET = 1_200_000
# Spoofed addresses can make a million groups. Past the largest, they travel in buckets.
MOST_UNITS = 160
TAIL_BUCKETS = 64


@dataclass(frozen=True)
class Objective:
    """Scores loads. A load lists rows per known class, rows per vendor, all rows, and units.

    Arguments hold one load per split on their second-last axis, and any number of candidates
    on the axes before it.
    """

    class_rows: np.ndarray
    members: np.ndarray
    ratios: tuple[float, float, float]
    min_train_rows: np.ndarray

    def ratio_cost(self, rows: np.ndarray) -> np.ndarray:
        error = ratio_error(rows, self.ratios)
        return error + RATIO_PENALTY * np.maximum(0, error - RATIO_TOLERANCE)

    def starved(self, train: np.ndarray) -> np.ndarray:
        """How many known classes have too few of their rows in this train load."""
        return (train[..., : len(self.class_rows)] < self.min_train_rows).sum(axis=-1)

    def thin(self, evaluation: np.ndarray) -> np.ndarray:
        """This evaluation load's part of the share of thin (class, split) pairs."""
        rows = evaluation[..., : len(self.class_rows)]
        return (rows * round(1 / THIN_SHARE) < self.class_rows).mean(axis=-1) / 2

    def cost(self, loads: np.ndarray) -> np.ndarray:
        classes = len(self.class_rows)
        train, *evaluations = (loads[..., split, :classes] for split in range(3))
        vendors = loads[..., classes:ROWS]
        vendor_gaps = total_variation(vendors[..., :1, :], vendors[..., 1:, :])
        return (
            self.ratio_cost(loads[..., ROWS])
            + (1 - np.nan_to_num(ais(train, evaluations, self.members)))
            + (1 - np.nan_to_num(ascs(train, evaluations, self.members)))
            + self.thin(loads[..., 1:, :]).sum(axis=-1)
            + VENDOR_WEIGHT * np.nan_to_num(vendor_gaps).mean(axis=-1)
        )

    def score(self, loads: np.ndarray) -> np.ndarray:
        """The cost with what ranks before it. Rounded, so that float noise breaks no tie."""
        empty = (loads[..., UNITS] == 0).sum(axis=-1)
        return (
            np.round(self.cost(loads), 10)
            + STARVED * self.starved(loads[..., 0, :])
            + EMPTY * empty
        )


def loads_of(units: np.ndarray, splits: np.ndarray, base: np.ndarray) -> np.ndarray:
    """The three loads when each unit goes to its split, on top of `base`."""
    return base + np.stack([units[splits == split].sum(axis=0) for split in range(3)])


def greedy(objective: Objective, units: np.ndarray, base: np.ndarray) -> np.ndarray:
    """The paper's algorithm 2: largest unit first, to where ratios and vendors suffer least."""
    vendors = slice(len(objective.class_rows), ROWS)
    everything = base.sum(axis=0) + units.sum(axis=0)
    targets = np.array(objective.ratios) * everything[ROWS]
    loads, splits = base.copy(), np.empty(len(units), np.int8)
    for position, unit in enumerate(units):
        overshoot = (loads[:, ROWS] + unit[ROWS] - targets) / everything[ROWS]
        imbalance = np.nan_to_num(
            total_variation(loads[:, vendors] + unit[vendors], everything[vendors])
        )
        penalty = overshoot + VENDOR_WEIGHT * imbalance * unit[ROWS] / everything[ROWS]
        if (loads[:, UNITS] == 0).sum() >= len(units) - position:
            penalty = np.where(loads[:, UNITS] == 0, penalty, np.inf)
        splits[position] = penalty.argmin()
        loads[splits[position]] += unit
    return splits


def exhaustive(
    objective: Objective, units: np.ndarray, base: np.ndarray, keep: int = 1
) -> np.ndarray:
    """The `keep` best of all assignments, best first. A cheap lower bound skips most of them."""
    subset_loads = np.zeros((1, units.shape[1]))
    subsets = np.zeros((1, 3), np.int16)
    for position, unit in enumerate(units):
        subset_loads = np.concatenate([subset_loads, subset_loads + unit])
        bits = np.eye(3, dtype=np.int16) << position
        subsets = (bits[:, None, :] + subsets).reshape(-1, 3)
    loads = base[:, None, :] + subset_loads
    fixed = EMPTY * (loads[..., UNITS] == 0)
    fixed[0] += STARVED * objective.starved(loads[0])
    fixed[1:] += objective.thin(loads[1:])
    rows = np.stack([loads[split, subsets[:, split], ROWS] for split in range(3)]).T
    bounds = objective.ratio_cost(rows) + sum(fixed[s, subsets[:, s]] for s in range(3))

    best, best_scores = np.zeros(0, np.int64), np.zeros(0)
    waiting = np.argpartition(bounds, min(BATCH, len(bounds) - 1))
    while len(waiting):
        batch, waiting = waiting[:BATCH], waiting[BATCH:]
        scores = objective.score(loads[np.arange(3), subsets[batch]])
        batch, scores = np.append(best, batch), np.append(best_scores, scores)
        order = np.lexsort((batch, scores))[:keep]
        if not np.array_equal(scores[order], best_scores):
            waiting = waiting[bounds[waiting] <= scores[order[-1]] + 1e-9]
        best, best_scores = batch[order], scores[order]
    return ((subsets[best, :, None] >> np.arange(len(units))) & 1).argmax(axis=1).astype(np.int8)


def optimise(objective: Objective, units: np.ndarray, base: np.ndarray, seed: int) -> np.ndarray:
    """Each unit's split. Units come largest first."""
    if len(units) <= EXHAUSTIVE_UNITS:
        return exhaustive(objective, units, base)[0]
    # The largest units decide most of the cost: assign them exactly, spreading the rest by ratio.
    head, tail = units[:HEAD_UNITS], units[HEAD_UNITS:]
    spread = np.ceil(np.outer(objective.ratios, tail.sum(axis=0)))
    starts = [greedy(objective, units, base)] + [
        np.append(splits, greedy(objective, tail, loads_of(head, splits, base)))
        for splits in exhaustive(objective, head, base + spread, HEAD_STARTS)
    ]
    search = _Search(objective, units, base, stable_rng(seed))
    starts.sort(key=search.score)
    best = starts[0]
    while search.spent < BUDGET:
        reached = search.descend(starts.pop(0) if starts else search.shake(best))
        best = min(best, reached, key=search.score)
    return best


class _Search:
    def __init__(
        self, objective: Objective, units: np.ndarray, base: np.ndarray, rng: np.random.RandomState
    ) -> None:
        self.objective, self.units, self.base, self.rng = objective, units, base, rng
        self.spent = 0
        self.pairs = np.triu_indices(len(units), 1)
        self.unavoidable = STARVED * objective.starved(base[0] + units.sum(axis=0))

    def score(self, splits: np.ndarray) -> float:
        return float(self.objective.score(loads_of(self.units, splits, self.base)))

    def shake(self, splits: np.ndarray) -> np.ndarray:
        shaken, weights = splits.copy(), np.sqrt(self.units[:, ROWS])
        chosen = self.rng.choice(len(splits), 3, replace=False, p=weights / weights.sum())
        # Stored splits were found with the top bit of each word, and `randint(2)` takes the lowest.
        steps = 1 + (self.rng.randint(2**32, size=3, dtype=np.uint32) >> 31)
        shaken[chosen] = (shaken[chosen] + steps) % 3
        return shaken

    def descend(self, splits: np.ndarray) -> np.ndarray:
        """Moves one unit or swaps two, for as long as that helps and the budget lasts."""
        splits, score = splits.copy(), self.score(splits)
        while self.spent < BUDGET:
            loads = loads_of(self.units, splits, self.base)
            out, back, target = self._promising_steps(splits, loads, score)
            self.spent += STEP_OVERHEAD + len(out) * self.units.shape[1]
            if not len(out):
                break
            shifted = self.units[out] - self.units[back] * (out != back)[:, None]
            trials = np.repeat(loads[None], len(out), axis=0)
            trials[np.arange(len(out)), splits[out]] -= shifted
            trials[np.arange(len(out)), target] += shifted
            scores = self.objective.score(trials)
            if scores[step := scores.argmin()] >= score:
                break
            score = scores[step]
            returning, leaving = back[step], out[step]
            splits[returning] = splits[leaving]
            splits[out[step]] = target[step]
        return splits

    def _promising_steps(
        self, splits: np.ndarray, loads: np.ndarray, score: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Unit `out` goes to `target`, and `back` takes its place unless it is the same unit."""
        every = np.arange(len(splits))
        left, right = (splits.take(side) for side in self.pairs)
        first, second = (side[left != right] for side in self.pairs)
        out, back = np.concatenate([every, every, first]), np.concatenate([every, every, second])
        target = np.concatenate([(splits + 1) % 3, (splits + 2) % 3, splits[second]])
        shifted = self.units[out, ROWS] - self.units[back, ROWS] * (out != back)
        rows = np.stack(
            [
                loads[s, ROWS] + shifted * (target == s) - shifted * (splits[out] == s)
                for s in range(3)
            ]
        ).T
        hopeful = np.flatnonzero(self.objective.ratio_cost(rows) + self.unavoidable < score)
        moves, swaps = np.split(hopeful, [hopeful.searchsorted(2 * len(splits))])
        kept = np.append(moves, self.rng.permutation(swaps)[:SWAPS_PER_STEP])
        return out[kept], back[kept], target[kept]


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
