"""The mildest guards that would keep a useful feature, judged on train and validation only."""

import math
from collections.abc import Sequence

from splitproof.core.common.record import Record
from splitproof.core.features.measuring import FeatureMeasures
from splitproof.core.features.selection import Guards, above_chance, select

SIGNAL_TARGETS = (0.25, 0.5, 0.9)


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
