"""Feature health: context on the retained features, which no gate judges."""

import numpy as np

from splitproof.core.common.record import Record
from splitproof.core.features.measuring import Reader
from splitproof.core.features.preprocessor import NumberStep, Preprocessor
from splitproof.core.measures.balance import defined
from splitproof.core.measures.binning import CategoryBins, NumberBins
from splitproof.core.measures.information import entropy
from splitproof.core.splits.places import SPLITS, TRAIN

CORRELATED_FEATURES = 40
HIGH_CORRELATION = 0.9
NEAR_ZERO_VARIANCE = 1e-8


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
