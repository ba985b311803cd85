"""A model's answers on some rows, whether it was trained here or elsewhere."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from splitproof.core.models.material import Material
from splitproof.core.models.open_set import from_probabilities
from splitproof.core.models.trials import Reply
from splitproof.core.models.zoo import Model

KEPT_TAGS = "source_file", "source_row", "truth", "holdout", "benign", "class", "device", "weight"


@dataclass(frozen=True)
class Answers:
    predicted: np.ndarray
    score: np.ndarray | None = None
    """How likely an attack is. For labels that do not tell, the top probability."""
    unknown: dict[str, np.ndarray] = field(default_factory=dict)
    """The unknown scores by name. The open-set metrics use the first."""
    probabilities: np.ndarray | None = None

    @classmethod
    def of(cls, model: Model, reply: Reply, distance: np.ndarray, material: Material) -> Answers:
        probabilities = reply.probabilities
        if material.benign is None:
            score = probabilities.max(axis=1)
        else:
            score = probabilities[:, ~material.benign].sum(axis=1)
        if model.kind == "benign-only":
            unknown = {"anomaly": score}
        else:
            unknown = from_probabilities(probabilities) | {"distance": distance}
            chosen = material.settings.unknown_score
            unknown = {chosen: unknown[chosen]} | unknown
        return cls(reply.predicted, score, unknown, probabilities)

    def frame(self, material: Material) -> pl.DataFrame:
        """The predictions file of answers on the test rows."""

        def numbers(name: str, values: np.ndarray | None) -> pl.Series | pl.Expr:
            return (
                pl.lit(None, pl.Float64).alias(name) if values is None else pl.Series(name, values)
            )

        shares: Any = () if self.probabilities is None else self.probabilities.T
        return material.test.tags.select(
            *KEPT_TAGS,
            pl.Series("predicted", material.labels).gather(self.predicted),
            numbers("score", self.score),
            numbers("unknown_score", next(iter(self.unknown.values()), None)),
            *(
                numbers(f"probability:{n}", p)
                for n, p in zip(material.labels, shares, strict=False)
            ),
        )


@dataclass(frozen=True)
class Sheet:
    """All of one model's answers with one seed."""

    model: str
    seed: int
    test: Answers
    validation: Answers | None
    twins: Answers | None
