"""What a threshold on the attack score would mean on a real network."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.models.metrics import Curve, Ranking, Weights, ratio


@dataclass(frozen=True)
class OperatingPoint:
    confusion: tuple[tuple[int, int], tuple[int, int]]
    """Test rows: benign then attack, truth down and prediction across."""
    recall: float
    false_positive_rate: float
    precision: float | None
    """At the given prevalence."""
    false_alerts_per_day: float
    missed_attacks_per_day: float


@dataclass(frozen=True)
class AttackScores:
    curve: Curve
    benign_rows: int
    """Those that were scored, whatever they stand for. They bound what is known of false alerts."""


def attack_scores(predictions: Path) -> AttackScores | None:
    """From the known-class rows of a predictions file. None without scores, or with one class."""
    try:
        file = pl.scan_parquet(predictions, glob=False)
        # Older benches store no weights.
        weight = pl.col("weight") if "weight" in file.collect_schema() else pl.lit(1.0)
        rows = file.select("benign", "holdout", "score", weight=weight).collect()
    except OSError, pl.exceptions.PolarsError:
        raise InputError(f"{predictions.name} is missing or damaged: train again.") from None
    rows = rows.filter(~pl.col("holdout")).drop_nulls()
    is_benign = rows["benign"].to_numpy()
    curve = Ranking(~is_benign, rows["score"].to_numpy(), rows["weight"].to_numpy()).curve()
    return AttackScores(curve, int(is_benign.sum())) if curve.has_both else None


def operating_point(
    curve: Curve, threshold: float, prevalence: float, rows_per_day: float
) -> OperatingPoint:
    """A row alerts when its score is above `threshold`."""
    above = int(np.searchsorted(-curve.thresholds, -threshold))
    caught, false = (
        float(n[above - 1]) if above else 0 for n in (curve.positives, curve.negatives)
    )
    attacks, benign = float(curve.positives[-1]), float(curve.negatives[-1])
    true_alerts, false_alerts = prevalence * caught / attacks, (1 - prevalence) * false / benign
    return OperatingPoint(
        confusion=(
            (round(benign) - round(false), round(false)),
            (round(attacks) - round(caught), round(caught)),
        ),
        recall=caught / attacks,
        false_positive_rate=false / benign,
        precision=ratio(true_alerts, true_alerts + false_alerts),
        false_alerts_per_day=false_alerts * rows_per_day,
        missed_attacks_per_day=(prevalence - true_alerts) * rows_per_day,
    )


def suggested_threshold(
    is_attack: np.ndarray, score: np.ndarray, weights: Weights = None
) -> float | None:
    """The one with the largest recall minus false-positive rate, which no prevalence affects."""
    curve = Ranking(is_attack, score, weights).curve()
    if not curve.has_both or len(curve.thresholds) < 2:
        return None
    gain = curve.positives / curve.positives[-1] - curve.negatives / curve.negatives[-1]
    best = int(gain[:-1].argmax())
    return float(curve.thresholds[best : best + 2].mean())
