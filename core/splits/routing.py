"""The device split, with zero-day holdouts routed by device where that is feasible."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from splitproof.core.census.index import NO_DEVICE, Cells
from splitproof.core.common.errors import InputError
from splitproof.core.common.record import Record
from splitproof.core.common.text import listing
from splitproof.core.splits.grouped import GroupedRows, GroupSplitProblem, least_rows
from splitproof.core.splits.holdouts import ClassRoles
from splitproof.core.splits.places import TEST, UNKNOWN_DEVICE, UNKNOWN_LABEL
from splitproof.core.splits.settings import SplitSettings

ZeroDayMode = Literal["device_level", "row_level_fallback", "none"]
MOST_ROWS_WITHOUT_DEVICE = 0.05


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
        "add devices, name another column with --device, or use --split stratified, time or file."
    )
