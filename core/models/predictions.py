"""What a model answers on some rows, whether it was trained here or elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from splitproof.core.models.open_set import from_probabilities
from splitproof.core.models.results import Cost, Epoch, Explanation
from splitproof.core.models.zoo import Model

KEPT_TAGS = (
    *("source_file", "source_row", "truth", "holdout", "benign", "class", "device", "weight"),
    *("train_twin", "device_seen"),
)


@dataclass(frozen=True)
class Predictions:
    predicted: np.ndarray
    """Positions among the task's labels."""
    probabilities: np.ndarray | None = None
    score: np.ndarray | None = None
    """How likely an attack is. For labels that do not tell, the top probability."""
    unknown: dict[str, np.ndarray] = field(default_factory=dict)
    """The unknown scores by name. The open-set metrics use the first."""

    def take(self, rows: np.ndarray) -> Predictions:
        return Predictions(
            self.predicted[rows],
            None if self.probabilities is None else self.probabilities[rows],
            None if self.score is None else self.score[rows],
            {name: values[rows] for name, values in self.unknown.items()},
        )

    @classmethod
    def concat(cls, parts: Sequence[Predictions]) -> Predictions:
        """Of fitted models, before `with_scores`."""
        names = [name for name in parts[0].unknown if all(name in one.unknown for one in parts)]
        return cls(
            np.concatenate([one.predicted for one in parts]),
            np.concatenate([one.probabilities for one in parts if one.probabilities is not None]),
            unknown={name: np.concatenate([one.unknown[name] for one in parts]) for name in names},
        )

    def with_scores(
        self,
        model: Model,
        benign: np.ndarray | None,
        distance: np.ndarray | None = None,
        preferred: str = "probability",
    ) -> Predictions:
        """With the attack and unknown scores. `benign` says which labels are, if they tell."""
        shares = self.probabilities
        assert shares is not None
        score = shares.max(axis=1) if benign is None else shares[:, ~benign].sum(axis=1)
        if model.is_benign_only:
            unknown = {"anomaly": score}
        else:
            unknown = from_probabilities(shares)
            unknown |= {} if distance is None else {"distance": distance}
            unknown = {preferred: unknown[preferred]} | unknown
        return replace(self, score=score, unknown=self.unknown | unknown)

    def frame(self, tags: pl.DataFrame, labels: Sequence[str]) -> pl.DataFrame:
        """The predictions file."""

        def numbers(name: str, values: np.ndarray | None) -> pl.Series | pl.Expr:
            if values is None:
                return pl.lit(None, pl.Float64).alias(name)
            return pl.Series(name, values, pl.Float64)

        shares = () if self.probabilities is None else self.probabilities.T
        return tags.select(
            *KEPT_TAGS,
            pl.Series("predicted", labels).gather(self.predicted),
            numbers("score", self.score),
            numbers("unknown_score", next(iter(self.unknown.values()), None)),
            *(numbers(f"probability:{n}", p) for n, p in zip(labels, shares, strict=False)),
        )


@dataclass(frozen=True)
class Fit:
    """All that is kept of a fitted model."""

    predictions: tuple[Predictions, ...]
    """One for each of the fold's test sets."""
    cost: Cost
    history: tuple[Epoch, ...]
    explanation: Explanation
