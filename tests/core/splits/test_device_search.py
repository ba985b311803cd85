"""The optimiser, against the cost as the docs state it and against other splitters."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from sklearn.model_selection import StratifiedGroupKFold

from splitproof.core.datasets.index import load_index
from splitproof.core.runs.config import Config
from splitproof.core.splits.assignment import device_problem, route
from splitproof.core.splits.search import (
    GroupedRows,
    GroupSplitProblem,
    exhaustive,
    greedy,
    loads_of,
    optimise,
)
from splitproof.core.splits.settings import ClassRoles

RATIOS = (0.7, 0.15, 0.15)
FAMILY = np.array([0, 1, 1, 2])


def random_problem(seed, devices):
    rng = np.random.default_rng(seed)
    counts = (rng.lognormal(3, 1.5, (devices, 4)) * (rng.random((devices, 4)) < 0.6)).astype(int)
    counts[np.arange(4) % devices, np.arange(4)] += 1
    counts[:, 0] += 1
    vendor, held = rng.integers(0, 3, devices), int(rng.integers(0, 30))
    group, label = np.nonzero(counts)
    data = GroupedRows(
        group, label, counts[group, label], vendor, vendor < 0, counts.sum(0), FAMILY, held
    )
    return counts, vendor, held, GroupSplitProblem.of(data, RATIOS, seed)


def plain_cost(counts, vendor, held, splits):
    """(starved classes, cost)."""
    rows = np.array([counts[splits == s].sum(0) for s in range(3)])
    sizes = rows.sum(1) + np.array([0, 0, held])
    error = np.abs(sizes / sizes.sum() - RATIOS).max()
    cost = error + 10 * max(0, error - 0.015) + (rows[1:] < 0.01 * counts.sum(0)).mean()
    vendors = [np.bincount(vendor[splits == s], counts[splits == s].sum(1), 3) for s in range(3)]
    for mixes, weight in ([np.bincount(FAMILY, r) for r in rows], 1), (vendors, 0.1):
        p = [mix / mix.sum() for mix in mixes]
        cost += weight * np.mean([np.abs(p[0] - p[s]).sum() / 2 for s in (1, 2)])
    pairs = [(rows[0, f == FAMILY], rows[s, f == FAMILY]) for f in range(3) for s in (1, 2)]
    js = [jensenshannon(a, b, base=2) ** 2 if b.any() else 1 for a, b in pairs if a.any()]
    return int((rows[0] * 10 < counts.sum(0)).sum()), cost + np.mean(np.nan_to_num(js))


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(3, 6))
def test_few_devices_get_the_optimum_of_the_documented_cost(seed, devices):
    counts, vendor, held, problem = random_problem(seed, devices)
    options = (np.array(s) for s in product(range(3), repeat=devices) if len(set(s)) == 3)
    best = min(plain_cost(counts, vendor, held, splits) for splits in options)
    splits, cost = problem.solve()
    assert plain_cost(counts, vendor, held, splits) == pytest.approx(best)
    assert cost == pytest.approx(best[1])


def test_twelve_devices_get_the_best_of_all_531441_assignments():
    problem = random_problem(1, 12)[-1]
    objective, units, base = problem.objective, problem.units, problem.base
    every = np.arange(3**12)[:, None] // 3 ** np.arange(12) % 3
    lowest = min(
        objective.score(base + np.stack([(block == s) @ units for s in range(3)], axis=1)).min()
        for block in np.array_split(every, 27)
    )
    assert objective.score(loads_of(units, optimise(objective, units, base, 0), base)) == lowest


@pytest.mark.parametrize("seed", range(3))
def test_the_search_comes_near_the_optimum_just_past_twelve_devices(seed):
    problem = random_problem(seed, 13)[-1]
    parts = problem.objective, problem.units, problem.base
    found, best = (
        problem.objective.score(loads_of(problem.units, splits, problem.base))
        for splits in (optimise(*parts, seed), exhaustive(*parts)[0])
    )
    assert best <= found <= best * 1.05


def test_spoofed_devices_travel_in_buckets_and_still_meet_the_ratios():
    group = np.arange(50_000)
    nowhere, label = np.zeros(len(group), int), group % 4
    data = GroupedRows(
        group, label, nowhere + 1, nowhere, nowhere > 0, np.bincount(label), FAMILY, 0
    )
    splits, cost = GroupSplitProblem.of(data, RATIOS, 0).solve()
    assert np.bincount(splits) / len(group) == pytest.approx(RATIOS, abs=0.015)
    assert cost < 0.05


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("name", ["nf_ton_iot_v2", "cicids2017_improved", "iot23/csv_9_captures"])
def test_on_real_data_no_worse_than_greedy_or_scikit_learn(real, name):
    indexed = load_index(real / name)
    roles = ClassRoles.of(indexed.table.card, ())
    problem = device_problem(indexed.cells, roles, Config(), route(indexed.cells, roles, 0.1))
    parts = problem.objective, problem.units, problem.base
    cell = indexed.index.cell
    unit, label = problem.unit_of_group[indexed.cells.device[cell]], indexed.cells.label[cell]
    folded = np.zeros(len(problem.units), int)
    for fold, (_, rows) in enumerate(StratifiedGroupKFold(7).split(unit, label, unit)):
        folded[unit[rows]] = fold + 1 if fold < 2 else 0
    ours, *others = (
        problem.objective.score(loads_of(problem.units, splits, problem.base))
        for splits in (optimise(*parts, 0), greedy(*parts), folded)
    )
    assert ours <= min(others)
