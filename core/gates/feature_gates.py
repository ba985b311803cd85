"""Gates on the retained features."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from splitproof.core.common.text import listing, plural
from splitproof.core.features.measures import FeatureMeasures
from splitproof.core.features.selection import signal_retention as retained_signal
from splitproof.core.features.selection import suggest_guards
from splitproof.core.gates.gate import GateValue, Measurements
from splitproof.core.gates.split_gates import GOVERN, NAME_THE_DEVICE, if_a_split_is_empty

NOTHING_RETAINED = GateValue(
    finding="No feature is retained.", advice="Retain a feature first: see feature_support."
)
CAUSE_WORDS = {
    "device": "tell the device",
    "drift": "drift between train and validation",
    "constant": "are constant in train",
    "missing": "are mostly missing",
}
# A sample's label information, against its margin for a plain share.
UTILITY_MARGINS = 5


@dataclass(frozen=True)
class RetainedFeatures:
    """The retained features; and for a sample, those that sealing will surely or maybe keep."""

    retained: list[FeatureMeasures]
    surely: list[FeatureMeasures]
    maybe: list[FeatureMeasures]

    @classmethod
    def of(cls, measured: Measurements) -> RetainedFeatures:
        by_name = {feature.name: feature for feature in measured.features}
        pairs = [(choice, by_name[choice.name]) for choice in measured.selection]
        return cls(
            [feature for choice, feature in pairs if choice.retained],
            [feature for choice, feature in pairs if choice.retained and choice.is_sure],
            [feature for choice, feature in pairs if not choice.is_sure],
        )

    def hedge(
        self, measured: Measurements, reading: GateValue, low: float, high: float
    ) -> GateValue:
        if measured.sample_rows is None:
            return reading
        doubt = "" if self.surely else "On the sample, no feature is sure to be retained."
        return replace(reading, bounds=(max(0, low), high), doubt=reading.doubt or doubt)


def fdss(measured: Measurements) -> GateValue:
    kept, splits = RetainedFeatures.of(measured), measured.split.evaluated
    if not kept.retained:
        return NOTHING_RETAINED
    if empty := if_a_split_is_empty(measured.split):
        return empty

    def drift(feature: FeatureMeasures, margins: int = 0) -> float:
        sides = feature.emitted_drift.values()
        return float(np.mean([np.clip((s.value or 0) + margins * s.margin, 0, 2) for s in sides]))

    blind = [f for f in kept.retained if any(s.value is None for s in f.emitted_drift.values())]
    if blind:
        return GateValue(
            finding=f"One split has no value of {listing(f.name for f in blind)}, so its drift "
            "is undefined.",
            advice="Fill in the column, or leave it out with --drop.",
        )
    worst = sorted(kept.retained, key=drift, reverse=True)[:5]
    shown = [
        f"{f.name} ({', '.join(f'{name} {f.emitted_drift[name].value:.3f}' for name in splits)})"
        for f in worst[:3]
    ]
    value = float(np.mean([drift(feature) for feature in kept.retained]))
    with_holdouts = [v for f in kept.retained for v in f.all_rows_drift.values() if v is not None]
    reading = GateValue(
        value=value,
        finding=f"Over {plural(len(kept.retained), 'feature')}, the mean drift from train is "
        f"{value:.4f}.",
        culprits=tuple(feature.name for feature in worst),
        blame=f"The largest: {listing(shown)}.",
        advice="The evaluation rows differ from the training rows, so scores here measure "
        "transfer. Dropping features because of test would be snooping: report the drift, and "
        "set --threshold fdss=X openly.",
        all_rows=float(np.mean(with_holdouts)),
    )
    low = -_highest_mean([-drift(f, -1) for f in kept.surely], [-drift(f, -1) for f in kept.maybe])
    high = _highest_mean([drift(f, 1) for f in kept.surely], [drift(f, 1) for f in kept.maybe])
    return kept.hedge(measured, reading, low, high)


def dfdi(measured: Measurements) -> GateValue:
    kept = RetainedFeatures.of(measured)
    if not measured.split.device_counts["input"]:
        return GateValue(finding="No row names its device.", advice=NAME_THE_DEVICE)
    if not kept.retained:
        return NOTHING_RETAINED
    if any(feature.emitted_device.value is None for feature in kept.retained):
        return GateValue(
            finding="Train and validation hold fewer than two devices.",
            advice="Add data from more devices.",
        )

    def nmi(feature: FeatureMeasures) -> float:
        return feature.emitted_device.value or 0

    def excess(feature: FeatureMeasures) -> float:
        return nmi(feature) - feature.emitted_device.chance

    top = max(kept.retained, key=nmi)
    worst = sorted(kept.retained, key=excess, reverse=True)[:5]
    reading = GateValue(
        value=nmi(top),
        finding=f"{top.name} tells the device most: NMI {nmi(top):.3f}, where chance gives "
        f"{top.emitted_device.chance:.3f}.",
        culprits=tuple(feature.name for feature in worst),
        blame="Furthest above chance: "
        f"{listing([f'{f.name} ({excess(f):.3f})' for f in worst[:3]])}.",
        advice=f"Leave out such columns with --drop. {GOVERN}"
        if measured.guards is None
        else "Lower --guard dfdi to drop such features, or set --threshold dfdi=X openly.",
        chance=top.emitted_device.chance,
    )
    if measured.sample_rows is None:
        undecided = "It is over the threshold by less than that, so neither a pass nor a fail."
        return replace(reading, bounds=(max(0, excess(worst[0])), nmi(top)), undecided=undecided)
    low = max((excess(f) - f.emitted_device.margin for f in kept.surely), default=0)
    high = max(nmi(f) + f.emitted_device.margin for f in kept.surely + kept.maybe)
    return kept.hedge(measured, reading, low, min(1, high))


def fls(measured: Measurements) -> GateValue:
    kept = RetainedFeatures.of(measured)
    if not kept.retained:
        return NOTHING_RETAINED
    names = tuple(feature.name for feature in kept.retained if feature.is_identifier)
    value = len(names) / len(kept.retained)
    reading = GateValue(
        value=value,
        finding=f"{len(names)} of {plural(len(kept.retained), 'feature')} in use are identifiers.",
        culprits=names,
        blame=f"They are {listing(names, 10)}.",
        advice="If the model did not use them, say so with --drop. If it did, train it again "
        "without them.",
        by_construction=measured.guards is not None,
    )
    return kept.hedge(measured, reading, value, value)


def feature_support(measured: Measurements) -> GateValue:
    kept = RetainedFeatures.of(measured)
    causes = Counter(choice.cause for choice in measured.selection if choice.cause in CAUSE_WORDS)
    blame = "; ".join(f"{count} {CAUSE_WORDS[cause]}" for cause, count in causes.most_common())
    counts = len(kept.surely), len(kept.surely) + len(kept.maybe)
    return GateValue(
        value=len(kept.retained),
        finding=f"{len(kept.retained)} of {plural(len(measured.features), 'candidate')} retained.",
        blame=f"Of those dropped, {blame}." if blame else "",
        advice=_guard_advice(measured),
        bounds=counts if measured.sample_rows else None,
    )


def signal_retention(measured: Measurements) -> GateValue:
    kept = RetainedFeatures.of(measured)
    if (value := retained_signal(measured.features, measured.retained)) is None:
        return GateValue(finding="No candidate carries any information about the label in train.")
    best = max(measured.features, key=lambda feature: feature.utility or 0)
    reason = next(choice.reason for choice in measured.selection if choice.name == best.name)
    bounds = None
    if measured.sample_rows:
        margin, top = (
            UTILITY_MARGINS * max(f.missing.margin for f in measured.features),
            best.utility or 0,
        )
        least = max((f.utility or 0 for f in kept.surely), default=0)
        most = max((f.utility or 0 for f in kept.surely + kept.maybe), default=0)
        bounds = (
            max(0, least - margin) / (top + margin),
            min(1, (most + margin) / max(top - margin, 1e-9)),
        )
    return GateValue(
        value=value,
        finding=f"The best retained feature has {value:.0%} of the best candidate's label "
        "information.",
        culprits=(best.name,),
        blame=f"That candidate is {best.name}. {reason}",
        advice=_guard_advice(measured),
        bounds=bounds,
    )


def _guard_advice(measured: Measurements) -> str:
    if not measured.features:
        return "No column can be a feature: see each column's role with `splitproof inspect`."
    everything = "`splitproof evaluate` scores a model on every candidate instead."
    if measured.guards and (found := suggest_guards(measured.features, measured.guards, [0.25])):
        return (
            f"Train and validation suggest {found[0].options}, which keeps "
            f"{plural(found[0].kept, 'feature')} "
            f"and {found[0].signal_retention:.0%} of the signal; the dfdi and fdss gates then show "
            f"the price. Or {everything}"
        )
    return everything


def _highest_mean(certain: list[float], optional: list[float]) -> float:
    """The highest mean that the certain values can have with any of the optional ones."""
    values = np.array(certain + sorted(optional, reverse=True))
    means = np.cumsum(values) / np.arange(1, len(values) + 1)
    return float(means[max(0, len(certain) - 1) :].max())
