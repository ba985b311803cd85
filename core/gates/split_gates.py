"""Gates on what the splits share, and on their sizes and class mix."""

import numpy as np

from splitproof.core.common.text import listing, plural
from splitproof.core.gates.gate import GateValue, Measurements
from splitproof.core.measures.balance import family_divergences, membership, ratio_error
from splitproof.core.measures.counts import shares
from splitproof.core.splits.assignment import MOST_ROWS_WITHOUT_DEVICE
from splitproof.core.splits.settings import SPLITS
from splitproof.core.splits.statistics import SplitFacts

NAME_THE_DEVICE = "If a column tells which device sent each row, name it with --device."
GOVERN = "Let `splitproof audit` build a governed split of the same data."
EVALUATE = "`splitproof evaluate` tests every class, by folds."
LEAST_TEST_ROWS = 10
REASON_WORDS = {
    "validation_twin": "validation rows with a twin in train",
    "test_twin": "test rows with a twin in train or validation",
    "unknown_device": "rows that name no device",
    "unknown_label": "rows whose label the profile does not know",
    "unknown_time": "rows without a time",
}


def if_a_split_is_empty(split: SplitFacts) -> GateValue | None:
    """The reading of any gate that compares splits, when one of them has no known-class row."""
    empty = [
        name
        for name in ("train", *split.evaluated)
        if not any(getattr(entry.rows, name) for entry in split.classes if entry.is_known)
    ]
    if not empty:
        return None
    twins = sum(split.quarantine_reasons.get(f"{name}_twin", 0) for name in empty)
    cause = (
        f" All {twins:,} that were assigned there have a twin in an earlier split." if twins else ""
    )
    return GateValue(
        finding=f"No known-class row is in {' or '.join(empty)}.{cause}",
        advice="Add data from other devices, hold out fewer classes, or use --split stratified.",
    )


def device_overlap(measured: Measurements) -> GateValue:
    split = measured.split
    if (shared := split.known.devices) is None:
        return GateValue(finding="No row names its device.", advice=NAME_THE_DEVICE)
    culprits = tuple(device.name for device in split.devices if len(device.splits) > 1)
    doubt = ""
    for name in "train", "test":
        rows, nameless = getattr(split.rows, name), getattr(split.rows_without_device, name)
        if nameless > MOST_ROWS_WITHOUT_DEVICE * rows:
            doubt = f"But {nameless / rows:.0%} of {name} rows name no device, and could be any."
    return GateValue(
        value=shared,
        finding=f"{plural(shared, 'device has', 'devices have')} known-class rows in more than "
        "one split.",
        culprits=culprits,
        blame=f"The largest: {listing(culprits, 4)}." if culprits else "",
        advice="Keep each device in one split with `splitproof audit --split device`."
        if shared
        else "Fill in the missing devices, or leave their rows in quarantine.",
        doubt=doubt,
        all_rows=split.all_rows.devices,
        by_construction=split.kind == "device",
    )


def zero_day_purity(measured: Measurements) -> GateValue:
    split, rows = measured.split, measured.split.zero_day.rows
    if not split.zero_day.holdouts:
        return GateValue(applies=False, finding="No class is held out, so the run is closed-set.")
    if not rows.total:
        return GateValue(finding="No holdout row was measured.")
    leaked = rows.train + rows.validation
    culprits = tuple(
        c.name for c in split.classes if c.is_holdout and c.rows.train + c.rows.validation
    )
    return GateValue(
        value=100 * (1 - leaked / rows.total),
        finding=f"{leaked:,} of {plural(rows.total, 'holdout row')} are in train or validation.",
        culprits=culprits,
        blame=f"A model can learn {listing(culprits)}, so that is no zero-day test.",
        advice=GOVERN,
        by_construction=split.is_repaired,
    )


def signature_jaccard(measured: Measurements) -> GateValue:
    split = measured.split
    if (value := split.known.jaccard) is None:
        return if_a_split_is_empty(split) or GateValue()
    culprits, blame = twin_culprits(split)
    finding = f"The two most alike splits share {value:.3%} of their distinct rows."
    if split.is_repaired:
        finding = (
            "The splits share no row; before quarantine the value was "
            f"{split.before_repair.jaccard:.4g}."
        )
    return GateValue(
        value=value,
        finding=finding,
        culprits=culprits,
        blame=blame,
        advice=GOVERN,
        all_rows=split.all_rows.jaccard,
        before_repair=split.before_repair.jaccard if split.is_repaired else None,
        by_construction=split.is_repaired,
    )


def twin_share(measured: Measurements) -> GateValue:
    split = measured.split
    if (share := split.known.twin_share) is None:
        return if_a_split_is_empty(split) or GateValue()
    culprits, blame = twin_culprits(split)
    before = 100 * measured.test_twin_share
    twins = sum(entry.test_twins for entry in split.classes if entry.is_known)
    finding = f"{plural(twins, 'known-class test row')} ({share:.2%}) have a twin in train."
    if split.is_repaired:
        finding = (
            f"No known-class test row has a twin in train; before quarantine {before:.1f}% had."
        )
    return GateValue(
        value=100 * share,
        finding=finding,
        culprits=culprits,
        blame=blame,
        advice=f"A model can recall those rows instead of detecting them. {GOVERN}",
        all_rows=100 * (split.all_rows.twin_share or 0),
        before_repair=before if split.is_repaired else None,
        by_construction=split.is_repaired,
    )


def twin_culprits(split: SplitFacts) -> tuple[tuple[str, ...], str]:
    worst = sorted(
        (c for c in split.classes if c.is_known and c.test_twins), key=lambda c: -c.test_twins
    )
    shown = [
        f"{c.name} ({c.test_twins / c.assigned_test_rows:.0%} of its test rows)" for c in worst
    ]
    return tuple(c.name for c in worst), f"Most twins are in {listing(shown, 3)}." if worst else ""


def ais(measured: Measurements) -> GateValue:
    split = measured.split
    if split.known.ais is None:
        return if_a_split_is_empty(split) or GateValue()
    families, members, rows = _known_classes(split)
    mix = {name: shares(counts @ members) for name, counts in rows.items()}
    gaps = sorted(
        (-abs(mix[name][n] - mix["train"][n]), n, name)
        for name in split.evaluated
        for n in range(len(families))
    )[:3]
    shown = [
        f"{families[n]} is {mix['train'][n]:.0%} of train but {mix[name][n]:.0%} of {name}"
        for _, n, name in gaps
    ]
    return GateValue(
        value=split.known.ais,
        finding=f"The family mix differs from train's by {1 - split.known.ais:.0%} on average.",
        culprits=tuple(dict.fromkeys(families[n] for _, n, _ in gaps)),
        blame=f"Most of all: {'; '.join(shown)}.",
        advice=_mix_advice(split, "ais"),
        all_rows=split.all_rows.ais,
        before_repair=split.before_repair.ais if split.is_repaired else None,
    )


def ascs(measured: Measurements) -> GateValue:
    split = measured.split
    if split.known.ascs is None:
        return if_a_split_is_empty(split) or GateValue()
    families, members, rows = _known_classes(split)
    culprits, shown = [], []
    for name in split.evaluated:
        divergences = family_divergences(rows["train"], rows[name], members)
        uneven = [n for n in np.argsort(-divergences, kind="stable") if divergences[n] > 0.05]
        is_absent = rows[name] @ members == 0
        culprits += [families[n] for n in uneven]
        if absent := [families[n] for n in uneven if is_absent[n]]:
            shown.append(f"{name.capitalize()} lacks {listing(absent)}.")
        if mixed := [families[n] for n in uneven if not is_absent[n]]:
            shown.append(f"In {name}, the classes of {listing(mixed)} are mixed differently.")
    return GateValue(
        value=split.known.ascs,
        finding="Within families, the class mix diverges from train's by "
        f"{1 - split.known.ascs:.2f} on average.",
        culprits=tuple(dict.fromkeys(culprits)),
        blame=" ".join(shown),
        advice=_mix_advice(split, "ascs"),
        all_rows=split.all_rows.ascs,
        before_repair=split.before_repair.ascs if split.is_repaired else None,
    )


def ratio_drift(measured: Measurements) -> GateValue:
    split = measured.split
    if split.ratios is None:
        return GateValue(
            applies=False, finding="A split that someone else made has no target ratios."
        )
    rows = np.array([getattr(split.rows, name) for name in SPLITS])
    if not rows.any():
        return GateValue(finding="Every row is in quarantine.")
    reached = "/".join(f"{100 * share:.1f}" for share in shares(rows))
    target = "/".join(f"{100 * share:g}" for share in split.ratios)
    large = [d for d in split.devices if d.rows.total > min(split.ratios) * split.rows.total]
    large = large if split.kind == "device" else []
    causes = []
    if large:
        sizes = [f"{d.name} ({d.rows.total / split.rows.total:.0%} of the rows)" for d in large]
        causes.append(f"Devices stay whole, and these are large: {listing(sizes, 4)}.")
    if (held := split.zero_day.rows.test / rows.sum()) > 0.02:
        causes.append(f"The holdouts put {held:.0%} of the rows in test.")
    if split.zero_day.mode == "device_level":
        causes.append("Every device with a holdout row went to test.")
    if (removed := split.rows.quarantine / split.rows.total) > 0.01:
        causes.append(f"Quarantine removed {removed:.0%} of the rows.")
    return GateValue(
        value=100 * float(ratio_error(rows, split.ratios)),
        finding=f"The rows fall {reached}, against a target of {target}.",
        culprits=tuple(device.name for device in large),
        blame=" ".join(causes),
        advice=f"Report the ratios reached, and {_waive('ratio_drift')}",
    )


def quarantine_rate(measured: Measurements) -> GateValue:
    split = measured.split
    reasons = split.quarantine_reasons
    worst = sorted(
        (c for c in split.classes if c.rows.quarantine), key=lambda c: -c.rows.quarantine
    )
    blame = "; ".join(f"{rows:,} {REASON_WORDS[name]}" for name, rows in reasons.items())
    shown = [f"{c.name} ({c.rows.quarantine / c.rows.total:.0%} of its rows)" for c in worst]
    advice = []
    if unknown := [c.name for c in split.classes if not c.is_known and not c.is_holdout]:
        advice.append(f"Add the labels {listing(unknown)} to a profile, or read them with --label.")
    if "unknown_device" in reasons:
        advice.append("Fill in the missing devices, if you can.")
    if "test_twin" in reasons or "validation_twin" in reasons:
        advice.append("The twins are repeats in the data itself, and removing them is the repair.")
    return GateValue(
        value=100 * split.rows.quarantine / split.rows.total,
        finding=f"{split.rows.quarantine:,} of {plural(split.rows.total, 'row')} are in "
        "quarantine.",
        culprits=tuple(c.name for c in worst),
        blame=f"They are {blame}. Most are of {listing(shown, 3)}.",
        advice=" ".join([*advice, f"Report the count, and {_waive('quarantine_rate')}"]),
    )


def class_support(measured: Measurements) -> GateValue:
    known = [entry for entry in measured.split.classes if entry.is_known]
    thin = [entry for entry in known if entry.rows.test < LEAST_TEST_ROWS]
    shown = [
        f"{c.name} ({c.rows.test}"
        + (f", from {plural(c.devices, 'device')})" if c.devices else ")")
        for c in thin
    ]
    return GateValue(
        value=len(thin),
        finding=f"{len(thin)} of {plural(len(known), 'known class', 'known classes')} have under "
        f"{LEAST_TEST_ROWS} test rows.",
        culprits=tuple(entry.name for entry in thin),
        blame=f"Test rows: {listing(shown, 8)}.",
        advice="Claim no score for those classes on this split. Hold them out with --holdout, or "
        f"{_waive('class_support')} {EVALUATE}",
    )


def _waive(gate: str) -> str:
    return f"waive this gate with --waive {gate}=REASON."


def _known_classes(split: SplitFacts) -> tuple[list[str], np.ndarray, dict[str, np.ndarray]]:
    known = [entry for entry in split.classes if entry.is_known]
    families, family = np.unique([entry.family for entry in known], return_inverse=True)
    rows = {name: np.array([getattr(c.rows, name) for c in known]) for name in SPLITS}
    return families.tolist(), membership(family), rows


def _mix_advice(split: SplitFacts, gate: str) -> str:
    if split.kind != "device":
        return "Stratify the split by class; `splitproof audit` does so, also across devices."
    steps = []
    if scarce := [c.name for c in split.classes if c.is_known and c.devices < 3]:
        steps.append(
            f"A class from under three devices cannot be in all three splits: hold out "
            f"{listing(scarce)} with --holdout, or capture more devices."
        )
    if split.zero_day.mode == "device_level":
        steps.append(
            "The holdouts fixed some devices in test, so another holdout may balance better."
        )
    if not steps:
        steps.append("The devices send different traffic, so only more devices can even it out.")
    return " ".join([*steps, f"Else set --threshold {gate}=X openly.", EVALUATE])
