"""Fits each source once, and scores it on every target with and without adaptation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress
from splitproof.core.models.folds import Fold
from splitproof.core.models.metrics import (
    BINARY_LABELS,
    CLOSED_SET,
    Metrics,
    as_counts,
    closed_set_metrics,
    confusion,
    trivial_metrics,
)
from splitproof.core.models.predictions import Predictions
from splitproof.core.models.results import Failure
from splitproof.core.models.training import Job, fit_all
from splitproof.core.models.zoo import Model
from splitproof.core.runs.samples import Samples
from splitproof.core.transfer.adaptation import METHODS
from splitproof.core.transfer.concepts import Fidelity, weakest
from splitproof.core.transfer.domains import Domain, numbers, pool
from splitproof.core.transfer.results import ALL_OTHERS, CrossSettings, Feature, Fit, Pair, Protocol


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
        asked = [
            (target, method)
            for target in targets
            for method in ("none", *METHODS)
            if method == "none" or (self.settings.adapt and target is not source and target.train)
        ]
        tests = tuple(each(lambda pair: adapted(source, *pair), asked))
        fold = Fold(source.train, tests, source.validation)
        jobs = [Job.of(model, fold, BINARY_LABELS, self.settings) for model in self.models]
        outcomes = fit_all(jobs, f"Training on {source.name} ({protocol})", self.progress)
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
            for (target, method), distinct in zip(asked, outcome.predictions, strict=True):
                answers = distinct.take(target.distinct_test[1])
                is_twin, truth, weights = twins[target.name], target.test.y, target.test.weights
                kept = ~is_twin | (protocol == "paper" and target is source)
                everything = _scores(answers, truth, weights)
                truth, answers, weights = truth[kept], answers.take(kept), weights[kept]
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
                        metrics=everything if kept.all() else _scores(answers, truth, weights),
                        with_twins=everything,
                        baseline=_judged(trivial_metrics(truth, 2, usual, True, weights), truth),
                        drop={},
                        confusion=as_counts(confusion(truth, answers.predicted, 2)),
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


def adapted(source: Domain, target: Domain, method: str) -> Samples:
    """The target's distinct test rows, moved by what the two training splits look like."""
    rows = target.distinct_test[0]
    if method == "none":
        return rows
    values = rows.values
    moved = iter(METHODS[method](source.shape, target.shape)(numbers(values)).T)
    columns = [c if c.dtype == pl.String else pl.Series(c.name, next(moved)) for c in values]
    return Samples(rows.tags, pl.DataFrame(columns))


def _scores(answers: Predictions, truth: np.ndarray, weights: np.ndarray) -> Metrics:
    assert answers.probabilities is not None
    scores = closed_set_metrics(truth, answers.probabilities, True, answers.predicted, weights)
    return _judged(scores, truth)


def _judged(metrics: Metrics, truth: np.ndarray) -> Metrics:
    """With one class in the truth, only the share of it that was recognised means anything."""
    if 0 < truth.sum() < len(truth):
        return metrics
    return dict.fromkeys(CLOSED_SET) | {name: metrics[name] for name in ("accuracy", "recall")}


def _minus(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second
