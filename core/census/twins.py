"""Twins are rows with one signature. Here they are found, and counted by where they occur."""

from dataclasses import dataclass

import numpy as np

from splitproof.core.census.signatures import scramble
from splitproof.core.common.parallel import each
from splitproof.core.measures.counts import run_starts, tally

ALONE = -1
PARTITION_BITS = 4


def find_twins(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Per row, a number shared by its twins, or ALONE. Numbers follow the signatures' order."""
    partition = np.empty(len(high), np.uint8)
    np.right_shift(high, np.uint64(64 - PARTITION_BITS), out=partition, casting="unsafe")

    def search(number: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(partition == number)
        highs, lows = high[rows], low[rows]
        order = np.argsort(highs)
        repeats = np.diff(highs[order]) == 0
        if np.diff(lows[order])[repeats].any():
            order = np.lexsort((lows, highs))
            repeats = (np.diff(highs[order]) == 0) & (np.diff(lows[order]) == 0)
        follows = np.append(False, repeats)[: len(rows)]
        has_twin = follows | np.append(repeats, False)[: len(rows)]
        return rows[order[has_twin]], np.cumsum(~follows[has_twin], dtype=np.int32) - 1

    twin = np.full(len(high), ALONE, np.int32)
    found = 0
    for rows, numbers in each(search, range(1 << PARTITION_BITS)):
        twin[rows] = numbers + found
        found += int(numbers.max(initial=-1)) + 1
    return twin


@dataclass(frozen=True)
class TwinCounts:
    """Rows per (twin group, cell).

    A twin group holds the repeated signatures that occur in exactly the same cells. Any split
    that keeps cells whole treats them alike, so these counts give its twins exactly.
    """

    group: np.ndarray
    """ALONE for rows without a twin."""
    cell: np.ndarray
    rows: np.ndarray
    signatures: np.ndarray
    """Per twin group, the distinct signatures in it."""


def count_twins(twin: np.ndarray, cell: np.ndarray) -> tuple[TwinCounts, np.ndarray]:
    """The counts, and the twin group of each twin number."""
    cells = int(cell.max()) + 1
    has_twin = twin != ALONE
    pairs, rows = tally(twin[has_twin].astype(np.int64) * cells + cell[has_twin])
    pair_twin, pair_cell = np.divmod(pairs, cells)
    cell_sets = np.add.reduceat(scramble(pair_cell.astype(np.uint64), 0), run_starts(pair_twin))
    _, group_of_twin, signatures = np.unique(cell_sets, return_inverse=True, return_counts=True)
    pairs, rows = tally(group_of_twin[pair_twin] * cells + pair_cell, rows)
    lone_cells, lone_rows = tally(cell[~has_twin])
    counts = TwinCounts(
        group=np.append(pairs // cells, np.full(len(lone_cells), ALONE)),
        cell=np.append(pairs % cells, lone_cells),
        rows=np.append(rows, lone_rows),
        signatures=signatures,
    )
    return counts, group_of_twin
