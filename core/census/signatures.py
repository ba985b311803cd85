"""Row signatures: XXH3-128 of the candidate columns. docs/gates.md gives the encoding."""

from collections.abc import Mapping

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from splitproof.core.census.columns import Encoded

DECIMALS = 6
# From here up a float64 has no digit past the sixth decimal, and rounding could only hurt.
HUGE = 2.0**53 / 10**DECIMALS
MISSING = np.uint64(0x7FF8_0000_0000_0000)
CELLS_PER_BLOCK = 1 << 18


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
        words = number_words(np.array([column.values[span] for column in ordered]))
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
