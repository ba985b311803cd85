"""Rows with their tags, and the arrays that a model sees of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from splitproof.core.features.preprocessor import Preprocessor
from splitproof.core.models.learner import Lesson
from splitproof.core.models.settings import TrainingSettings
from splitproof.core.models.zoo import LARGEST_INPUT


@dataclass(frozen=True)
class Examples:
    tags: pl.DataFrame
    """The run's tags, and `code`: the position of the row's label among the task's."""
    values: pl.DataFrame

    def __len__(self) -> int:
        return len(self.tags)

    @property
    def y(self) -> np.ndarray:
        return self.tags["code"].to_numpy()

    @property
    def weights(self) -> np.ndarray:
        """How many rows each stands for. A sample has more than its share of the rare classes."""
        return self.tags["weight"].to_numpy()

    @property
    def commonest(self) -> int:
        return int(np.bincount(self.y, self.weights, minlength=1).argmax())

    def flag(self, tag: str) -> np.ndarray:
        return self.tags[tag].to_numpy()

    def take(self, chosen: np.ndarray) -> Examples:
        values = self.values.filter(chosen) if self.values.width else self.values
        return Examples(self.tags.filter(chosen), values)

    @classmethod
    def joined(cls, parts: Sequence[Examples]) -> Examples:
        return cls(pl.concat(p.tags for p in parts), pl.concat(p.values for p in parts))


@dataclass(frozen=True)
class Arrays:
    """Train and validation through a preprocessor fitted on train alone."""

    preprocessor: Preprocessor
    train: tuple[np.ndarray, np.ndarray]
    validation: tuple[np.ndarray, np.ndarray] | None

    @classmethod
    def of(cls, train: Examples, validation: Examples | None = None) -> Arrays:
        preprocessor = Preprocessor.fit(train.values)

        def pair(rows: Examples) -> tuple[np.ndarray, np.ndarray]:
            return _inputs(preprocessor, rows), rows.y

        return cls(preprocessor, pair(train), pair(validation) if validation else None)

    def inputs(self, rows: Examples) -> np.ndarray:
        return _inputs(self.preprocessor, rows)

    def lesson(self, settings: TrainingSettings) -> Lesson:
        return Lesson(
            *self.train,
            self.validation,
            seed=settings.seed,
            balanced=settings.balanced,
            epochs=settings.epochs,
        )


def _inputs(preprocessor: Preprocessor, rows: Examples) -> np.ndarray:
    """A feature at a time and straight to float32, which takes a quarter of the memory."""
    inputs = np.empty((len(preprocessor.outputs), len(rows)), np.float32)
    columns = (out for s in preprocessor.steps for out in s.transform(rows.values[s.name]))
    for line, column in zip(inputs, columns, strict=True):
        np.clip(column, -LARGEST_INPUT, LARGEST_INPUT, out=line)
    return np.ascontiguousarray(inputs.T)
