"""Why a model fails away from home: how far the datasets lie apart, and whether that shows."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from splitproof.core.measures.distance import ks_distance
from splitproof.core.models import zoo
from splitproof.core.models.examples import Arrays, Examples
from splitproof.core.models.learner import Lesson
from splitproof.core.models.metrics import balanced_accuracy, confusion
from splitproof.core.models.scoring import as_counts
from splitproof.core.transfer.domains import Domain, is_uniform
from splitproof.core.transfer.results import Identification, Shift

ROWS_FOR_SHIFT = 20_000
ROWS_FOR_NAMING = 2_000
NAMING_ROUNDS = 30


def shifts(domains: Sequence[Domain]) -> Iterator[Shift]:
    trains = {domain.name: _thinned(domain.train, ROWS_FOR_SHIFT) for domain in domains}
    for feature, kind in domains[0].train.values.schema.items():
        if kind == pl.String:
            continue
        sides = {name: _ascending(rows, feature) for name, rows in trains.items()}
        for first, second in combinations(sides, 2):
            overall, benign, attack = (
                ks_distance(ours, theirs) if len(ours) and len(theirs) else None
                for ours, theirs in zip(sides[first], sides[second], strict=True)
            )
            yield Shift(
                feature=feature,
                first=first,
                second=second,
                overall=overall,
                benign=benign,
                attack=attack,
            )


def identify(domains: Sequence[Domain], seed: int) -> Identification | None:
    domains = [domain for domain in domains if domain.train and domain.test]
    if len(domains) < 2:
        return None

    def mixed(split: str) -> Examples:
        drawn = [getattr(domain, split) for domain in domains]
        parts = [_thinned(rows.take(is_uniform(rows)), ROWS_FOR_NAMING) for rows in drawn]
        codes = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return Examples(pl.DataFrame({"code": codes}), Examples.joined(parts).values)

    arrays, test = Arrays.of(mixed("train")), mixed("test")
    rounds = {"num_iterations": NAMING_ROUNDS}
    model = zoo.fit("lightgbm", Lesson(*arrays.train, seed=seed, parameters=rounds, balanced=True))
    counts = confusion(
        test.y, model.probabilities(arrays.inputs(test)).argmax(axis=1), len(domains)
    )
    return Identification(
        balanced_accuracy=balanced_accuracy(counts),
        chance=1 / len(domains),
        datasets=tuple(domain.name for domain in domains),
        confusion=as_counts(counts),
    )


def _thinned(rows: Examples, size: int) -> Examples:
    return rows.take(np.random.default_rng(0).permutation(len(rows)) < size)


def _ascending(rows: Examples, feature: str) -> list[np.ndarray]:
    values = rows.values.get_column(feature).to_numpy()
    present, sides = ~np.isnan(values), (is_uniform(rows), rows.y == 0, rows.y == 1)
    return [np.sort(values[present & side]) for side in sides]
