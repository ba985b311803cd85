"""What only the rows can say about roles: which column is the label, and which give it away."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from splitproof.core.datasets import hints
from splitproof.core.datasets.limits import MAX_CLASSES
from splitproof.core.datasets.names import snake
from splitproof.core.datasets.roles import Verdict
from splitproof.core.datasets.taxonomy import Taxonomy, class_name

YES_OR_NO = {
    **dict.fromkeys(["1", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n"], False),
}
ROWS_TO_JUDGE = 20
ROWS_TRIED_FIRST = 500
EPOCH_SECONDS = (9.4e8, 2.2e9)
"""About the years 2000 to 2040."""
LONGEST_CAPTURE = 0.15
"""As a share of the time since 1970: about eight years."""


def scan(parts: Sequence[Path]) -> pl.LazyFrame:
    return pl.scan_parquet(list(parts), glob=False, hive_partitioning=False)


def read_columns(part: Path, names: Sequence[str]) -> pl.DataFrame:
    """With null for every missing cell."""
    if not names:
        return pl.DataFrame()
    return scan([part]).select(names).fill_nan(None).collect()


def spelled(name: str) -> pl.Expr:
    text = pl.col(name).cast(pl.String)
    return pl.when(text != "NaN").then(text)


def choose_label(parts: Sequence[Path], free: Sequence[str], given: Sequence[str]) -> list[str]:
    """The label first, then the columns with vague names that agree with it.

    A column that divides the best-named label further wins: `type` over a 0/1 `label`.
    """
    order = (*hints.LABEL_NAMES, *hints.VAGUE_LABEL_NAMES)
    clear = list(given) or [name for name in free if hints.is_label_name(name)]
    vague = [] if given else [name for name in free if snake(name) in hints.VAGUE_LABEL_NAMES]
    names = sorted(clear, key=lambda n: (order.index(snake(n)) if snake(n) in order else 99, n))
    names += sorted(vague, key=lambda name: (order.index(snake(name)), name))
    if not names:
        return []
    counted = scan(parts).select(*(pl.col(name).n_unique() for name in names), pl.len().alias(""))
    *sizes, rows = counted.collect().row(0)
    # A column with a value for nearly every row would determine any label.
    most = min(MAX_CLASSES, max(2, rows // 3))
    few = [name for name, size in zip(names, sizes, strict=True) if 1 < size <= most]
    if set(few).isdisjoint(clear):
        few = [name for name in names if name in clear][:1] + few
    if len(names := few) < 2:
        return names
    combinations = scan(parts).select(map(spelled, names)).unique().collect()
    values = {name: [cell and class_name(cell) for cell in combinations[name]] for name in names}

    def determines(fine: str, coarse: str) -> bool:
        pairs = set(zip(values[fine], values[coarse], strict=True))
        return len(pairs) == len(set(values[fine]))

    finer = [name for name in names[1:] if determines(name, names[0])]
    whole = [name for name in finer if None not in values[name]]
    label = max([names[0], *whole], key=lambda name: len(set(values[name])))
    coarser = [name for name in names if determines(label, name)]
    return list(dict.fromkeys([label, *finer, *coarser]))


def benign_by_flag(
    parts: Sequence[Path], label: str, columns: Sequence[str], taxonomy: Taxonomy
) -> tuple[str, set[str]] | None:
    """A yes-or-no column such as `is_benign`, and the classes that it calls benign."""
    beside = sorted(name for name in columns if name != label and hints.yes_means_benign(name))
    for flag in [label, *beside] if label in columns else []:
        if (is_positive := hints.yes_means_benign(flag)) is None:
            continue
        pairs = scan(parts).select(label=spelled(label), flag=spelled(flag)).drop_nulls().unique()
        found = pairs.head(MAX_CLASSES).collect().rows()
        # Under `anomaly`, -1 is scikit-learn's yes. Under `normal` it can only be a no.
        answers = YES_OR_NO | ({"-1": False} if is_positive else {})
        said = {(taxonomy.resolve(name), answers.get(class_name(cell))) for name, cell in found}
        if said and len(said) == len(dict(said)) and None not in dict(said).values():
            return flag, {name for name, answer in said if answer == is_positive}
    return None


@dataclass(frozen=True)
class Glimpse:
    """One part's share of the evidence about columns that no name explains."""

    ranges: dict[str, tuple[Any, Any, bool]]
    """Least, greatest, and whether every cell is a different whole number."""
    by_class: dict[str, dict[str, object]]
    """For the columns that have one value per class: that value."""


def glimpse(part: Path, names: Sequence[str], classes: pl.Series) -> Glimpse:
    # The first rows clear most columns, which spares reading the rest of them.
    if not names:
        return Glimpse({}, {})
    start = scan([part]).select(names).head(ROWS_TRIED_FIRST).collect()
    values = read_columns(part, _suspects(start, classes))
    ranges = {
        cells.name: (cells.min(), cells.max(), _is_counter(cells))
        for cells in values
        if cells.dtype == pl.Float64
    }
    return Glimpse(ranges, _one_value_per_class(values, classes))


def _suspects(start: pl.DataFrame, classes: pl.Series) -> list[str]:
    numeric = [cells.name for cells in start if cells.dtype == pl.Float64]
    steady = _one_value_per_class(start, classes.head(start.height))
    if not numeric:
        return list(steady)
    ordered = np.sort(start.select(numeric).to_numpy(), axis=0)
    is_late = ~(ordered[0] < EPOCH_SECONDS[0])
    is_counter = ((ordered[1:] > ordered[:-1]).all(0)) & (ordered == ordered.round()).all(0)
    return list(dict.fromkeys([*steady, *compress(numeric, is_late | is_counter)]))


def _is_counter(cells: pl.Series) -> bool:
    return not cells.has_nulls() and cells.n_unique() == len(cells) and (cells % 1 == 0).all()


def _one_value_per_class(values: pl.DataFrame, classes: pl.Series) -> dict[str, dict[str, object]]:
    if not values.width:
        return {}
    firsts = classes.arg_unique()
    leaders = classes.replace_strict(classes[firsts], firsts, return_dtype=pl.UInt32)
    expected = values[leaders]
    return {
        cells.name: dict(zip(classes[firsts], cells[firsts].cast(pl.String), strict=True))
        for cells in values
        if cells.equals(expected[cells.name])
    }


def observe(glimpses: Sequence[Glimpse], names: Sequence[str], rows: int) -> dict[str, Verdict]:
    verdicts: dict[str, Verdict] = {}
    for name in names if rows >= ROWS_TO_JUDGE else ():
        ranges = [one.ranges[name] for one in glimpses if name in one.ranges]
        if _copies_label([one.by_class.get(name) for one in glimpses], rows):
            verdicts[name] = "label", "It has one value per class, so it copies the label."
        elif len(ranges) == len(glimpses) and (
            filled := [one for one in ranges if one[0] is not None]
        ):
            least, greatest = min(one[0] for one in filled), max(one[1] for one in filled)
            is_counter = all(one[2] for one in ranges)
            fills_range = greatest - least + 1 == rows
            if _is_epoch(least, greatest):
                verdicts[name] = "time", "Its values look like times since 1970."
            elif is_counter and fills_range:
                verdicts[name] = "identifier", "It numbers the rows."
    return verdicts


def _copies_label(found: list[dict[str, object] | None], rows: int) -> bool:
    if None in found:
        return False
    pairs = {pair for one in found for pair in (one or {}).items()}
    is_function = len(pairs) == len({name for name, _ in pairs})
    # A column that only some classes fill says nothing by its value.
    varies = len({value for _, value in pairs} - {None}) > 1
    return is_function and varies and rows >= 3 * len(pairs)


def _is_epoch(least: float, greatest: float) -> bool:
    earliest, latest = EPOCH_SECONDS
    is_recent = any(earliest * u <= least < greatest <= latest * u for u in (1, 1e3, 1e6, 1e9))
    return is_recent and greatest - least < LONGEST_CAPTURE * greatest
