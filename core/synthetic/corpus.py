"""What the synthetic corpora have in common."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

BATCH_ROWS = 50_000
MAX_FILE_ROWS = 250_000


@dataclass(frozen=True)
class Capture:
    """One file to write."""

    path: str
    """Relative to the corpus, as published but without the extension."""
    rows: int
    kind: int
    """Which of the corpus's classes, or of its devices and classes, the file holds."""
    part: int = 0
    """Its number among the files of that kind."""


@dataclass(frozen=True)
class Corpus:
    name: str
    title: str
    default_rows: int
    bytes_per_row: int
    planted: tuple[str, ...]
    captures: Callable[[int], list[Capture]]
    """The files of a corpus with this many rows."""
    draw: Callable[[Sequence[Capture], np.random.Generator], pl.DataFrame]
    """The rows of these files, one file after another."""
    parquet_only: tuple[str, ...] = ()


def apportion(total: int, weights: Sequence[float] | np.ndarray, floor: int = 0) -> np.ndarray:
    """Whole numbers in proportion to the weights, each at least `floor`, that sum to `total`.

    >>> apportion(10, [98, 1, 1], floor=2).tolist()
    [6, 2, 2]
    """
    weights = np.asarray(weights, float)
    extra = np.maximum(weights / weights.sum() * total - floor, 0)
    edges = np.rint(np.cumsum(extra) / extra.sum() * (total - floor * len(weights)))
    return floor + np.diff(edges, prepend=0).astype(int)


def batches(captures: Sequence[Capture]) -> list[list[Capture]]:
    """Small files are drawn together, since a draw has a fixed cost per column."""
    groups: list[list[Capture]] = []
    for capture in captures:
        if not groups or sum(member.rows for member in groups[-1]) >= BATCH_ROWS:
            groups.append([])
        groups[-1].append(capture)
    return groups


def per_row(captures: Sequence[Capture], values: Sequence[float]) -> np.ndarray:
    return np.repeat(values, [capture.rows for capture in captures])


def traits(name: str, *shape: int) -> np.ndarray:
    """Fixed numbers in 0..1. They describe the invented lab, which no seed changes."""
    return np.random.default_rng(zlib.crc32(name.encode())).random(shape)


def scatter(rng: np.random.Generator, centre: np.ndarray, spread: float) -> np.ndarray:
    """Positive values around `centre`, with this deviation on a log scale."""
    return centre * np.exp(spread * rng.standard_normal(len(centre), dtype=np.float32))


def texts(options: Sequence[str], codes: np.ndarray) -> pl.Series:
    return pl.Series(options, dtype=pl.String).gather(codes.astype(np.uint32))


def twin_sources(
    captures: Sequence[Capture], rng: np.random.Generator, share: float, copies: int
) -> np.ndarray:
    """For each row, the row whose values it takes: itself, or another in its file."""
    source = np.arange(sum(capture.rows for capture in captures))
    start = 0
    for capture in captures:
        groups = int(capture.rows * share / copies + rng.random())
        if groups * copies <= capture.rows:
            members = start + rng.choice(capture.rows, (groups, copies), replace=False)
            source[members] = members[:, :1]
        start += capture.rows
    return source


def even_files(rows: int, least: int) -> list[int]:
    """Sizes of at least `least` files, and of more where that keeps each one small."""
    return apportion(rows, np.ones(max(least, -(-rows // MAX_FILE_ROWS)))).tolist()
