"""Gives every row its split, for each kind of split."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from splitproof.core.common.errors import InputError
from splitproof.core.common.record import Record
from splitproof.core.common.text import listing
from splitproof.core.datasets.index import NO_DEVICE, Cells, RowIndex
from splitproof.core.datasets.twins import ALONE, scramble
from splitproof.core.measures.counts import tally
from splitproof.core.measures.sampling import stable_rng
from splitproof.core.splits.search import GroupedRows, GroupSplitProblem, least_rows
from splitproof.core.splits.settings import (
    TEST,
    TRAIN,
    UNKNOWN_DEVICE,
    UNKNOWN_LABEL,
    UNKNOWN_TIME,
    ClassRoles,
    SplitKind,
    SplitSettings,
)
from splitproof.core.splits.twins import SplitCounts

ZeroDayMode = Literal["device_level", "row_level_fallback", "none"]
MOST_ROWS_WITHOUT_DEVICE = 0.05
Ratios = tuple[float, float, float]
# A set of twins with over this share of its class is placed where rows are short, not at random.
LARGE_SHARE = 0.005
TagReader = Callable[[Literal["time", "source_file"]], np.ndarray]


class Routing(Record):
    mode: ZeroDayMode
    reason: str
    blocked_by: tuple[str, ...] = ()
    """Known classes that device-level routing would leave with too few training rows."""


NO_HOLDOUT = Routing(mode="none", reason="No class is held out, so the run is closed-set.")


@dataclass(frozen=True)
class DeviceSplit:
    split_code: np.ndarray
    """Per cell, before twin quarantine."""
    routing: Routing
    cost: float


def split_devices(
    cells: Cells, roles: ClassRoles, settings: SplitSettings, *, plain_greedy: bool = False
) -> DeviceSplit:
    routing = route(cells, roles, settings.min_train_share)
    problem = device_problem(cells, roles, settings, routing)
    split_of_device, cost = problem.solve(plain_greedy=plain_greedy)
    split_code = split_of_device[cells.device]
    if settings.unknown_devices == "quarantine":
        split_code[cells.device == NO_DEVICE] = UNKNOWN_DEVICE
    split_code[~roles.is_known[cells.label]] = UNKNOWN_LABEL
    split_code[roles.is_holdout[cells.label]] = TEST
    return DeviceSplit(split_code, routing, cost)


def device_problem(
    cells: Cells, roles: ClassRoles, settings: SplitSettings, routing: Routing
) -> GroupSplitProblem:
    """Rows without a device form the last group, which can only go to test."""
    is_known, is_holdout = roles.is_known[cells.label], roles.is_holdout[cells.label]
    has_device = cells.device != NO_DEVICE
    _require_three_devices(cells, np.unique(cells.device[is_known & has_device]))
    is_forced = np.append(np.zeros(len(cells.devices), bool), True)
    if routing.mode == "device_level":
        is_forced[cells.device[is_holdout]] = True
    counted = is_known & (has_device | (settings.unknown_devices == "test"))
    data = GroupedRows(
        group=cells.device[counted] % len(is_forced),
        label=cells.label[counted],
        rows=cells.rows[counted],
        vendor=np.append(cells.vendor, 0),
        is_forced_to_test=is_forced,
        class_rows=np.bincount(cells.label, cells.rows * is_known, len(cells.classes)),
        family=cells.family,
        holdout_rows=int(cells.rows[is_holdout].sum()),
    )
    share = settings.min_train_share if routing.mode == "device_level" else 0
    return GroupSplitProblem.of(data, settings.ratios, settings.seed, share)


def route(cells: Cells, roles: ClassRoles, min_train_share: float) -> Routing:
    """Whether every device with a holdout row can go to test."""
    is_known, is_holdout = roles.is_known[cells.label], roles.is_holdout[cells.label]
    if not is_holdout.any():
        return NO_HOLDOUT
    has_device = cells.device != NO_DEVICE
    nameless = cells.rows[is_holdout & ~has_device].sum() / cells.rows[is_holdout].sum()
    if nameless > MOST_ROWS_WITHOUT_DEVICE:
        return _fallback(f"{nameless:.0%} of the holdout rows name no device")

    is_free = is_known & has_device & ~np.isin(cells.device, cells.device[is_holdout])
    class_rows = np.bincount(cells.label, cells.rows * is_known, len(cells.classes))
    free_rows = np.bincount(cells.label, cells.rows * is_free, len(cells.classes))
    spare = free_rows - least_rows(class_rows, min_train_share)
    is_short = roles.is_known & (spare < 0)
    least = f"{min_train_share:.0%} of their rows" if min_train_share else "one row"
    if is_short.any():
        names = tuple(cells.classes[label].name for label in np.flatnonzero(is_short))
        return _fallback(
            f"Sending every device with a holdout row to test would leave these classes with "
            f"under {least} in train: {listing(names)}",
            names,
        )
    is_needed = is_free & (cells.rows > spare[cells.label])
    if np.isin(cells.device[is_free], cells.device[is_needed]).all():
        names = tuple(cells.classes[label].name for label in np.unique(cells.label[is_needed]))
        return _fallback(
            "Sending every device with a holdout row to test would leave no device for "
            f"validation, since the rest keep {least} in train for {listing(names)}",
            names,
        )
    return Routing(
        mode="device_level",
        reason="Every device with a holdout row is in test, so the holdouts come from devices "
        "that training never saw.",
    )


def by_rows(roles: ClassRoles, kind: str) -> Routing:
    """Routing for a split that does not keep devices whole."""
    if not roles.is_holdout.any():
        return NO_HOLDOUT
    return _fallback(f"A {kind} split does not keep devices whole")


def _fallback(cause: str, blocked_by: tuple[str, ...] = ()) -> Routing:
    reason = f"{cause}. Only the holdout rows go to test: they are new attacks, not new devices."
    return Routing(mode="row_level_fallback", reason=reason, blocked_by=blocked_by)


def _require_three_devices(cells: Cells, devices: np.ndarray) -> None:
    if len(devices) >= 3:
        return
    found = f"only {len(devices)} ({listing(cells.devices[devices])})" if len(devices) else "none"
    raise InputError(
        f"A device split needs three devices with known-class rows, and this data has {found}: "
        "add devices, name another column with --device, or use --split stratified, time or file. "
        "To score a model, `splitproof evaluate` needs no three devices."
    )


def random_split(label: np.ndarray, ratios: Ratios, seed: int) -> np.ndarray:
    """The plain stratified row split."""
    rng = stable_rng(seed)
    split_code = np.empty(len(label), np.int8)
    dealt = []
    for rows in np.bincount(label):
        ends = np.round(np.cumsum(ratios) * rows).astype(np.int64)
        dealt.append(
            rng.permutation(np.repeat(np.arange(3, dtype=np.int8), np.diff(ends, prepend=0)))
        )
    split_code[np.argsort(label, kind="stable")] = np.concatenate(dealt)
    return split_code


def stratified_split(index: RowIndex, label: np.ndarray, ratios: Ratios, seed: int) -> np.ndarray:
    """A stratified split that keeps twins together, whatever the order of the rows."""
    twins = int(index.twin.max(initial=ALONE)) + 1
    is_alone = index.twin == ALONE
    unit = np.where(is_alone, twins + np.cumsum(is_alone, dtype=np.int32) - 1, index.twin)
    key = np.zeros(twins + int(is_alone.sum()), np.uint64)
    key[unit] = index.key
    by_class = np.split(unit[np.argsort(label, kind="stable")], np.cumsum(np.bincount(label))[:-1])

    split = np.full(len(key), -1, np.int8)
    # Twins with several labels follow the rarest, which has the fewest rows to spare.
    for members in sorted(by_class, key=len):
        placed = split[members]
        room = np.array(ratios) * len(placed) - np.bincount(placed[placed >= 0], minlength=3)
        units, rows = tally(members[placed < 0])
        shuffled = np.argsort(scramble(key[units], seed))
        units, rows = units[shuffled], rows[shuffled]
        is_large = rows > max(1, LARGE_SHARE * len(placed))
        for position in np.flatnonzero(is_large)[np.argsort(-rows[is_large], kind="stable")]:
            split[units[position]] = room.argmax()
            room[room.argmax()] -= rows[position]
        rows, room = rows[~is_large], np.maximum(room, 1e-9)
        ends = np.cumsum(room)[:2] / room.sum() * rows.sum()
        split[units[~is_large]] = ends.searchsorted(np.cumsum(rows) - rows / 2)
    return split[unit]


def time_split(time: np.ndarray, ratios: Ratios) -> np.ndarray:
    """Earliest rows train and latest test. Rows of one instant stay together."""
    has_time = np.isfinite(time)
    if not has_time.any():
        raise InputError("A time split needs times, and this data has none: name them with --time.")
    ends = np.quantile(time[has_time], np.cumsum(ratios)[:2], method="inverted_cdf")
    split_code = (time > ends[0]).astype(np.int8) + (time > ends[1])
    split_code[~has_time] = UNKNOWN_TIME
    return split_code


def file_split(
    file: np.ndarray,
    label: np.ndarray,
    family: np.ndarray,
    holdout_rows: int,
    ratios: Ratios,
    seed: int,
) -> np.ndarray:
    """Whole files, assigned as devices are."""
    file = file.astype(np.int64)
    pairs, rows = tally(file * len(family) + label)
    group, group_label = np.divmod(pairs, len(family))
    if (found := len(np.unique(group))) < 3:
        raise InputError(
            f"A file split needs three files with known-class rows, and this data has {found}: "
            "use --split device, stratified or time."
        )
    nowhere = np.zeros(int(group.max()) + 1, np.int64)
    class_rows = np.bincount(group_label, rows, len(family))
    data = GroupedRows(
        group, group_label, rows, nowhere, nowhere > 0, class_rows, family, holdout_rows
    )
    return GroupSplitProblem.of(data, ratios, seed).solve()[0][file]


def shuffled_devices(devices: int, ratios: Ratios, seed: int) -> np.ndarray:
    """The simple device-disjoint split: devices dealt out by number, whatever their rows."""
    split_code = np.full(devices, TRAIN, np.int8)
    validation, test = (max(1, round(ratio * devices)) for ratio in ratios[1:])
    split_code[:validation], split_code[validation : validation + test] = 1, 2
    return stable_rng(seed).permutation(split_code)


NOT_ROUTED = Routing(
    mode="none", reason="The holdouts were not routed: their rows lie where the split put them."
)


@dataclass(frozen=True)
class Assignment:
    split_code: np.ndarray
    """Per row, after any twin quarantine."""
    routing: Routing
    cost: float | None = None


def kind_of(cells: Cells, settings: SplitSettings) -> SplitKind:
    return settings.split or ("device" if len(cells.devices) else "stratified")


def require_known_rows(cells: Cells, roles: ClassRoles) -> None:
    if not roles.is_known.any():
        raise InputError(
            "The profile knows none of this data's labels "
            f"({listing(c.name for c in cells.classes)})"
            ": name the label column with --label, or choose another --profile."
        )


def unrouted(roles: ClassRoles) -> Routing:
    return NOT_ROUTED if roles.is_holdout.any() else NO_HOLDOUT


def assign_rows(
    cells: Cells, index: RowIndex, read_tag: TagReader, roles: ClassRoles, settings: SplitSettings
) -> Assignment:
    require_known_rows(cells, roles)
    kind = kind_of(cells, settings)
    if kind == "device":
        split = split_devices(cells, roles, settings)
        return Assignment(
            repair(split.split_code[index.cell], cells, index, roles), split.routing, split.cost
        )

    label = cells.label.astype(np.min_scalar_type(len(cells.classes)))[index.cell]
    split_code = np.full(len(index), UNKNOWN_LABEL, np.int8)
    is_known, is_holdout = roles.is_known[label], roles.is_holdout[label]
    if kind == "random":
        is_assigned = is_known | is_holdout
        split_code[is_assigned] = random_split(label[is_assigned], settings.ratios, settings.seed)
        return Assignment(split_code, unrouted(roles))

    split_code[is_holdout] = TEST
    holdout_rows, label = int(is_holdout.sum()), label[is_known]
    ratios = _leave_room(settings.ratios, holdout_rows, len(label))
    if kind == "stratified":
        split_code[is_known] = stratified_split(index.take(is_known), label, ratios, settings.seed)
    elif kind == "time":
        split_code[is_known] = time_split(read_tag("time")[is_known], ratios)
    else:
        file = read_tag("source_file")[is_known]
        split_code[is_known] = file_split(
            file, label, cells.family, holdout_rows, settings.ratios, settings.seed
        )
    return Assignment(repair(split_code, cells, index, roles), by_rows(roles, kind))


def repair(split_code: np.ndarray, cells: Cells, index: RowIndex, roles: ClassRoles) -> np.ndarray:
    """Twin quarantine, row by row."""
    is_known = roles.is_known[cells.label][index.cell]
    return SplitCounts.of_rows(index, split_code).quarantine(index.twin, split_code, is_known)


def _leave_room(
    ratios: tuple[float, float, float], holdout_rows: int, known_rows: int
) -> tuple[float, float, float]:
    """Ratios for the known rows, given that the holdouts fill part of test.

    However large the holdouts, the known classes keep half of their share of test.
    """
    train, validation, test = ratios
    known_test = max(test / 2, test - holdout_rows * (1 - test) / known_rows)
    scale = (1 - known_test) / (1 - test)
    return train * scale, validation * scale, known_test
