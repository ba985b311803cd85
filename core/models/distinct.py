"""Traffic repeats itself, so models see each distinct row once, with its count as a weight."""

import numpy as np
import polars as pl

from splitproof.core.models.learner import Lesson


def distinct_rows(x: np.ndarray, y: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct row first occurs, and for every row its place in that list."""
    columns = x if y is None else np.column_stack([x, y.astype(x.dtype)])
    packed = np.ascontiguousarray(columns)
    rows = packed.view(f"S{packed.itemsize * packed.shape[1]}").ravel()
    return distinct_values(pl.Series(rows, dtype=pl.Binary))


def distinct_values(values: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    frame = pl.DataFrame({"row": values}).with_row_index()
    origin = frame.select(pl.col("index").first().over("row")).to_series().to_numpy()
    is_first = origin == np.arange(len(origin))
    return np.flatnonzero(is_first), (is_first.cumsum() - 1)[origin]


def weighted_rows(lesson: Lesson) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first, place = distinct_rows(lesson.x, lesson.y)
    return lesson.x[first], lesson.y[first], np.bincount(place, lesson.weights())
