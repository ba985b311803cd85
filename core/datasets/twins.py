"""Row signatures, encoded as docs/gates.md says, and the duplicate rows (twins) they find."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from splitproof.core.common.parallel import each
from splitproof.core.datasets.columns import Encoded
from splitproof.core.measures.counts import run_starts, tally

DECIMALS = 6
# From here up a float64 has no digit past the sixth decimal, and rounding could only hurt.
HUGE = 2.0**53 / 10**DECIMALS
MISSING = np.uint64(0x7FF8_0000_0000_0000)
CELLS_PER_BLOCK = 1 << 18
ALONE = -1
PARTITION_BITS = 4


def number_words(values: np.ndarray) -> np.ndarray:
    """Each number as the 64 bits that stand for it in a signature."""
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = np.round(values, DECIMALS)
    if np.fmax.reduce(np.abs(values), axis=None, initial=0) >= HUGE:
        np.copyto(rounded, values, where=np.abs(values) >= HUGE)
    rounded += 0.0  # Turns -0.0 into 0.0.
    bits = rounded.view(np.uint64)
    is_odd = np.isnan(rounded) & (bits != MISSING)
    if is_odd.any():
        bits[is_odd] = MISSING
    return bits


def cell_words(column: Encoded) -> np.ndarray:
    if column.categories is None:
        return number_words(column.values)
    words = [xxh3_64_intdigest(text.encode()) for text in column.categories]
    return column.look_up(np.array([*words, MISSING], np.uint64))


def sign(columns: Mapping[str, Encoded], rows: int) -> np.ndarray:
    """Every row's signature over these columns, as (rows, 2) high and low words."""
    ordered = [columns[name] for name in sorted(columns)] or [Encoded(np.zeros(rows))]
    texts = {n: cell_words(c) for n, c in enumerate(ordered) if c.categories is not None}
    # An odd step: transposing with a stride that is a power of two is six times slower.
    step = max(1_024, CELLS_PER_BLOCK // len(ordered)) | 1
    digests = []
    for start in range(0, rows, step):
        span = slice(start, start + step)
        block = [column.values[span] for column in ordered]
        words = number_words(np.array(block))
        for position, text_words in texts.items():
            words[position] = text_words[span]
        by_row = np.ascontiguousarray(words.T, "<u8").view(f"V{8 * len(ordered)}")
        digests.append(b"".join(map(xxh3_128_digest, by_row.ravel().tolist())))
    return np.frombuffer(b"".join(digests), ">u8").reshape(rows, 2).astype(np.uint64)


def scramble(words: np.ndarray, salt: int) -> np.ndarray:
    """SplitMix64: unrelated 64-bit keys for each salt, the same on every machine."""
    keys = words + np.uint64((salt + 1) * 0x9E37_79B9_7F4A_7C15 % 2**64)
    for shift, factor in (30, 0xBF58_476D_1CE4_E5B9), (27, 0x94D0_49BB_1331_11EB):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))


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
