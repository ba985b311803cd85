"""Gates on what the splits share: devices, holdout rows and twins."""

from splitproof.core.common.text import listing, plural
from splitproof.core.gates.gate import GateValue
from splitproof.core.gates.measurements import Measurements
from splitproof.core.splits.facts import SplitFacts
from splitproof.core.splits.routing import MOST_ROWS_WITHOUT_DEVICE

NAME_THE_DEVICE = "If a column tells which device sent each row, name it with --device."
GOVERN = "Let `splitproof audit` build a governed split of the same data."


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
