"""Finds the best assignment of units. Budgets count evaluations, so results never vary."""

import numpy as np

from splitproof.core.measures.distance import total_variation
from splitproof.core.measures.draws import stable_rng
from splitproof.core.splits.objective import (
    EMPTY,
    ROWS,
    STARVED,
    UNITS,
    VENDOR_WEIGHT,
    Objective,
    loads_of,
)

EXHAUSTIVE_UNITS = 12
HEAD_UNITS = 9
HEAD_STARTS = 8
BATCH = 2_048
SWAPS_PER_STEP = 400
# In cells of a load: a step's overhead, and all that one search may spend.
STEP_OVERHEAD = 8_000
BUDGET = 1_200_000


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
            splits[back[step]] = splits[out[step]]
            splits[out[step]] = target[step]
        return splits

    def _promising_steps(
        self, splits: np.ndarray, loads: np.ndarray, score: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Unit `out` goes to `target`, and `back` takes its place unless it is the same unit."""
        every = np.arange(len(splits))
        first, second = (
            side[splits[self.pairs[0]] != splits[self.pairs[1]]] for side in self.pairs
        )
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
