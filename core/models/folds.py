"""A fold: the rows that a model is fitted on and asked about, and their preprocessing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from splitproof.core.common.parallel import each
from splitproof.core.datasets.columns import Encoded
from splitproof.core.features.preprocessing import NumberStep, Preprocessor, TextStep, fit_step
from splitproof.core.measures.sampling import in_proportion
from splitproof.core.runs.samples import Samples

# Keeps scaled outliers, and their squares, finite in float32.
LARGEST_INPUT = 1e12
INNER_FOLDS = 5


@dataclass(frozen=True)
class Distinct:
    """Repeated rows are predicted once, which also makes equal rows tie exactly."""

    rows: np.ndarray
    inverse: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray) -> Distinct:
        first, inverse = distinct_rows(x)
        return cls(x[first], inverse)


@dataclass(frozen=True)
class Fold:
    """Rows to fit on and sets of rows to predict. Nothing is ever fitted on the latter."""

    train: Samples
    tests: tuple[Samples, ...]
    validation: Samples | None = None
    """For early stopping and alarm levels."""
    features: tuple[str, ...] | None = None
    """The columns that the model gets. None stands for all."""
    is_prepared: bool = False
    """True where the values are finite numbers that need no preprocessing."""
    is_scaled: bool = True
    """False leaves numbers unclipped and unscaled, so that a tree sees a rare class's extremes."""

    def using(self, features: tuple[str, ...] | None) -> Fold:
        return self if features in (None, self.features) else replace(self, features=features)

    def raw(self, rows: Samples) -> pl.DataFrame:
        return rows.values if self.features is None else rows.only(self.features).values

    @cached_property
    def preprocessor(self) -> Preprocessor:
        """Numbers are summarised over the rows in their real mix, so a sample gives the same."""
        kept = in_proportion(self.train.y, self.train.weights)

        def step(column: pl.Series) -> NumberStep | TextStep:
            rows = column if column.dtype == pl.String or kept.all() else column.filter(kept)
            fitted = fit_step(column.name, Encoded.of(rows))
            if self.is_scaled or isinstance(fitted, TextStep):
                return fitted
            return fitted.model_copy(update={"clip": None, "mean": 0.0, "scale": 1.0})

        return Preprocessor(steps=tuple(map(step, self.raw(self.train).get_columns())))

    def prepared(self, rows: Samples) -> np.ndarray:
        """A feature at a time and straight to float32, which takes a quarter of the memory."""
        if self.is_prepared:
            return self.raw(rows).to_numpy(order="c")
        steps = self.preprocessor.steps
        inputs = np.empty((len(self.preprocessor.outputs), len(rows)), np.float32)
        columns = (out for step in steps for out in step.transform(rows.values[step.name]))
        for line, column in zip(inputs, columns, strict=True):
            np.clip(column, -LARGEST_INPUT, LARGEST_INPUT, out=line)
        return np.ascontiguousarray(inputs.T)

    @cached_property
    def train_inputs(self) -> np.ndarray:
        return self.prepared(self.train)

    @cached_property
    def test_inputs(self) -> list[Distinct]:
        return each(lambda rows: Distinct.of(self.prepared(rows)), self.tests)


def distinct_rows(x: np.ndarray, y: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct row first occurs, and for every row its position in that list."""
    columns = x if y is None else np.column_stack([x, y.astype(x.dtype)])
    packed = np.ascontiguousarray(columns)
    rows = packed.view(f"S{packed.itemsize * packed.shape[1]}").ravel()
    return distinct_values(pl.Series(rows, dtype=pl.Binary))


def distinct_values(values: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    frame = pl.DataFrame({"row": values}).with_row_index()
    origin = frame.select(pl.col("index").first().over("row")).to_series().to_numpy()
    is_first = origin == np.arange(len(origin))
    return np.flatnonzero(is_first), (is_first.cumsum() - 1)[origin]


def device_folds(devices: pl.Series, folds: int) -> np.ndarray:
    """Each row's fold. Rows of unknown device count as one device."""
    from sklearn.model_selection import GroupKFold

    owner = devices.rank("dense").fill_null(0).to_numpy()
    fold = np.zeros(len(owner), int)
    splitter = GroupKFold(min(folds, devices.n_unique()))
    for number, (_, held) in enumerate(splitter.split(owner, groups=owner)):
        fold[held] = number
    return fold


def inner_folds(tags: pl.DataFrame, by_device: bool, seed: int) -> np.ndarray:
    """Up to five folds of training rows: by device where there are several, else by twin group."""
    if by_device and tags["device"].drop_nulls().n_unique() > 1:
        return device_folds(tags["device"], INNER_FOLDS)
    # Numbered by position, because the twin numbers themselves depend on the test rows too.
    rows = tags.select("twin").with_row_index()
    first = pl.when(pl.col("twin") >= 0).then(pl.col("index").first().over("twin"))
    owner = rows.select(first.otherwise("index")).to_series().to_numpy()
    return (np.random.default_rng(seed).permutation(len(tags)) % INNER_FOLDS)[owner]


def has_twin_in(rows: Samples, others: Samples) -> np.ndarray:
    twins = rows.tag("twin")
    return (twins >= 0) & np.isin(twins, others.tag("twin"))
