"""What a threshold on the attack score would mean on a real network."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from splitproof.core.models.metrics import Curve, Ranking, Weights, ratio
from splitproof.core.models.open_set import SUBSETS
from splitproof.core.models.results import Subset
from splitproof.core.runs.store import require_as_sealed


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
    holdouts: pl.DataFrame
    """The rows of held-out classes."""

    def caught(
        self, threshold: float, holdout: str | None = None, subset: Subset = "all"
    ) -> float | None:
        """The share of a held-out class, or of all, that scores above the threshold."""
        if not set(SUBSETS[subset].meta.root_names()) <= set(self.holdouts.columns):
            return None
        rows = self.holdouts.filter(SUBSETS[subset])
        rows = rows if holdout is None else rows.filter(pl.col("class") == holdout)
        weights = rows["weight"].to_numpy()
        return ratio(weights[rows["score"].to_numpy() > threshold].sum(), weights.sum())


def attack_scores(predictions: Path) -> AttackScores | None:
    """From a predictions file. None without scores, or with only benign or attack rows known."""
    file = pl.scan_parquet(require_as_sealed(predictions), glob=False)
    # The benches of 0.1.0 store no weights.
    if "weight" not in file.collect_schema():
        file = file.with_columns(weight=1.0)
    scored = file.select(pl.exclude("^probability:.*$")).drop_nulls("score").collect()
    rows = scored.filter(holdout=False)
    is_benign = rows["benign"].to_numpy()
    curve = Ranking(~is_benign, rows["score"].to_numpy(), rows["weight"].to_numpy()).curve()
    holdouts = scored.filter(holdout=True)
    return AttackScores(curve, int(is_benign.sum()), holdouts) if curve.has_both else None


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
