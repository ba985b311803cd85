"""Cross-validation folds at each level of independence. They read tags, never feature values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.text import listing
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.columns import positions_in
from splitproof.core.measures.counts import run_starts, tally
from splitproof.core.measures.sampling import stable_rng

Level = Literal["strictest", "random", "blocks", "future", "files", "devices", "group"]
LEVELS: tuple[Level, ...] = get_args(Level)

MAX_FOLDS = 50
TRAIN_PERCENT = 10
GAP_PERCENT = 1
MIN_BLOCKS = 5
# Units are placed one by one if they are among the largest, or hold this share of a class.
HEAVY_UNITS, HEAVY_SHARE = 256, 0.02
# Folds whose shares of a class differ by less than this are equally good, and the seed chooses.
TOLERANCE = 0.03
SWEEPS, RESTARTS = 4, 16

_WHOLE = {"files": "source_file", "devices": "device", "group": "group"}
_SIDES = ("src|source|orig|^s(?=addr|port)", "dst|dest|resp|^d(?=addr|s?port)")
_ADDRESS, _PORT = r"(ip|addr|address|_h)$", r"(port|_p)$"
_FLOOD = "One session holds over half of the class, and is not kept whole, for"
# A fold's bit, by its number. The last entry serves -1.
_BIT = np.array([*(1 << k for k in range(MAX_FOLDS)), 0], np.uint64)


@dataclass(frozen=True)
class Folds:
    level: Level
    count: int
    """Folds really made: fewer than asked where units are fewer. Each has test rows."""
    fold: np.ndarray
    """Per row, the fold that tests it, or -1."""
    excluded: np.ndarray
    """Per row, bit k is set if fold k neither tests it nor trains on it."""
    unit: np.ndarray
    """Per row, the device, file, group, block or row that was assigned whole; -1 if untested."""
    rule: dict[str, Level]
    """Per class, how it was cut. At `strictest`, the weakest cut of any of its rows."""
    notes: tuple[str, ...]

    def train(self, k: int) -> np.ndarray:
        return (self.fold != k) & (self.excluded & _BIT[k] == 0)

    def test(self, k: int) -> np.ndarray:
        return self.fold == k


def make_folds(level: Level, tags: pl.DataFrame, count: int = 5, seed: int = 0) -> Folds:
    """`tags` is in source order: `class`, `device`, `source_file`, `time`, `session`, `group`.

    >>> tags = pl.DataFrame({"class": [*"aaaabbbb"], "device": [*"wwxxyyyy"]})
    >>> make_folds("strictest", tags, count=2).rule
    {'a': 'devices', 'b': 'blocks'}
    """
    if not 2 <= count <= MAX_FOLDS:
        raise InputError(f"The number of folds must be from 2 to {MAX_FOLDS}, not {count:,}.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    if reason := why_not(level, tags):
        raise InputError(reason)
    if count > tags.height:
        raise InputError(f"{count} folds need {count} rows or more, and there are {tags.height}.")
    classes, rng = _Classes(tags), stable_rng(seed)
    match level:
        case "random":
            return _random(classes, count, rng)
        case "future":
            return _future(classes, tags, count)
        case "strictest" | "blocks":
            return _by_class(level, classes, tags, count, rng)
        case _:
            return _whole(level, classes, _column(tags, _WHOLE[level]), count, rng)


def why_not(level: Level, tags: pl.DataFrame) -> str | None:
    """One sentence if the data does not allow the level."""
    if level not in LEVELS:
        return f"There is no level {level!r}: {choices(level, LEVELS)}"
    if tags.height < 2:
        return f"Folds need two rows or more, and there are {tags.height}."
    if level == "group":
        group = _column(tags, "group")
        if group.max() < 0:
            return "The level group needs a column that names each row's group: use --group."
        if group[group >= 0].min() == group.max():
            return "The level group needs two groups or more, and all rows are in one."
    elif level in ("future", "files", "devices"):
        name, plural = _WHOLE.get(level, "time"), "times" if level == "future" else level
        if name not in tags.columns or tags[name].null_count() == tags.height:
            advice = "" if level == "files" else f": name them with --{name}"
            return f"The level {level} needs {plural}, and this data has none{advice}."
        varies = pl.col(name).min() != pl.col(name).max()
        if not tags.group_by("class").agg(varies)[name].any():
            return f"The level {level} needs a class with two {plural} or more, and there is none."
    return None


def session_columns(card: DatasetCard) -> list[str]:
    """The source's address and port, then the destination's. Empty unless all four exist."""
    names = card.names("identifier", "device")
    keys = [
        next((n for n in names if re.search(side, n.lower()) and re.search(end, n.lower())), "")
        for side in _SIDES
        for end in (_ADDRESS, _PORT)
    ]
    return keys if all(keys) else []


def sessions(card: DatasetCard, values: pl.DataFrame) -> np.ndarray:
    """A code for each row's two addresses and ports, the same in both directions; -1 for none.

    `values` holds the `session_columns`, and a row for each code that is wanted.
    """
    session = np.full(values.height, -1)
    if not (keys := session_columns(card)) or not values.height:
        return session
    hosts, ports = (
        _codes(pl.concat([_spelled(values[key]) for key in pair])).reshape(2, -1)
        for pair in (keys[::2], keys[1::2])
    )
    # Rows without ports, such as ARP, form no session.
    has_port = (values[keys[1]].cast(pl.Float64, strict=False) > 0).fill_null(False).to_numpy()
    known = has_port & (np.minimum(hosts, ports).min(axis=0) >= 0)
    ends = _dense((hosts * (ports.max() + 1) + ports)[:, known].ravel()).reshape(2, -1)
    session[known] = _dense(ends.min(axis=0) * ends.size + ends.max(axis=0))
    return session


def _spelled(column: pl.Series) -> pl.Series:
    """Numbers in one spelling, since one side's ports may be text and the other's numeric."""
    number = column.cast(pl.Float64, strict=False).cast(pl.String)
    return number.zip_with(number.is_not_null(), column.cast(pl.String))


def _codes(cells: pl.Series) -> np.ndarray:
    """Each cell's rank among the distinct values; -1 for null and for negative integers."""
    if cells.dtype.is_integer():
        return _dense(cells.cast(pl.Int64).fill_null(-1).to_numpy())
    cells = cells.cast(pl.String)
    found = positions_in(cells.drop_nulls().unique().sort(), cells)
    return found.cast(pl.Int64).fill_null(-1).to_numpy()


def _column(tags: pl.DataFrame, name: str) -> np.ndarray:
    return _codes(tags[name]) if name in tags.columns else np.full(tags.height, -1)


def _dense(keys: np.ndarray) -> np.ndarray:
    """Renumbers from 0, in order and without holes. Negative keys become -1."""
    known, codes = keys >= 0, np.full(len(keys), -1)
    if keys.max(initial=0) < 4 * len(keys):
        codes[known] = (np.cumsum(np.bincount(keys[known]) > 0) - 1)[keys[known]]
    else:
        codes[known] = np.unique(keys[known], return_inverse=True)[1]
    return codes


def _percent[Rows: (int, np.ndarray)](percent: int, rows: Rows) -> Rows:
    return -(-rows * percent // 100)


class _Classes:
    """Each row's class, and counts by class."""

    def __init__(self, tags: pl.DataFrame) -> None:
        self.names: list[str] = tags["class"].unique().sort().to_list()
        self.label = _codes(tags["class"])
        self.rows = np.bincount(self.label)
        # The rows that each class needs in every fold's training. A single row can spare none.
        self.needed = np.where(self.rows > 1, _percent(TRAIN_PERCENT, self.rows), 0)

    def count(self, chosen: np.ndarray) -> np.ndarray:
        return np.bincount(self.label[chosen], minlength=len(self.rows))

    def by_fold(self, fold: np.ndarray, count: int) -> np.ndarray:
        keys = (self.label * count + fold)[fold >= 0]
        return np.bincount(keys, minlength=len(self.rows) * count).reshape(-1, count)

    def training(self, fold: np.ndarray, excluded: np.ndarray, count: int) -> np.ndarray:
        """Training rows, by class and fold."""
        some = np.flatnonzero(excluded)
        bits = excluded[some] & ~_BIT[fold[some]]
        lost = np.column_stack([self.count(some[bits & _BIT[k] > 0]) for k in range(count)])
        return self.rows[:, None] - self.by_fold(fold, count) - lost

    def pairs(self, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The unit, class and rows of each pair that occurs, in order of unit."""
        keys, rows = tally((unit * len(self.rows) + self.label)[unit >= 0])
        units, label = np.divmod(keys, len(self.rows))
        return units, label, rows

    def largest(self, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Per class, the rows in its largest unit; per row, whether it is in that unit."""
        units, label, rows = self.pairs(unit)
        most, which = np.zeros_like(self.rows), np.full_like(self.rows, -1)
        np.maximum.at(most, label, rows)
        np.maximum.at(which, label, np.where(rows == most[label], units, -1))
        return most, (unit >= 0) & (unit == which[self.label])

    def in_order(self, chosen: np.ndarray, time: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each class's chosen rows by time, then in source order. Rows without a time are last."""
        rows = np.flatnonzero(chosen)
        rows = rows[np.argsort(self.label[rows], kind="stable")]
        for label, members in enumerate(np.split(rows, np.cumsum(self.count(chosen))[:-1])):
            if len(members):
                yield label, members[np.argsort(time[members], kind="stable")]

    def note(self, chosen: np.ndarray, sentence: str) -> list[str]:
        named = [self.names[label] for label in np.flatnonzero(chosen)]
        return [f"{sentence}: {listing(named)}."] if named else []


def _random(classes: _Classes, count: int, rng: np.random.RandomState) -> Folds:
    rows = len(classes.label)
    order, fold = rng.permutation(rows), np.empty(rows, np.int64)
    fold[order[np.argsort(classes.label[order], kind="stable")]] = np.arange(rows) % count
    rule: dict[str, Level] = dict.fromkeys(classes.names, "random")
    return Folds("random", count, fold, np.zeros(rows, np.uint64), np.arange(rows), rule, ())


def _whole(
    level: Level, classes: _Classes, unit: np.ndarray, asked: int, rng: np.random.RandomState
) -> Folds:
    """Devices, files or groups, each in one fold whatever that does to a class."""
    fold, count = _fill(_assign(classes, unit, asked, rng), unit, asked)
    excluded = np.where(unit < 0, _BIT[:count].sum(), _BIT[-1])
    noun, notes = level.removesuffix("s"), _fewer(count, asked)
    if unknown := int((unit < 0).sum()):
        notes.append(f"Rows with no known {noun} are neither tested nor trained on: {unknown:,}.")
    notes += classes.note(
        classes.training(fold, excluded, count).min(axis=1) < classes.needed,
        f"With each {noun} whole, a fold trains on under {TRAIN_PERCENT}% of the rows of",
    )
    rule = dict.fromkeys(classes.names, level)
    return Folds(level, count, fold, excluded, unit, rule, tuple(notes))


def _by_class(
    level: Level, classes: _Classes, tags: pl.DataFrame, asked: int, rng: np.random.RandomState
) -> Folds:
    """Keeps devices whole where a class can bear it, then files. The rest is cut into blocks."""
    label, time = classes.label, _times(tags)
    session, has_flood = _sessions_to_keep(classes, tags)
    known = tags if level == "strictest" else tags.select("class")
    device, file = _column(known, "device"), _column(known, "source_file")
    most, is_largest = classes.largest(device)
    is_dominated = (classes.rows - most < classes.needed) | (device.max() < 1)
    # Loose rows do not follow their device.
    loose = (device < 0) | (is_largest & is_dominated[label])
    may_use_files = np.ones(len(classes.rows), bool)
    while True:
        loose_rows = classes.count(loose)
        elsewhere = (
            classes.count(loose & (file >= 0)) - classes.largest(np.where(loose, file, -1))[0]
        )
        by_file = may_use_files & (classes.rows - loose_rows < classes.needed)
        by_file &= elsewhere >= classes.needed
        in_file = loose & by_file[label] & (file >= 0)
        in_block = loose & ~in_file
        unit = _dense(np.where(in_file, device.max() + 1 + file, np.where(loose, -1, device)))
        fold = _assign(classes, unit, asked, rng)
        runs, is_mixed = _deal_blocks(classes, in_block, time, session, unit, fold, asked, rng)
        fold, count = _fill(fold, unit, asked)
        # A class's lesser devices must not bring a tested file into its training.
        class_file = _dense(np.where(by_file[label], file * len(by_file) + label, -1))
        excluded = _sharing(class_file, in_file, fold)
        training = classes.training(fold, excluded, count)
        is_starved = training.min(axis=1) < classes.needed
        is_crowded = (is_starved & ~by_file)[label] & (fold == training.argmin(axis=1)[label])
        freed = classes.largest(np.where(is_crowded & ~loose, device, -1))[1]
        if not freed.any() and not (is_starved & by_file).any():
            break
        loose |= freed
        may_use_files &= ~is_starved | ~by_file

    by_block = classes.count(in_block) > 0
    gap = np.zeros_like(excluded)
    for rows in runs:
        width = _percent(GAP_PERCENT, len(rows))
        for edge in run_starts(fold[rows])[1:]:
            before, after = rows[max(0, edge - width) : edge], rows[edge : edge + width]
            last, first = fold.take(rows[edge - 1 : edge + 1])
            gap[before] |= _BIT[first]
            gap[after] |= _BIT[last]
    excluded, notes = _keep_apart(
        classes, fold, count, excluded, gap, _sharing(session, by_block[label], fold)
    )
    earliest, latest = np.full(len(by_block), np.inf), np.full(len(by_block), -np.inf)
    is_timed = in_block & ~np.isnan(time)
    np.minimum.at(earliest, label[is_timed], time[is_timed])
    np.maximum.at(latest, label[is_timed], time[is_timed])
    notes += classes.note(
        by_block & ((earliest >= latest) | (classes.count(in_block & ~is_timed) > 0)),
        "Blocks follow file order, which may be shuffled, and claim no separation in time, for",
    )
    notes += classes.note(is_mixed, "Sessions recur, so blocks overlap one another, for")
    notes += classes.note(has_flood & by_block, _FLOOD)
    if device.max() >= 0:
        notes += classes.note(
            classes.count(device < 0) > 0,
            "Some rows name no device, so unseen devices are not claimed for",
        )
    cuts: list[Level] = ["devices", "files", "blocks"]
    rule = dict(zip(classes.names, (cuts[n] for n in np.where(by_block, 2, by_file)), strict=True))
    return Folds(level, count, fold, excluded, unit, rule, (*_fewer(count, asked), *notes))


def _future(classes: _Classes, tags: pl.DataFrame, count: int) -> Folds:
    """Tests about the last of `count` parts of each class. Rows of one instant stay together."""
    time, (session, has_flood) = _times(tags), _sessions_to_keep(classes, tags)
    unit, gap, units = np.full(len(time), -1), np.zeros(len(time), np.uint64), 0
    for label, rows in classes.in_order(~np.isnan(time), time):
        if len(edges := run_starts(time[rows])[1:]):
            misses = np.abs(edges - len(rows) * (1 - 1 / count))
            edge = edges[np.argmin(misses + len(rows) * (edges < classes.needed[label]))]
            gap[rows[max(0, edge - _percent(GAP_PERCENT, len(rows))) : edge]] = 1
            block = _blocks(session[rows[edge:]], MIN_BLOCKS)[0]
            unit[rows[edge:]] = units + block
            units += block.max() + 1
    fold, untimed = np.where(unit < 0, -1, 0), np.isnan(time)
    excluded, notes = _keep_apart(
        classes, fold, 1, untimed.astype(np.uint64), gap, _sharing(session, fold == 0, fold)
    )
    notes.insert(0, "Each class is cut at its own time, so another's training rows may be later.")
    if untimed.any():
        notes.append(f"Rows with no time are neither tested nor trained on: {untimed.sum():,}.")
    is_tested = classes.count(fold == 0) > 0
    notes += classes.note(~is_tested, "Without two different times, nothing is tested of")
    notes += classes.note(has_flood & is_tested, _FLOOD)
    rule: dict[str, Level] = dict.fromkeys(classes.names, "future")
    return Folds("future", 1, fold, excluded, unit, rule, tuple(notes))


def _fewer(count: int, asked: int) -> list[str]:
    sentence = f"Only {count} parts of the data can be kept apart, so there are {count} folds."
    return [sentence] if count < asked else []


def _times(tags: pl.DataFrame) -> np.ndarray:
    if "time" not in tags.columns:
        return np.full(tags.height, np.nan)
    return tags["time"].cast(pl.Float64).to_numpy()


def _sessions_to_keep(classes: _Classes, tags: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Sessions, less any with over half of a class, and which classes had one."""
    session = _column(tags, "session")
    most, is_largest = classes.largest(session)
    has_flood = (2 * most > classes.rows) & (most > 1)
    return np.where(is_largest & has_flood[classes.label], -1, session), has_flood


def _blocks(session: np.ndarray, wanted: int) -> tuple[np.ndarray, np.ndarray]:
    """Cuts ordered rows into even blocks. A session goes, whole, where its first row lies.

    Gives each row's block, and the place of the row that it follows there.
    """
    place, has_session = np.arange(len(session)), np.flatnonzero(session >= 0)
    _, first, inverse = np.unique(session[has_session], return_index=True, return_inverse=True)
    place[has_session] = has_session[first][inverse]
    starts, rows = tally(place)
    steps = np.arange(1, blocks := min(wanted, len(starts)))
    cuts = np.searchsorted(np.cumsum(rows) - rows / 2, steps * len(session) / blocks)
    # Long sessions must leave no block empty.
    cuts = np.maximum.accumulate(np.clip(cuts - steps, 0, len(starts) - blocks)) + steps
    return np.searchsorted(starts[cuts], place, "right"), place


def _deal_blocks(
    classes: _Classes,
    chosen: np.ndarray,
    time: np.ndarray,
    session: np.ndarray,
    unit: np.ndarray,
    fold: np.ndarray,
    count: int,
    rng: np.random.RandomState,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Fills in `unit` and `fold` for the chosen rows.

    Gives each class's rows in the order of its blocks, and the classes whose blocks overlap.
    """
    load, units = classes.by_fold(fold, count), unit.max() + 1
    runs, is_mixed = [], np.zeros(len(load), bool)
    for label, rows in classes.in_order(chosen, time):
        block, place = _blocks(session[rows], count * -(-MIN_BLOCKS // count))
        sizes = np.bincount(block)
        home = np.empty_like(sizes)
        for one in np.argsort(-sizes * rng.uniform(1, 2, len(sizes)), kind="stable"):
            home[one] = np.lexsort((rng.random(count), load[label]))[0]
            load[label, home[one]] += sizes[one]
        unit[rows], fold[rows] = units + block, home[block]
        units += len(sizes)
        runs.append(rows[np.argsort(place, kind="stable")])
        is_mixed[label] = np.mean(block < np.maximum.accumulate(block)) > 0.1
    return runs, is_mixed


def _sharing(key: np.ndarray, chosen: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Per row, the bits of the other folds that test a chosen row with the same key."""
    bits, chosen = np.zeros(key.max() + 2, np.uint64), chosen & (key >= 0)
    np.bitwise_or.at(bits, key[chosen], _BIT.take(fold[chosen]))
    return bits[key] & ~_BIT[fold]


def _keep_apart(
    classes: _Classes,
    fold: np.ndarray,
    count: int,
    excluded: np.ndarray,
    gap: np.ndarray,
    shared: np.ndarray,
) -> tuple[np.ndarray, list[str]]:
    """Also excludes tested sessions and the gap, in each fold where a class can spare the rows."""
    notes, before = [], classes.training(fold, excluded, count)
    for bits, loss in (shared, "a tested session's other rows stay"), (gap, "the gap stays"):
        bits = bits & ~_BIT[fold] & ~excluded
        is_short = classes.training(fold, excluded | bits, count) < classes.needed[:, None]
        waived = bits & (is_short * _BIT[:count]).sum(axis=1)[classes.label]
        excluded = excluded | (bits ^ waived)
        notes += classes.note(
            classes.count(waived > 0) > 0, f"For want of rows, {loss} in training for"
        )
    lost = before - classes.training(fold, excluded, count)
    notes += classes.note(
        (4 * lost > before).any(axis=1),
        "Tested sessions and the gap cost a fold over a quarter of its training rows of",
    )
    return excluded, notes


def _assign(
    classes: _Classes, unit: np.ndarray, count: int, rng: np.random.RandomState
) -> np.ndarray:
    """Each row's fold, with units whole and classes spread evenly; -1 where it has no unit."""
    units, label, rows = classes.pairs(unit)
    if not len(units):
        return np.full(len(unit), -1)
    starts, share = run_starts(units), rows / classes.rows[label]
    ends = np.append(starts[1:], len(units))
    total = classes.count(unit >= 0)
    # What one fold may test of a class. A unit over the limit can at least be left alone.
    limit = classes.rows - classes.needed
    np.maximum.at(limit, label, rows)

    weight = np.maximum.reduceat(share, starts)
    heavy = np.argsort(-weight * rng.uniform(1, 1.5, len(weight)), kind="stable")
    heavy = heavy[(np.arange(len(heavy)) < HEAVY_UNITS) | (weight[heavy] >= HEAVY_SHARE)]
    members = [(label[starts[u] : ends[u]], rows[starts[u] : ends[u]]) for u in heavy]
    home = np.full(len(starts), -1)
    home[heavy], load = _search(members, classes.rows, limit, count, rng)

    # Each light unit fills the room left in one class: the most lopsided, else its own main one.
    light = np.flatnonzero(home[units] < 0)
    fullest = load.max(axis=1) / classes.rows
    urgency = (share + np.where(fullest > 0.5, 100 * fullest, 0)[label])[light]
    top = np.zeros(len(starts))
    np.maximum.at(top, units[light], urgency)
    main = light[urgency == top.take(units[light])]
    main = rng.permutation(main[run_starts(units[main])])
    main = main.take(np.argsort(label[main], kind="stable"))
    for pairs in np.split(main, run_starts(label[main])[1:]) if len(main) else []:
        order = rng.permutation(count)
        room = np.maximum(total[label[pairs[0]]] / count - load[label[pairs[0]], order], 0)
        middles = (np.cumsum(rows[pairs]) - rows[pairs] / 2) / rows[pairs].sum()
        home[units[pairs]] = order[np.searchsorted(np.cumsum(room)[:-1] / room.sum(), middles)]
    return np.append(home, -1)[unit]


def _search(
    members: list[tuple[np.ndarray, np.ndarray]],
    class_rows: np.ndarray,
    limit: np.ndarray,
    count: int,
    rng: np.random.RandomState,
) -> tuple[np.ndarray, np.ndarray]:
    """A fold for each unit, given as its classes and their rows, and the rows by class and fold.

    Units move to the fold that has least of their classes, until none wants to. The search starts
    afresh, in another order, while some fold holds more of a class than its limit.
    """
    tries, order = [], np.arange(len(members))
    for _ in range(max(1, min(RESTARTS, RESTARTS * HEAVY_UNITS // (4 * len(members))))):
        home, load = np.full(len(members), -1), np.zeros((len(limit), count), np.int64)
        size, whim = np.zeros(count), rng.uniform(0, TOLERANCE, (len(members), count))
        for _ in range(SWEEPS):
            before = home.copy()
            for one in order:
                label, rows = members[one]
                share = rows / class_rows[label]
                bulk = rows.sum() / class_rows.sum()
                if home[one] >= 0:
                    load[label, home[one]] -= rows
                    size[home[one]] -= bulk
                held, room = load[label], limit[label, None]
                starves = ((held <= room) & (held + rows[:, None] > room)).sum(axis=0)
                crowding = (held * (share / class_rows[label])[:, None]).sum(axis=0) + bulk * size
                cost = crowding / (share.sum() + bulk) + whim[one] + 2 * starves
                home[one] = cost.argmin()
                load[label, home[one]] += rows
                size[home[one]] += bulk
            if (home == before).all():
                break
        tries.append((int((load.max(axis=1) > limit).sum()), home, load))
        if not tries[-1][0]:
            break
        order = rng.permutation(len(members))
    return min(tries, key=lambda found: found[0])[1:]


def _fill(fold: np.ndarray, unit: np.ndarray, count: int) -> tuple[np.ndarray, int]:
    """Gives each empty fold the largest unit that shares a fold, then drops those still empty."""
    tested = unit >= 0
    rows = np.bincount(unit[tested])
    home = np.empty_like(rows)
    home[unit[tested]] = fold[tested]
    for empty in np.flatnonzero(np.bincount(home, minlength=count) == 0):
        if (has_company := np.bincount(home)[home] > 1).any():
            home[np.argmax(rows * has_company)] = empty
    home = _dense(home)
    return np.append(home, -1)[unit], int(home.max()) + 1
