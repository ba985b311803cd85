"""Rows with their tags: the one type that runs give and models take."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Samples:
    tags: pl.DataFrame
    """From a run: the columns of assignments.parquet, and `time`, `family`, `policy`, `benign`,
    `holdout` and `weight`. For a task also `code`, the position of the row's label."""
    values: pl.DataFrame
    """The columns that were asked for, as read."""
    total: int = 0
    """How many rows of the run there were to choose from."""

    def __len__(self) -> int:
        return len(self.tags)

    @property
    def y(self) -> np.ndarray:
        return self.tags["code"].to_numpy()

    @property
    def weights(self) -> np.ndarray:
        """How many rows each stands for. A sample has more than its share of the rare classes."""
        return self.tags["weight"].to_numpy() if "weight" in self.tags else np.ones(len(self))

    @property
    def commonest(self) -> int:
        return int(np.bincount(self.y, self.weights, minlength=1).argmax())

    def tag(self, name: str) -> np.ndarray:
        return self.tags[name].to_numpy()

    def filter(self, chosen: pl.Expr | pl.Series | np.ndarray) -> Samples:
        """An expression is evaluated on the tags."""
        if isinstance(chosen, pl.Expr):
            chosen = self.tags.select(chosen).to_series()
        values = self.values.filter(chosen) if self.values.width else self.values
        return Samples(self.tags.filter(chosen), values, self.total)

    def only(self, names: Iterable[str]) -> Samples:
        # By `get_column`, since `select` would read a name such as `*` as a pattern.
        columns = [self.values.get_column(name) for name in dict.fromkeys(names)]
        return Samples(self.tags, pl.DataFrame(columns))

    @classmethod
    def concat(cls, parts: Sequence[Samples]) -> Samples:
        return cls(pl.concat(p.tags for p in parts), pl.concat(p.values for p in parts))
