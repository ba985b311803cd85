"""Fits each source once, and scores it on every target with and without adaptation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress
from splitproof.core.models.examples import Arrays, Examples
from splitproof.core.models.metrics import (
    CLOSED_SET,
    Metrics,
    closed_set_metrics,
    confusion,
    trivial_metrics,
)
from splitproof.core.models.results import Failure
from splitproof.core.models.running import run_trials
from splitproof.core.models.scoring import as_counts
from splitproof.core.models.trials import Question, Reply, Trial
from splitproof.core.models.zoo import Model
from splitproof.core.transfer.adaptation import METHODS
from splitproof.core.transfer.concepts import Fidelity, weakest
from splitproof.core.transfer.domains import Domain, numbers, pool
from splitproof.core.transfer.results import ALL_OTHERS, Feature, Fit, Pair
from splitproof.core.transfer.settings import CrossSettings, Protocol


@dataclass
class Matrix:
    settings: CrossSettings
    models: Sequence[Model]
    fidelities: Mapping[str, Mapping[str, Fidelity]]
    """By dataset, then by feature."""
    captures: Mapping[str, set[str]]
    progress: Progress
    pairs: list[Pair] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    def fill(self, domains: Sequence[Domain], protocol: Protocol) -> None:
        for source in domains:
            self._row(source, [source.name], domains, protocol)
        for target in domains if self.settings.pooled and len(domains) > 2 else ():
            others = [domain for domain in domains if domain is not target]
            pooled = pool(ALL_OTHERS, others, self.settings)
            self._row(pooled, [domain.name for domain in others], [target], protocol)

    def with_drops(self) -> Iterator[Pair]:
        home = {(p.test, p.model, p.protocol): p.metrics for p in self.pairs if p.train == p.test}
        for pair in self.pairs:
            owner = pair.test if pair.train == ALL_OTHERS else pair.train
            before = home.get((owner, pair.model, pair.protocol), {})
            drop = {name: _minus(before.get(name), value) for name, value in pair.metrics.items()}
            yield pair.model_copy(update={"drop": drop})

    def _row(
        self, source: Domain, members: list[str], targets: Sequence[Domain], protocol: Protocol
    ) -> None:
        if not source.can_teach:
            return
        arrays = Arrays.of(source.train, source.validation)
        asked = [
            (target, method)
            for target in targets
            for method in ("none", *METHODS)
            if method == "none" or (self.settings.adapt and target is not source and target.train)
        ]
        questions = tuple(each(partial(_question, source, arrays), asked))
        trials = [Trial(model, arrays.lesson(self.settings), 2, questions) for model in self.models]
        outcomes = run_trials(trials, f"Training on {source.name} ({protocol})", self.progress)
        trained = source.train.tags["signature"].unique().implode()
        twins = {t.name: t.test.tags["signature"].is_in(trained).to_numpy() for t in targets}
        usual = source.train.commonest
        for model, outcome in zip(self.models, outcomes, strict=True):
            if isinstance(outcome, Failure):
                message = f"On {source.name} ({protocol}): {outcome.message}"
                self.failures.append(Failure(model=model.name, message=message))
                continue
            cost = outcome.cost.model_dump(include={"fit_seconds", "predict_seconds"})
            names = {"train": source.name, "model": model.name, "protocol": protocol}
            self.fits.append(Fit.model_validate(names | cost | {"rows": len(source.train)}))
            for (target, method), reply in zip(asked, outcome.replies, strict=True):
                is_twin, truth, weights = twins[target.name], target.test.y, target.test.weights
                kept = ~is_twin | (protocol == "paper" and target is source)
                everything = _scores(reply, truth, weights)
                truth, reply, weights = truth[kept], reply.take(kept), weights[kept]
                self.pairs.append(
                    Pair(
                        train=source.name,
                        test=target.name,
                        model=model.name,
                        protocol=protocol,
                        adaptation=method,
                        features=self.features([*members, target.name]),
                        rows=len(truth),
                        twins=int(is_twin.sum()),
                        metrics=everything if kept.all() else _scores(reply, truth, weights),
                        with_twins=everything,
                        baseline=_judged(trivial_metrics(truth, 2, usual, True, weights), truth),
                        drop={},
                        confusion=as_counts(confusion(truth, reply.predicted, 2)),
                        same_captures=self._share_captures(members, target.name),
                    )
                )

    def features(self, datasets: Sequence[str]) -> tuple[Feature, ...]:
        return tuple(
            Feature(name=name, fidelity=weakest(self.fidelities[d][name] for d in datasets))
            for name in self.fidelities[datasets[0]]
        )

    def _share_captures(self, sources: list[str], target: str) -> bool:
        return any(
            self.captures[name] & self.captures[target] for name in sources if name != target
        )


def _question(source: Domain, arrays: Arrays, asked: tuple[Domain, str]) -> Question:
    return Question(arrays.inputs(adapted(source, *asked)), asked[0].distinct_test[1])


def adapted(source: Domain, target: Domain, method: str) -> Examples:
    """The target's distinct test rows, moved by what the two training splits look like."""
    rows = target.distinct_test[0]
    if method == "none":
        return rows
    values = rows.values
    moved = iter(METHODS[method](source.shape, target.shape)(numbers(values)).T)
    columns = [c if c.dtype == pl.String else pl.Series(c.name, next(moved)) for c in values]
    return Examples(rows.tags, pl.DataFrame(columns))


def _scores(reply: Reply, truth: np.ndarray, weights: np.ndarray) -> Metrics:
    scores = closed_set_metrics(truth, reply.probabilities, True, reply.predicted, weights)
    return _judged(scores, truth)


def _judged(metrics: Metrics, truth: np.ndarray) -> Metrics:
    """With one class in the truth, only the share of it that was recognised means anything."""
    if 0 < truth.sum() < len(truth):
        return metrics
    return dict.fromkeys(CLOSED_SET) | {name: metrics[name] for name in ("accuracy", "recall")}


def _minus(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second
