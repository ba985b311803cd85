"""The leaderboard: each model over its seeds, with intervals and paired comparisons."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from splitproof.core.models.intervals import Groups, holm, interval, p_value, variance
from splitproof.core.models.metrics import TITLES
from splitproof.core.models.results import Comparison, Standing
from splitproof.core.models.scoring import Scored

RANKED_BY = "macro_f1"


def rank(
    scored: Sequence[Scored], groups: Groups
) -> tuple[tuple[Standing, ...], tuple[Comparison, ...]]:
    by_model: dict[str, list[Scored]] = {}
    for one in scored:
        by_model.setdefault(one.result.model, []).append(one)
    standings = [_standing(name, seeds, groups) for name, seeds in by_model.items()]
    standings.sort(key=lambda standing: -(standing.mean[RANKED_BY] or 0))
    comparable = [one.model for one in standings if RANKED_BY in one.intervals]
    pairs = [_compare(by_model[a], by_model[b], groups) for a, b in combinations(comparable, 2)]
    corrected = holm([pair.p_value for pair in pairs])
    return tuple(standings), tuple(
        pair.model_copy(update={"holm_p_value": value})
        for pair, value in zip(pairs, corrected, strict=True)
    )


def _scores(seeds: list[Scored], metric: str) -> np.ndarray:
    return np.array([one.result.metrics[metric] for one in seeds], float)


def _left_out(seeds: list[Scored], metric: str) -> np.ndarray:
    return np.array([one.left_out[metric] for one in seeds])


def _standing(model: str, seeds: list[Scored], groups: Groups) -> Standing:
    mean, deviation, intervals = dict.fromkeys(TITLES), dict.fromkeys(TITLES), {}
    for metric in TITLES:
        scores = _scores(seeds, metric)
        if np.isnan(scores).any():
            continue
        mean[metric] = score = float(scores.mean())
        deviation[metric] = float(scores.std(ddof=1)) if len(seeds) > 1 else None
        if metric in seeds[0].left_out:
            spread = variance(_left_out(seeds, metric), scores)
            if np.isfinite(spread):
                intervals[metric] = interval(score, spread, groups, -1 if metric == "mcc" else 0)
    return Standing(model=model, mean=mean, deviation=deviation, intervals=intervals)


def _compare(first: list[Scored], second: list[Scored], groups: Groups) -> Comparison:
    ours, theirs = _scores(first, RANKED_BY), _scores(second, RANKED_BY)
    gaps = _left_out(first, RANKED_BY).mean(axis=0) - _left_out(second, RANKED_BY).mean(axis=0)
    spread = variance(gaps[None], ours) + variance(np.zeros((1, 1)), theirs)
    difference, half = float(ours.mean() - theirs.mean()), groups.reach * np.sqrt(spread)
    chance = p_value(difference, spread, groups)
    return Comparison(
        first=first[0].result.model,
        second=second[0].result.model,
        difference=difference,
        interval=(max(-1, difference - half), min(1, difference + half)),
        p_value=chance,
        holm_p_value=chance,
    )
