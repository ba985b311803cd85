"""Why a model fails away from home: how far the datasets lie apart, and whether that shows."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from splitproof.core.measures.distance import ks_distance
from splitproof.core.models.folds import Fold
from splitproof.core.models.metrics import as_counts, balanced_accuracy, confusion
from splitproof.core.models.training import Job, fit
from splitproof.core.models.zoo import MODELS
from splitproof.core.runs.samples import Samples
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

    def mixed(split: str) -> Samples:
        drawn = [getattr(domain, split) for domain in domains]
        parts = [_thinned(rows.filter(is_uniform(rows)), ROWS_FOR_NAMING) for rows in drawn]
        codes = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return Samples(pl.DataFrame({"code": codes}), Samples.concat(parts).values)

    test, names = mixed("test"), tuple(domain.name for domain in domains)
    fold, rounds = Fold(mixed("train"), (test,)), {"num_iterations": NAMING_ROUNDS}
    named = fit(Job(MODELS["lightgbm"], fold, names, seed, balanced=True, parameters=rounds))
    counts = confusion(test.y, named.predictions[0].predicted, len(domains))
    return Identification(
        balanced_accuracy=balanced_accuracy(counts),
        chance=1 / len(domains),
        datasets=names,
        confusion=as_counts(counts),
    )


def _thinned(rows: Samples, size: int) -> Samples:
    return rows.filter(np.random.default_rng(0).permutation(len(rows)) < size)


def _ascending(rows: Samples, feature: str) -> list[np.ndarray]:
    values = rows.values.get_column(feature).to_numpy()
    present, sides = ~np.isnan(values), (is_uniform(rows), rows.y == 0, rows.y == 1)
    return [np.sort(values[present & side]) for side in sides]
