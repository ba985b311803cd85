"""Turns the `(X, y)` pairs of a split into frames that are read like any others."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.text import listing, plural
from splitproof.core.datasets.names import find_column, snake
from splitproof.core.datasets.profile import NONE, ReadOptions
from splitproof.core.reading.base import column_names
from splitproof.core.reading.dataframe import as_polars

type Pair = tuple[Any, Any]
"""What a model reads, one row per example, and the labels of those rows."""


def is_pair(data: object) -> bool:
    """A list of paths is data too, but no pair."""
    return isinstance(data, tuple | list) and not all(isinstance(x, str | PathLike) for x in data)


def frames_of_pairs(
    pairs: Mapping[str, Any], groups: Sequence[Any] | None, options: ReadOptions
) -> tuple[dict[str, pl.DataFrame], ReadOptions]:
    """A frame for each split, and how to read them. `groups` is in the order of `pairs`."""
    _require_pairs(pairs, groups, options)
    inputs = _with_same_columns({split: _inputs(x, split) for split, (x, _) in pairs.items()})
    names = inputs["train"].columns
    added = {"label": [y for _, y in pairs.values()]}
    if groups is not None:
        added["device"] = list(groups)
    # A column of X stays one that the model saw, so only a copy of it takes another role.
    for role, name in ("device", options.device), ("time", options.time):
        if name not in (None, NONE):
            found = find_column(name, names, f"in X to use as the {role}")
            added[role] = [x[found] for x in inputs.values()]
    own = {role: _unused_name(role, names) for role in added}
    frames = {
        split: x.with_columns(
            _column(values[n], role, split, x.height).alias(own[role])
            for role, values in added.items()
        )
        for n, (split, x) in enumerate(inputs.items())
    }
    read = {"device": NONE, "time": NONE, **own, "profile": options.profile or NONE}
    return frames, options.model_copy(update=read | {"all_features": True})


def _require_pairs(
    pairs: Mapping[str, Any], groups: Sequence[Any] | None, options: ReadOptions
) -> None:
    for split, pair in pairs.items():
        if not is_pair(pair) or len(pair) != 2:
            raise InputError(
                f"The {split} data is no (X, y) pair: give a pair for every split, or else files "
                "or frames that hold their own label and device columns."
            )
    if options.label:
        raise InputError("With (X, y) pairs the labels are y: leave out label=.")
    if groups is not None and options.device:
        raise InputError("Give the devices as groups= or as device=, not as both.")
    if groups is not None and not (isinstance(groups, tuple | list) and len(groups) == len(pairs)):
        raise InputError(
            f"groups needs {len(pairs)} entries, with the device of each row: "
            f"groups=({', '.join(f'{split}_devices' for split in pairs)})."
        )


def _inputs(x: Any, split: str) -> pl.DataFrame:
    import pandas as pd

    if isinstance(x, pl.DataFrame | pl.LazyFrame):
        frame = as_polars(x)
        frame = frame.rename(dict(zip(frame.columns, column_names(frame.columns), strict=True)))
    elif isinstance(x, pd.DataFrame):
        frame = as_polars(x.reset_index(drop=True))
    else:
        # As objects, numbers that share a row with text are not turned into text.
        cells = np.asarray(x, dtype=object if isinstance(x, list | tuple) else None)
        if cells.ndim != 2:
            raise InputError(
                f"The {split} X must be a frame, a dense 2-D array, or a list of rows that are "
                "equally long."
            )
        frame = as_polars(pd.DataFrame(cells).infer_objects())
    if frame.is_empty():
        raise InputError(f"The {split} X has no {'rows' if frame.width else 'columns'}.")
    return frame


def _with_same_columns(inputs: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Named columns are matched by name, and those of arrays by position."""
    width = inputs["train"].width
    named = [split for split, x in inputs.items() if x.columns != list(map(str, range(x.width)))]
    names = inputs[named[0]].columns if named else [f"x{n}" for n in range(width)]
    for split, x in inputs.items():
        if x.width != width:
            raise InputError(
                f"The {split} X has {plural(x.width, 'column')}, but the train X has {width:,}."
            )
    for split in named:
        if lacking := [name for name in names if name not in inputs[split].columns]:
            raise InputError(
                f"The {split} X lacks columns that the {named[0]} X has: {listing(lacking)}."
            )
    return {
        split: x.select(names)
        if split in named
        else x.rename(dict(zip(x.columns, names, strict=True)))
        for split, x in inputs.items()
    }


def _unused_name(role: str, names: Iterable[str]) -> str:
    taken = set(map(snake, names))
    return next(n for n in chain([role], (f"{role}_{n}" for n in count(2))) if n not in taken)


def _column(values: Any, role: str, split: str, rows: int) -> pl.Series:
    """As text, in which True, 1 and 1.0 are one value whichever split holds them."""
    import pandas as pd

    what = f"The {split} {'y' if role == 'label' else 'groups entry'}"
    cells = np.asarray(values, dtype=object)
    if isinstance(values, pl.Series):
        # By way of numpy, large whole numbers beside a null would be rounded to floats.
        cells = np.asarray(values.to_list(), dtype=object)
    if cells.shape[1:] == (1,):
        cells = cells[:, 0]
    if cells.ndim != 1 or (len(cells) and isinstance(cells[0], list | tuple | np.ndarray)):
        raise InputError(f"{what} must hold one {role} for each row.")
    if len(cells) != rows:
        raise InputError(
            f"{what} has {plural(len(cells), 'value')}, but its X has {plural(rows, 'row')}."
        )
    codes, distinct = pd.factorize(cells)
    return pl.Series([*map(_spelled, distinct), None], dtype=pl.String).gather(codes)


def _spelled(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole or isinstance(value, bool | np.bool_) else value)
