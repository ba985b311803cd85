"""One model's predictions and scores on the probes' sample, by the same path as `evaluate`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.evaluation.dataset import Dataset, labelled
from splitproof.core.evaluation.experiment import Experiment, thinned
from splitproof.core.evaluation.scoring import Scorer
from splitproof.core.measures.sampling import cap_classes
from splitproof.core.models.results import Failure, Task, TrainingSettings
from splitproof.core.models.zoo import MODELS
from splitproof.core.probes.context import ProbeContext
from splitproof.core.probes.results import MissingInputError
from splitproof.core.runs.samples import Samples
from splitproof.core.splits.folds import Folds, sessions

# Fifteen or more fits share the time, so each is small.
TREES, TRAIN_ROWS, TEST_ROWS = 7, 3000, 10_000
UNITS = 20


class ModelFailedError(MissingInputError):
    """The model raised, or gave no usable answer."""


@dataclass(frozen=True)
class Pricer:
    context: ProbeContext

    @property
    def chosen(self) -> str:
        return self.context.model.title if self.context.model else ""

    @property
    def title(self) -> str:
        return self.chosen or f"a random forest of {TREES} trees"

    @property
    def task(self) -> Task:
        return "binary" if self.context.model and self.context.model.is_benign_only else "class"

    @cached_property
    def data(self) -> Dataset:
        """Its rows are the context's. They are unweighted, as every class counts alike here."""
        context, names = self.context, self.context.candidates
        tags = context.tags.with_columns(
            weight=1.0, holdout=False, session=sessions(context.card, context.values)
        )
        values = context.values
        if not context.model:
            values = pl.DataFrame(context.ranks(names), schema=names, orient="row")
        try:
            return Dataset(context.card, *labelled(Samples(tags, values), self.task), tuple(names))
        except InputError as error:
            raise MissingInputError(str(error)) from None

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.data.labels, self.data.benign, self.task == "binary")

    def split(self, train: np.ndarray, test: np.ndarray) -> Folds:
        """The rows at these positions, as a single fold."""
        rows = np.arange(self.context.size)
        fold, excluded = np.where(np.isin(rows, test), 0, -1), ~np.isin(rows, train)
        return Folds("random", 1, fold, excluded.astype(np.uint64), rows, {}, ())

    def tested(self, folds: Folds) -> np.ndarray:
        """Per row, whether it is among those that there is time to predict."""
        y = self.data.known.y
        rows = cap_classes(np.flatnonzero(folds.fold >= 0), y, TEST_ROWS, self.context.seed)
        return np.isin(np.arange(len(y)), rows)

    def predict(
        self, folds: Folds, columns: Sequence[str] | None = None, tested: np.ndarray | None = None
    ) -> pl.DataFrame:
        """A predictions file. Without `columns`, from the candidates or the model's own list."""
        context, data = self.context, self.data
        model, seed = context.model or MODELS["forest"], context.seed % 2**30
        if columns is not None:
            kept = tuple(name for name in model.features or columns if name in columns)
            data = replace(data, known=data.known.only(kept), features=kept)
            model = replace(model, features=None)
        tested = self.tested(folds) if tested is None else tested
        folds = thinned(folds, data.known, tested, TRAIN_ROWS, seed)
        settings, is_forest = TrainingSettings(seed=seed), context.model is None
        experiment = Experiment(data, folds, settings, is_prepared=is_forest)
        # So few trees need three columns to choose from, or they often split on noise.
        width = len(data.features)
        forest = {"n_estimators": TREES, "max_features": max(isqrt(width), min(width, 3))}
        try:
            outcome = experiment.predict(model, parameters=forest if is_forest else None)
        except InputError as error:
            outcome = Failure(model=model.name, message=str(error))
        if isinstance(outcome, Failure):
            given = "" if columns is None else f" on {len(data.features)} chosen features"
            cause = outcome.message.removeprefix("In fold ").partition(": ")[2]
            raise ModelFailedError(f"{model.title} could not be scored{given}: {cause}")
        # Without the probabilities, no time goes into curves that no probe shows.
        answers = outcome[0].select(~pl.selectors.starts_with("probability:"))
        return answers.with_columns(score=None, unknown_score=None)

    def macro_f1(self, predictions: pl.DataFrame) -> float:
        return self.scorer.metrics(evenly(predictions))["macro_f1"] or 0


def evenly(predictions: pl.DataFrame) -> pl.DataFrame:
    """All rows are to be scored, twins too, and every class weighs the same.

    So neither the class mix nor a change in it can move a score. Rows are dealt out to the
    units, so an interval says whether these rows suffice, and not how other devices would fare.
    """
    unit = pl.int_range(pl.len()).shuffle(seed=0) % UNITS
    return predictions.with_columns(
        weight=pl.len() / pl.len().over("truth"), train_twin=False, unit=unit, fold=0
    )
