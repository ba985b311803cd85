"""The preprocessor: fitted on train only, and stored as JSON."""

from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from splitproof.core.census.columns import Encoded
from splitproof.core.common.errors import InputError
from splitproof.core.common.record import Record
from splitproof.core.common.text import listing

CLIP = (0.001, 0.999)


class NumberStep(Record):
    """Infinities become missing, and missing the median; then clip, centre and scale."""

    kind: Literal["number"] = "number"
    name: str
    median: float
    clip: tuple[float, float] | None
    """None where clipping would make the column constant."""
    mean: float
    scale: float

    @classmethod
    def fit(cls, name: str, train: np.ndarray) -> NumberStep:
        # Sorted values add up the same way whatever the order of the rows.
        values = np.sort(train)
        first, last = values.searchsorted(-np.inf, "right"), values.searchsorted(np.inf)
        if first == last:
            return cls(name=name, median=0, clip=None, mean=0, scale=1)
        median = _quantile(values[first:last], 0.5)
        if (absent := len(values) - (last - first)) > 0:
            middle = values.searchsorted(median)
            values = np.concatenate(
                [values[first:middle], np.full(absent, median), values[middle:last]]
            )
        low, high = (_quantile(values, share) for share in CLIP)
        if low < high:
            np.clip(values, low, high, out=values)
        if values[0] == values[-1]:
            return cls(name=name, median=median, clip=None, mean=median, scale=1)
        # Dividing by a power of two is exact, and keeps squares of huge values finite.
        unit = 2.0 ** (np.frexp(max(-values[0], values[-1]))[1] - 1)
        values /= unit
        mean = values.mean()
        values -= mean
        deviation = np.sqrt(np.square(values, out=values).mean())
        clip = (low, high) if low < high else None
        return cls(name=name, median=median, clip=clip, mean=mean * unit, scale=deviation * unit)

    @property
    def outputs(self) -> list[str]:
        return [self.name]

    def apply(self, values: np.ndarray) -> np.ndarray:
        values = np.where(np.isfinite(values), values, self.median)
        if self.clip:
            np.clip(values, *self.clip, out=values)
        values /= self.scale
        values -= self.mean / self.scale
        return values

    def transform(self, column: pl.Series) -> list[np.ndarray]:
        return [self.apply(column.cast(pl.Float64).to_numpy())]


class TextStep(Record):
    """One-hot. Missing is a category if train has it; a category unseen in train is all zeros."""

    kind: Literal["text"] = "text"
    name: str
    categories: tuple[str | None, ...]

    @property
    def outputs(self) -> list[str]:
        return [f"{self.name}={'' if value is None else value}" for value in self.categories]

    def transform(self, column: pl.Series) -> list[np.ndarray]:
        text = column.cast(pl.String)
        hits = (
            text.is_null() if value is None else text.eq_missing(value) for value in self.categories
        )
        return [hit.cast(pl.Float64).to_numpy() for hit in hits]


Step = Annotated[NumberStep | TextStep, Field(discriminator="kind")]


def fit_step(name: str, train: Encoded) -> NumberStep | TextStep:
    if train.categories is None:
        return NumberStep.fit(name, train.values)
    names = [*train.categories, None]
    counts = np.bincount(train.look_up(np.arange(len(names))))
    return TextStep(name=name, categories=tuple(names[code] for code in np.flatnonzero(counts)))


class Preprocessor(Record):
    steps: tuple[Step, ...]

    @classmethod
    def fit(cls, train: pl.DataFrame) -> Preprocessor:
        """
        >>> frame = pl.DataFrame({"size": [1.0, None, 3.0], "proto": ["tcp", "udp", "tcp"]})
        >>> Preprocessor.fit(frame).outputs
        ['size', 'proto=tcp', 'proto=udp']
        """
        return cls(steps=tuple(fit_step(c.name, Encoded.of(c)) for c in train.get_columns()))

    @property
    def inputs(self) -> list[str]:
        return [step.name for step in self.steps]

    @property
    def outputs(self) -> list[str]:
        return [name for step in self.steps for name in step.outputs]

    def columns(self, frame: pl.DataFrame) -> list[np.ndarray]:
        """One array per output."""
        if absent := set(self.inputs).difference(frame.columns):
            raise InputError(f"The preprocessor needs the columns {listing(sorted(absent))}.")
        return [out for step in self.steps for out in step.transform(frame.get_column(step.name))]

    def transform(self, frame: pl.DataFrame) -> np.ndarray:
        columns = self.columns(frame)
        return np.stack(columns).T if columns else np.empty((frame.height, 0))


def _quantile(ascending: np.ndarray, share: float) -> float:
    """numpy's default (linear) quantile, without the copy that it would make."""
    below, part = divmod(share * (len(ascending) - 1), 1)
    low, high = ascending[int(below)], ascending[min(int(below) + 1, len(ascending) - 1)]
    return float(low if low == high else low * (1 - part) + high * part)
