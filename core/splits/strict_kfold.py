"""The `strictest` folds as a scikit-learn splitter."""

from collections.abc import Iterator
from copy import deepcopy
from numbers import Integral
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.model_selection import BaseCrossValidator

from splitproof.core.common.errors import InputError
from splitproof.core.datasets.columns import Encoded
from splitproof.core.datasets.twins import sign
from splitproof.core.reading.numbers import MISSING, NO_NUMBER, PADDING
from splitproof.core.splits.folds import make_folds

# Whole numbers with more distinct values than this are a quantity, not classes.
MAX_CLASSES = 1_000
SPARSE_CELLS_PER_BLOCK = 1 << 22


class StrictKFold(BaseCrossValidator):
    """Cross-validation on unseen devices, in which every class is both trained and tested.

    Each group, such as a device, is tested in one fold and trains the others. Where that would
    leave a class under 10% of its rows to train on, as when one device sends over 90% of it, that
    device's rows of that class are cut into consecutive blocks instead, with a gap between test
    and training. So give the rows in order of time, unshuffled. No file is written.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, from 2 to 50. Fewer are made if there are fewer groups and blocks.
    random_state : int, RandomState instance or None, default=None
        Chooses among well-balanced assignments. None is the same as 0, so every call to `split`
        gives the same folds.
    twins : {"drop", "keep"}, default="drop"
        A twin is a row with the same values in every column of `X`, to six decimals. "drop"
        leaves a row out of its test fold if that fold's training holds a twin of it, and skips a
        fold with no row left. "keep" tests every row exactly once, as `cross_val_predict` needs.

    See Also
    --------
    splitproof.core.evaluate : Scores a model on such folds, and says what each score proves.

    Notes
    -----
    A class that is cut into blocks, or that has rows with a missing group, is not shown to work on
    unseen devices. An identifier or a clock in `X` makes every row unique, and hides its twins.

    Examples
    --------
    Synthetic data, in which one of six devices sends every attack:

    >>> import numpy as np
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> devices = np.repeat([*"abcdef"], 50)
    >>> y = np.where(devices == "f", "flood", "benign")
    >>> X = np.random.default_rng(0).random((300, 2)) + 5 * (y == "flood")[:, None]
    >>> cv = StrictKFold(5, random_state=0)
    >>> cross_val_score(DecisionTreeClassifier(), X, y, groups=devices, cv=cv)
    array([1., 1., 1., 1., 1.])
    >>> [int(sum(y[test] == "flood")) for _, test in cv.split(X, y, devices)]
    [10, 10, 10, 10, 10]
    """

    __metadata_request__split = {"groups": True}

    def __init__(
        self,
        n_splits: int = 5,
        *,
        random_state: int | np.random.RandomState | None = None,
        twins: Literal["drop", "keep"] = "drop",
    ) -> None:
        if not isinstance(n_splits, Integral):
            raise InputError(f"n_splits must be a whole number, not {n_splits!r}.")
        if not isinstance(random_state, Integral | np.random.RandomState | None):
            raise InputError(
                f"random_state must be a whole number, a RandomState or None, not {random_state!r}."
            )
        if twins not in ("drop", "keep"):
            raise InputError(f"twins must be 'drop' or 'keep', not {twins!r}.")
        self.n_splits: int = n_splits
        self.random_state: int | np.random.RandomState | None = random_state
        self.twins: str = twins

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Gives the positions of each fold's training and test rows.

        Parameters
        ----------
        X : array, sparse matrix, or pandas or polars frame of shape (n_samples, n_features)
            Numbers, text and missing values. It is read only to find twins.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The classes. With None or a continuous target, all rows count as one class.
        groups : array-like of shape (n_samples,), default=None
            Each row's device. With None, every class is cut into blocks.

        Yields
        ------
        train, test : ndarray
            Row positions, ascending. Rows in the gap are in neither.
        """
        rows = X.shape[0] if hasattr(X, "shape") else len(X)
        folds = make_folds("strictest", _tags(rows, y, groups), int(self.n_splits), self._seed())
        twin = _twin_codes(X, rows) if self.twins == "drop" else np.arange(rows)
        pairs = []
        for k in range(folds.count):
            train, is_seen = np.flatnonzero(folds.train(k)), np.zeros(rows, bool)
            is_seen[twin[train]] = True
            if len(test := np.flatnonzero(folds.test(k) & ~is_seen[twin])):
                pairs.append((train, test))
        if not pairs:
            raise InputError(
                "Every row has a twin in its fold's training, so none is left to test: "
                "add features, or pass twins='keep'."
            )
        yield from pairs

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Gives the number of folds.

        Parameters
        ----------
        X, y, groups : default=None
            As for `split`.

        Returns
        -------
        int
            How many folds `split` gives for this data; `n_splits` if there is no `X`.
        """
        return self.n_splits if X is None else sum(1 for _ in self.split(X, y, groups))

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            # A copy, since `split` and `get_n_splits` must agree.
            return int(deepcopy(self.random_state).randint(2**31 - 1))
        return int(self.random_state or 0)


def _tags(rows: int, y: Any, groups: Any) -> pl.DataFrame:
    targets, devices = ([] if given is None else _columns(given) for given in (y, groups))
    for name, columns in ("y", targets), ("groups", devices):
        if columns and len(columns[0]) != rows:
            raise InputError(f"X has {rows:,} rows, and {name} has {len(columns[0]):,}.")
    label = pl.repeat("", rows, eager=True)
    if classes := [cells.cast(pl.String).fill_null("") for cells in targets if _is_class(cells)]:
        label = _joined(classes)
    return pl.DataFrame({"class": label, "device": _joined(devices) if devices else None})


def _is_class(cells: pl.Series) -> bool:
    if cells.dtype.is_float() and (cells != cells.floor()).any():
        return False
    return not cells.dtype.is_numeric() or cells.n_unique() <= MAX_CLASSES


def _joined(columns: list[pl.Series]) -> pl.Series:
    return pl.select(pl.concat_str(columns, separator="\0")).to_series()


def _columns(data: Any) -> list[pl.Series]:
    """Any table or vector as columns of numbers or of trimmed text, null where missing."""
    if isinstance(data, pl.DataFrame | pl.Series):
        return [_tidy(cells) for cells in pl.DataFrame(data)]
    if hasattr(data, "columns") and hasattr(data, "iloc"):
        arrays = [np.asarray(cells) for _, cells in data.items()]
    else:
        table = data.toarray() if sparse.issparse(data) else np.asarray(data)
        arrays = list(table.reshape(len(table), -1).T) if table.size else []
    return [
        _tidy(pl.Series(cells if cells.dtype.kind in "biuf" else list(map(_text, cells))))
        for cells in arrays
    ]


def _text(cell: object) -> str:
    return "" if cell is None else str(cell)


def _tidy(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells.fill_nan(None) if cells.dtype.is_float() else cells
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Binary, pl.Object):
        cells = pl.Series(map(_text, cells.to_list()), dtype=pl.String)
    text = cells.cast(pl.String).str.strip_chars(PADDING).str.normalize("NFC")
    return text.replace(MISSING, None)


def _twin_codes(X: Any, rows: int) -> np.ndarray:
    """The same code, below `rows`, for rows with the same signature."""
    if sparse.issparse(X):
        table, step = X.tocsr(), max(1, SPARSE_CELLS_PER_BLOCK // X.shape[1])
        blocks = (table[start : start + step] for start in range(0, rows, step))
        signatures = np.concatenate([_signatures(block, block.shape[0]) for block in blocks])
    else:
        signatures = _signatures(X, rows)
    return np.unique(signatures.view("V16").ravel(), return_inverse=True)[1]


def _signatures(X: Any, rows: int) -> np.ndarray:
    return sign({str(n): _encoded(cells) for n, cells in enumerate(_columns(X))}, rows)


def _encoded(cells: pl.Series) -> Encoded:
    """Numbers held as text, as in an array of objects, are compared as numbers."""
    if cells.dtype == pl.String:
        numbers = cells.cast(pl.Float64, strict=False)
        if cells.filter(numbers.is_null()).drop_nulls().is_in(NO_NUMBER).all():
            cells = numbers
    return Encoded.of(cells)
