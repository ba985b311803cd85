"""Splits that do not follow devices. Each gives a split for every row that it is handed."""

import numpy as np

from splitproof.core.census.index import RowIndex
from splitproof.core.census.signatures import scramble
from splitproof.core.census.twins import ALONE
from splitproof.core.common.errors import InputError
from splitproof.core.measures.counts import tally
from splitproof.core.measures.draws import stable_rng
from splitproof.core.splits.grouped import GroupedRows, GroupSplitProblem
from splitproof.core.splits.places import TRAIN, UNKNOWN_TIME

Ratios = tuple[float, float, float]
# A set of twins with over this share of its class is placed where rows are short, not at random.
LARGE_SHARE = 0.005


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
