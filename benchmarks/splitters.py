"""The cost of our device split on each real dataset, beside three other splitters'.

Each figure is (starved classes, cost), ranked in that order; lower is better. The others
optimise their own objectives, so each gets five seeds and is credited with its best.
"""

import subprocess
import warnings

import measuring
import numpy as np
import rivals
from sklearn.model_selection import StratifiedGroupKFold

from splitproof.core.datasets.index import load_index
from splitproof.core.runs.config import Config
from splitproof.core.splits.assignment import device_problem, route
from splitproof.core.splits.search import UNITS, greedy, loads_of, optimise
from splitproof.core.splits.settings import ClassRoles

DATASETS = [
    "ton_iot", "nf_ton_iot_v2", "nf_bot_iot_v2", "n_baiot/three_devices", "cicids2017_improved",
    "iot23/csv_9_captures", "bot_iot/best10_19col", "bot_iot/full_35col", "unsw_nb15",
]  # fmt: skip
SEEDS = range(measuring.sized(5))
SPLITKIT = """
import sys, numpy as np, splitkit
unit, label = np.load(sys.argv[1])
for seed in map(int, sys.argv[2:]):
    splits = np.zeros(unit.max() + 1, int)
    for split, rows in enumerate(splitkit.split(groups=unit, y=label, seed=seed).indices.astuple()):
        splits[unit[rows]] = split
    print(*splits)
"""


def by_folds(unit, label, seed):
    """Seven folds, of which one validates and one tests: 71/14/14."""
    splits = np.zeros(unit.max() + 1, int)
    folds = StratifiedGroupKFold(min(7, len(splits)), shuffle=True, random_state=seed)
    for fold, (_, rows) in enumerate(folds.split(unit, label, unit)):
        splits[unit[rows]] = fold + 1 if fold < 2 else 0
    return splits


def by_splitkit(bench, unit, label):
    np.save(path := bench.scratch / "rows.npy", [unit, label])
    command = [rivals.program("python"), "-c", SPLITKIT, path, *map(str, SEEDS)]
    lines = subprocess.check_output(command, text=True)
    return [np.array(line.split(), int) for line in lines.splitlines()]


def best_of(problem, assignments):
    objective = problem.objective
    loads = min(
        (loads_of(problem.units, s, problem.base) for s in assignments), key=objective.score
    )
    empty = ", a split is empty" if (loads[:, UNITS] == 0).any() else ""
    return objective.score(
        loads
    ), f"({objective.starved(loads[0])}, {objective.cost(loads):.3f}{empty})"


def run(bench):
    warnings.filterwarnings("ignore", "The least populated class")
    for path in measuring.samples(*DATASETS):
        indexed = load_index(path)
        cells, roles = indexed.cells, ClassRoles.of(indexed.table.card, ())
        problem = device_problem(cells, roles, Config(), route(cells, roles, 0.1))
        parts = problem.objective, problem.units, problem.base
        unit, label = (
            problem.unit_of_group[cells.device][indexed.index.cell],
            cells.label[indexed.index.cell],
        )
        is_free = (unit < len(problem.units)) & roles.is_known[label]
        unit, label = unit[is_free], label[is_free]
        found = {
            "ours": [optimise(*parts, 0)],
            "greedy": [greedy(*parts)],
            "StratifiedGroupKFold": [by_folds(unit, label, seed) for seed in SEEDS],
        }
        if rivals.program("splitkit"):
            found["splitkit"] = by_splitkit(bench, unit, label)
        best = {who: best_of(problem, assignments) for who, assignments in found.items()}
        is_best = best["ours"][0] <= min(score for score, _ in best.values())
        bench.report(
            path.relative_to(measuring.REAL),
            devices=len(problem.units),
            **{who: text for who, (_, text) in best.items()},
            no_worse=is_best,
        )


if __name__ == "__main__":
    measuring.main(run)
