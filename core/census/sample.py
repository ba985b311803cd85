"""A uniform sample of rows, which lets a plan measure features without the files."""

from dataclasses import dataclass

import numpy as np

from splitproof.core.census.columns import Encoded
from splitproof.core.datasets.card import DatasetCard

SAMPLE_ROWS = 250_000
SAMPLE_CELLS = 36_000_000


@dataclass(frozen=True)
class Sample:
    rows: np.ndarray
    """Ascending positions in the dataset."""
    group: np.ndarray
    """Each row's twin group in the whole dataset."""
    time: np.ndarray
    file: np.ndarray
    values: np.ndarray
    """One line per name in `sampled_names`."""


def sampled_names(card: DatasetCard) -> list[str]:
    """The candidates, and the numeric identifiers that a naive pipeline would train on too."""
    return [
        column.name
        for column in card.columns
        if column.role == "feature" or (column.role == "identifier" and column.kind == "number")
    ]


def choose_rows(rows: int, columns: int) -> np.ndarray:
    size = min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, columns))
    if rows <= size:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


class SampleReader:
    """Reads a column of the sample, or of every `stride`-th row of it."""

    def __init__(self, sample: Sample, card: DatasetCard, stride: int = 1) -> None:
        self._values = dict(zip(sampled_names(card), sample.values[:, ::stride], strict=True))

    def __call__(self, name: str) -> Encoded:
        return Encoded(np.ascontiguousarray(self._values[name]))
