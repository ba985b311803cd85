"""From settings to a split for every row, for each kind of split."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from splitproof.core.census.index import Cells, RowIndex
from splitproof.core.common.errors import InputError
from splitproof.core.common.text import listing
from splitproof.core.splits.by_rows import file_split, random_split, stratified_split, time_split
from splitproof.core.splits.holdouts import ClassRoles
from splitproof.core.splits.placement import SplitCounts
from splitproof.core.splits.places import TEST, UNKNOWN_LABEL
from splitproof.core.splits.routing import NO_HOLDOUT, Routing, by_rows, split_devices
from splitproof.core.splits.settings import SplitKind, SplitSettings

TagReader = Callable[[Literal["time", "source_file"]], np.ndarray]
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
