"""Selects the features within the guards, and suggests looser guards."""

import math
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from splitproof.core.common.record import Record
from splitproof.core.features.measures import FeatureMeasures

Cause = Literal["retained", "constant", "missing", "device", "drift", "rank"]
SIGNAL_TARGETS = (0.25, 0.5, 0.9)


class Guards(Record):
    dfdi: float = Field(default=0.1, ge=0, allow_inf_nan=False)
    """The most NMI with the device that a feature may have, above chance."""
    fdss: float = Field(default=0.02, ge=0, allow_inf_nan=False)
    """The most drift from train to validation."""
    missing: float = Field(default=0.5, ge=0, le=1)
    """The largest share of train that may be missing or infinite."""


class Choice(Record):
    name: str
    cause: Cause
    reason: str
    score: float
    is_sure: bool = True
    """False when a sample's margin reaches across a guard."""

    @property
    def retained(self) -> bool:
        return self.cause == "retained"


def above_chance(feature: FeatureMeasures) -> float:
    """Without two devices to compare there is nothing to guard against."""
    return max(0.0, (feature.device.value or 0) - feature.device.chance)


def score(feature: FeatureMeasures) -> float:
    """The paper's equation 9. Drift is a sum of two terms of at most 1, so it is halved."""
    drift = 1 if feature.drift.value is None else feature.drift.value / 2
    penalty = above_chance(feature) + drift + (feature.missing.value or 0) + feature.is_identifier
    return (feature.utility or 0) - penalty


def select(
    features: Sequence[FeatureMeasures], guards: Guards, max_features: int | None
) -> tuple[Choice, ...]:
    """A choice for every feature, best score first."""
    ranked = sorted(features, key=lambda feature: (-round(score(feature), 12), feature.name))
    choices = [_guard(feature, guards) for feature in ranked]
    possible = sum(choice.retained or not choice.is_sure for choice in choices)
    if max_features is None or possible <= max_features:
        return tuple(choices)
    # A sample can rank the features differently, so none is sure of its place.
    is_exact = not any(feature.missing.margin for feature in features)
    kept = 0
    for position, choice in enumerate(choices):
        if choice.retained:
            kept += 1
            update: dict[str, object] = {"is_sure": is_exact}
            if kept > max_features:
                update |= {
                    "cause": "rank",
                    "reason": f"Safe, but not among the best {max_features}.",
                }
            choices[position] = choice.model_copy(update=update)
    return tuple(choices)


def _guard(feature: FeatureMeasures, guards: Guards) -> Choice:
    missing, drift = feature.missing.value or 0, feature.drift.value
    tests: list[tuple[Cause, float, float, str]] = [
        (
            "missing",
            missing - guards.missing,
            feature.missing.margin,
            f"Missing on {missing:.0%} of train; the guard is {guards.missing:.0%}.",
        ),
        (
            "constant",
            1 if feature.is_constant else -1,
            2 * (feature.is_constant and feature.missing.margin > 0),
            "Constant in train.",
        ),
        (
            "device",
            above_chance(feature) - guards.dfdi,
            feature.device.margin,
            f"Tells the device: NMI {above_chance(feature):.3f} above chance; "
            f"the guard is {guards.dfdi:g}.",
        ),
        (
            "drift",
            1 if drift is None else drift - guards.fdss,
            feature.drift.margin,
            "Its drift cannot be measured: validation has no value of it."
            if drift is None
            else f"Drifts by {drift:.3f} from train to validation; the guard is {guards.fdss:g}.",
        ),
    ]
    failed = [(cause, reason) for cause, excess, _, reason in tests if excess > 0]
    surely_out = any(excess > margin for _, excess, margin, _ in tests)
    surely_in = all(excess <= -margin for _, excess, margin, _ in tests)
    return Choice(
        name=feature.name,
        cause=failed[0][0] if failed else "retained",
        reason=" ".join(reason for _, reason in failed) or "Within every guard.",
        score=score(feature),
        is_sure=surely_in or surely_out,
    )


class Suggestion(Record):
    guards: Guards
    kept: int
    signal_retention: float

    @property
    def options(self) -> str:
        return f"--guard dfdi={self.guards.dfdi:g} --guard fdss={self.guards.fdss:g}"


def signal_retention(features: Sequence[FeatureMeasures], retained: Sequence[str]) -> float | None:
    best = max((feature.utility or 0 for feature in features), default=0)
    kept = max((f.utility or 0 for f in features if f.name in retained), default=0)
    return kept / best if best else None


def suggest_guards(
    features: Sequence[FeatureMeasures], current: Guards, targets: Sequence[float] = SIGNAL_TARGETS
) -> tuple[Suggestion, ...]:
    """For each share of the best label information, the least loosening that reaches it."""
    best = max((feature.utility or 0 for feature in features), default=0)
    defaults = Guards()
    reachable = {
        feature.name: Guards(
            dfdi=max(current.dfdi, _round_up(above_chance(feature))),
            fdss=max(current.fdss, _round_up(feature.drift.value)),
            missing=current.missing,
        )
        for feature in features
        if feature.drift.value is not None
        and not feature.is_constant
        and (feature.missing.value or 0) <= current.missing
    }
    suggestions: list[Suggestion] = []
    for target in targets if best else ():
        useful = [f.name for f in features if (f.utility or 0) >= target * best]
        guards = min(
            (reachable[name] for name in useful if name in reachable),
            key=lambda option: option.dfdi / defaults.dfdi + option.fdss / defaults.fdss,
            default=current,
        )
        if guards not in [current, *(earlier.guards for earlier in suggestions)]:
            kept = [choice.name for choice in select(features, guards, None) if choice.retained]
            signal = signal_retention(features, kept) or 0
            suggestions.append(Suggestion(guards=guards, kept=len(kept), signal_retention=signal))
    return tuple(suggestions)


def _round_up(value: float) -> float:
    return (math.floor(value * 100) + 1) / 100
