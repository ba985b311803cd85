"""The counts and overlaps that describe a split."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from splitproof.core.common.record import Record
from splitproof.core.datasets.index import NO_DEVICE, Cells
from splitproof.core.measures.balance import ais, ascs, defined, membership
from splitproof.core.measures.counts import crosstab
from splitproof.core.measures.information import Association
from splitproof.core.splits.assignment import Routing
from splitproof.core.splits.settings import (
    QUARANTINE_REASONS,
    SPLIT_CODES,
    SPLITS,
    TEST,
    TRAIN,
    VALIDATION,
    ClassRoles,
    before_quarantine,
    split_rows,
)
from splitproof.core.splits.twins import SplitCounts

LISTED_DEVICES = 300


class RowCounts(Record):
    train: int
    validation: int
    test: int
    quarantine: int

    @property
    def total(self) -> int:
        return self.train + self.validation + self.test + self.quarantine


class ClassFacts(Record):
    name: str
    family: str
    is_known: bool
    is_holdout: bool
    devices: int
    rows: RowCounts
    assigned_test_rows: int
    """Test rows before twin quarantine. The next two count among these."""
    test_twins: int
    """With a twin in train."""
    conflicting_twins: int
    """With a twin in train that has another label."""


class DeviceFacts(Record):
    name: str
    vendor: str | None
    rows: RowCounts
    holdout_rows: int
    splits: tuple[str, ...]
    """Where its known-class rows were assigned."""


class ZeroDay(Routing):
    holdouts: tuple[str, ...]
    rows: RowCounts
    coverage: float | None
    """The share of holdout classes with a row in test."""
    family_diversity: int
    seen_device_share: float | None
    """Of the holdout rows that name a device, the share whose device also occurs in train."""
    unseen_device_share: float | None
    """Of the devices in test, the share that do not occur in train."""


class Overlap(Record):
    """The row-level measures, for one choice of rows."""

    devices: int | None
    """Devices in more than one split; None where no row names a device."""
    jaccard: float | None
    twin_share: float | None
    """The fraction of test rows with a twin in train."""
    ais: float | None
    ascs: float | None


class VendorContext(Record):
    """Context that no gate judges. docs/gates.md gives the formulas."""

    device_exclusivity: float | None
    vendor_overlap: float | None
    vendor_conditioned_entropy: float | None


class SplitFacts(Record):
    kind: str
    """A kind of split, or `given` for one that someone else made."""
    is_repaired: bool
    evaluated: tuple[str, ...]
    """The evaluation splits: validation and test, or only test if none was given."""
    ratios: tuple[float, float, float] | None
    cost: float | None
    rows: RowCounts
    quarantine_reasons: dict[str, int]
    device_counts: dict[str, int]
    """Devices with known-class rows in each split, and all devices as `input`."""
    rows_without_device: RowCounts
    classes: tuple[ClassFacts, ...]
    devices: tuple[DeviceFacts, ...]
    """The largest, at most 300."""
    zero_day: ZeroDay
    known: Overlap
    """Emitted known-class rows: what the gates judge."""
    all_rows: Overlap
    before_repair: Overlap
    context: VendorContext


def describe(
    cells: Cells,
    split_counts: SplitCounts,
    roles: ClassRoles,
    routing: Routing,
    *,
    kind: str,
    ratios: tuple[float, float, float] | None,
    cost: float | None = None,
) -> SplitFacts:
    by_cell = _by_cell(cells, split_counts, split_counts.split_code)
    total = by_cell.sum(axis=0)
    is_repaired = kind not in ("random", "given")
    evaluated = (TEST,) if kind == "given" and not total[VALIDATION] else (VALIDATION, TEST)
    is_known = roles.is_known[cells.label]
    is_usable = is_known | roles.is_holdout[cells.label]
    assigned = before_quarantine(split_counts.split_code)

    known = overlap(cells, split_counts, split_counts.split_code, is_known, evaluated)
    all_rows = before_repair = known
    if roles.is_holdout.any():
        all_rows = overlap(cells, split_counts, split_counts.split_code, is_usable, evaluated)
    if is_repaired:
        before_repair = overlap(cells, split_counts, assigned, is_known, evaluated)

    rows = split_rows(by_cell)
    by_device = _sum_by_device(cells, rows)
    known_by_device = _sum_by_device(
        cells, _by_cell(cells, split_counts, assigned)[:, :3] * is_known[:, None]
    )
    holdouts_by_device = _sum_by_device(cells, rows * roles.is_holdout[cells.label, None])
    largest = np.argsort(-by_device[:-1].sum(axis=1), kind="stable")[:LISTED_DEVICES].tolist()
    in_split = np.count_nonzero(known_by_device[:-1], axis=0).tolist()
    return SplitFacts(
        kind=kind,
        is_repaired=is_repaired,
        evaluated=tuple(SPLITS[split] for split in evaluated),
        ratios=ratios,
        cost=cost,
        rows=_counts(rows.sum(axis=0)),
        quarantine_reasons={n: int(total[p]) for p, n in QUARANTINE_REASONS.items() if total[p]},
        device_counts={"input": len(cells.devices), **dict(zip(SPLITS, in_split, strict=True))},
        rows_without_device=_counts(by_device[NO_DEVICE]),
        classes=_classes(cells, split_counts, assigned, roles, rows),
        devices=tuple(
            DeviceFacts(
                name=cells.devices[device],
                vendor=cells.vendors.get(cells.devices[device]),
                rows=_counts(by_device[device]),
                holdout_rows=int(holdouts_by_device[device].sum()),
                splits=tuple(SPLITS[split] for split in np.flatnonzero(known_by_device[device])),
            )
            for device in largest
        ),
        zero_day=_zero_day(cells, roles, routing, rows, by_device, holdouts_by_device),
        known=known,
        all_rows=all_rows,
        before_repair=before_repair,
        context=_context(cells, rows, by_device[:-1, :3]),
    )


def overlap(
    cells: Cells,
    split_counts: SplitCounts,
    split_code: np.ndarray,
    is_counted_cell: np.ndarray,
    evaluated: Sequence[int],
) -> Overlap:
    rows = _by_cell(cells, split_counts, split_code)[:, :3] * is_counted_cell[:, None]
    by_device, by_class = (
        _sum_by_device(cells, rows)[:-1],
        _sum_by(cells.label, len(cells.classes), rows).T,
    )
    is_counted = is_counted_cell[split_counts.cell]
    inside = {split: (split_code == split) & is_counted for split in (TRAIN, *evaluated)}
    pairs = [
        split_counts.jaccard(first, second) for first, second in combinations(inside.values(), 2)
    ]
    measured = [value for value in pairs if value is not None]
    has_sides = by_class[TRAIN].any() and by_class[TEST].any()
    has_twin = inside[TEST] & split_counts.groups_in(split_code == TRAIN)[split_counts.group]
    members = membership(cells.family)
    evaluations = [by_class[split] for split in evaluated]
    is_filled = by_class[TRAIN].any() and all(counts.any() for counts in evaluations)
    return Overlap(
        devices=int(((by_device > 0).sum(axis=1) > 1).sum()) if len(cells.devices) else None,
        jaccard=max(measured) if has_sides else None,
        twin_share=split_counts.rows[has_twin].sum() / by_class[TEST].sum() if has_sides else None,
        ais=defined(ais(by_class[TRAIN], evaluations, members)) if is_filled else None,
        ascs=defined(ascs(by_class[TRAIN], evaluations, members)) if is_filled else None,
    )


def _by_cell(cells: Cells, split_counts: SplitCounts, split_code: np.ndarray) -> np.ndarray:
    return crosstab(
        split_counts.cell, split_code, (len(cells.rows), SPLIT_CODES), split_counts.rows
    )


def _sum_by(keys: np.ndarray, size: int, rows: np.ndarray) -> np.ndarray:
    return np.stack([np.bincount(keys, column, size) for column in rows.T]).T.astype(np.int64)


def _sum_by_device(cells: Cells, rows: np.ndarray) -> np.ndarray:
    """The last line is for rows without a device."""
    size = len(cells.devices) + 1
    return _sum_by(cells.device % size, size, rows)


def _counts(rows: np.ndarray) -> RowCounts:
    train, validation, test, quarantine = rows.tolist()
    return RowCounts(train=train, validation=validation, test=test, quarantine=quarantine)


def _classes(
    cells: Cells,
    split_counts: SplitCounts,
    assigned: np.ndarray,
    roles: ClassRoles,
    rows: np.ndarray,
) -> tuple[ClassFacts, ...]:
    size = len(cells.classes)
    label = cells.label.astype(np.int32)[split_counts.cell]
    in_train, in_test = assigned == TRAIN, assigned == TEST
    lowest = np.full(len(split_counts.signatures) + 1, size, np.int32)
    highest = np.full(len(lowest), -1, np.int32)
    np.minimum.at(lowest, split_counts.group[in_train], label[in_train])
    np.maximum.at(highest, split_counts.group[in_train], label[in_train])
    group, label, tested = split_counts.group[in_test], label[in_test], split_counts.rows[in_test]
    has_twin = split_counts.groups_in(in_train)[group]
    disagrees = has_twin & ((lowest[group] != label) | (highest[group] != label))
    twins = _sum_by(label, size, np.stack([tested, tested * has_twin, tested * disagrees]).T)
    by_class = _sum_by(cells.label, size, rows)
    devices = np.bincount(cells.label[cells.device != NO_DEVICE], minlength=size)
    return tuple(
        ClassFacts(
            name=entry.name,
            family=entry.family,
            is_known=bool(roles.is_known[n]),
            is_holdout=bool(roles.is_holdout[n]),
            devices=int(devices[n]),
            rows=_counts(by_class[n]),
            assigned_test_rows=int(twins[n, 0]),
            test_twins=int(twins[n, 1]),
            conflicting_twins=int(twins[n, 2]),
        )
        for n, entry in enumerate(cells.classes)
    )


def _zero_day(
    cells: Cells,
    roles: ClassRoles,
    routing: Routing,
    rows: np.ndarray,
    by_device: np.ndarray,
    holdouts_by_device: np.ndarray,
) -> ZeroDay:
    holdouts = np.flatnonzero(roles.is_holdout)
    in_test = rows[:, TEST] > 0
    tested = np.intersect1d(holdouts, cells.label[in_test])
    is_trained, is_tested = by_device[:-1, TRAIN] > 0, by_device[:-1, TEST] > 0
    named = holdouts_by_device[:-1].sum(axis=1)
    return ZeroDay(
        **routing.model_dump(),
        holdouts=tuple(cells.classes[label].name for label in holdouts),
        rows=_counts(holdouts_by_device.sum(axis=0)),
        coverage=len(tested) / len(holdouts) if len(holdouts) else None,
        family_diversity=len(np.unique(cells.family[tested])),
        seen_device_share=named[is_trained].sum() / named.sum() if named.any() else None,
        unseen_device_share=float(np.mean(~is_trained[is_tested])) if is_tested.any() else None,
    )


def _context(cells: Cells, rows: np.ndarray, by_device: np.ndarray) -> VendorContext:
    splits = (by_device > 0).sum(axis=1)
    by_vendor = _sum_by(cells.vendor, 1, by_device)[1:] > 0
    vendor = np.append(cells.vendor, 0)[cells.device]
    emitted = rows[:, :3].sum(axis=1) * (vendor > 0)
    labels = Association.of(cells.label, vendor, emitted)
    return VendorContext(
        device_exclusivity=float(np.mean(splits[splits > 0] == 1)) if splits.any() else None,
        vendor_overlap=float(np.mean(by_vendor[by_vendor[:, TEST], TRAIN]))
        if by_vendor[:, TEST].any()
        else None,
        vendor_conditioned_entropy=labels.first.entropy - labels.information
        if emitted.any()
        else None,
    )
