"""The train-only preprocessor, and the health of its features."""

from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from splitproof.core.common.errors import InputError
from splitproof.core.common.record import Record
from splitproof.core.common.text import listing
from splitproof.core.datasets.columns import Encoded
from splitproof.core.features.measures import Reader
from splitproof.core.measures.balance import defined
from splitproof.core.measures.binning import CategoryBins, NumberBins
from splitproof.core.measures.information import entropy
from splitproof.core.splits.settings import SPLITS, TRAIN

CLIP = (0.001, 0.999)
CORRELATED_FEATURES = 40
HIGH_CORRELATION = 0.9
NEAR_ZERO_VARIANCE = 1e-8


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


class FeatureHealth(Record):
    """Rates are fractions, per split or on train. Numeric figures are None for text."""

    name: str
    missing: dict[str, float]
    entropy: float
    clipped: dict[str, float] | None = None
    variance: float | None = None
    iqr_outliers: float | None = None
    z_outliers: float | None = None
    mad_outliers: float | None = None


class Health(Record):
    rows: int
    """How many rows these figures come from; fewer than the dataset's means the sample."""
    features: tuple[FeatureHealth, ...]
    correlated: tuple[str, ...]
    correlation: tuple[tuple[float | None, ...], ...]
    """Pearson's, on transformed train rows, between the best numeric features."""
    summary: dict[str, float | None]


def feature_health(
    read: Reader, preprocessor: Preprocessor, split_code: np.ndarray, duplicates: dict[str, float]
) -> Health:
    rows = {name: np.flatnonzero(split_code == split) for split, name in enumerate(SPLITS)}
    rows = {name: found for name, found in rows.items() if len(found)}
    steps = preprocessor.steps if SPLITS[TRAIN] in rows else ()
    features = []
    transformed: dict[str, np.ndarray] = {}
    for step in steps:
        values = {name: read(step.name).values.take(found) for name, found in rows.items()}
        missing = {name: float(np.mean(~np.isfinite(part))) for name, part in values.items()}
        train = np.sort(values["train"])
        present = train[: train.searchsorted(np.nan)]
        bins = (NumberBins if isinstance(step, NumberStep) else CategoryBins).fit(present)
        figures = {}
        if isinstance(step, NumberStep):
            figures = _numeric_figures(step, values, present[np.isfinite(present)])
            if len(transformed) < CORRELATED_FEATURES:
                transformed[step.name] = step.apply(values["train"])
        bits = entropy(np.bincount(bins.assign(train)))
        features.append(FeatureHealth(name=step.name, missing=missing, entropy=bits, **figures))

    correlation = np.zeros((0, 0))
    if transformed and len(rows["train"]) > 1:
        with np.errstate(invalid="ignore", divide="ignore"):
            correlation = np.atleast_2d(np.corrcoef(list(transformed.values())))
    summary = _summary(features, correlation, list(rows))
    return Health(
        rows=len(split_code),
        features=tuple(features),
        correlated=tuple(transformed)[: len(correlation)],
        correlation=tuple(tuple(defined(value) for value in line) for line in correlation),
        summary=summary | {f"duplicate_rate_{name}": rate for name, rate in duplicates.items()},
    )


def _numeric_figures(step: NumberStep, values: dict[str, np.ndarray], train: np.ndarray) -> dict:
    low, high = step.clip or (-np.inf, np.inf)
    clipped = {
        name: float(np.mean(((part < low) | (part > high)) & np.isfinite(part)))
        for name, part in values.items()
    }
    if len(train) == 0:
        return {"clipped": clipped}
    with np.errstate(over="ignore", invalid="ignore"):
        first, median, third = np.quantile(train, [0.25, 0.5, 0.75])
        fence, distance = 1.5 * (third - first), np.abs(train - median)
        mad = np.median(distance)
        return {
            "clipped": clipped,
            "variance": defined(np.clip(train, low, high).var()),
            "iqr_outliers": float(np.mean((train < first - fence) | (train > third + fence))),
            "z_outliers": float(np.mean(np.abs(train - train.mean()) > 3 * train.std())),
            # With over half the rows on one value there is no spread to measure against.
            "mad_outliers": float(np.mean(0.6745 * distance > 3.5 * mad)) if mad else None,
        }


def _summary(
    features: list[FeatureHealth], correlation: np.ndarray, splits: list[str]
) -> dict[str, float | None]:
    def mean(values: list) -> float | None:
        present = [value for value in values if value is not None]
        return float(np.mean(present)) if present else None

    numeric = [feature for feature in features if feature.clipped is not None]
    is_flat = [f.variance is not None and f.variance < NEAR_ZERO_VARIANCE for f in numeric]
    pairs = np.abs(correlation[np.triu_indices(len(correlation), 1)])
    bits = np.quantile([f.entropy for f in features] or [np.nan], [0.25, 0.5, 0.75])
    return {
        **{f"missing_rate_{s}": mean([f.missing[s] for f in features]) for s in splits},
        **{
            f"clipping_rate_{s}": mean([f.clipped[s] for f in numeric if f.clipped]) for s in splits
        },
        "variance_retention": mean([not flat for flat in is_flat]),
        "near_zero_variance_features": sum(is_flat),
        "entropy_median": defined(bits[1]),
        "entropy_iqr": defined(bits[2] - bits[0]),
        "correlation_redundancy": mean(pairs[np.isfinite(pairs)].tolist()),
        "high_correlation_pairs": int((pairs > HIGH_CORRELATION).sum()),
        "iqr_outlier_rate": mean([f.iqr_outliers for f in numeric]),
        "z_outlier_rate": mean([f.z_outliers for f in numeric]),
        "mad_outlier_rate": mean([f.mad_outliers for f in numeric]),
    }
