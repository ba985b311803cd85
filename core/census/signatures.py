"""Row signatures: XXH3-128 of the candidate columns. docs/gates.md gives the encoding."""

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest, xxh3_128_digest

DECIMALS = 6
# From here up a float64 has no digit past the sixth decimal, and rounding could only hurt.
HUGE = 2.0**53 / 10**DECIMALS
MISSING = np.uint64(0x7FF8_0000_0000_0000)
CELLS_PER_BLOCK = 1 << 17


def cell_words(column: pl.Series) -> np.ndarray:
    """Each cell as the 64 bits that stand for it in a signature."""
    if column.dtype == pl.String:
        texts = column.drop_nulls().unique()
        words = pl.Series([xxh3_64_intdigest(text.encode()) for text in texts], dtype=pl.UInt64)
        coded = column.replace_strict(texts, words, default=None, return_dtype=pl.UInt64)
        return coded.fill_null(int(MISSING)).to_numpy()
    values = column.to_numpy()
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = np.round(values, DECIMALS)
    if np.fmax.reduce(values, initial=0) >= HUGE or np.fmin.reduce(values, initial=0) <= -HUGE:
        np.copyto(rounded, values, where=np.abs(values) >= HUGE)
    rounded += 0.0  # Turns -0.0 into 0.0.
    bits = rounded.view(np.uint64)
    if (is_missing := np.isnan(rounded)).any():
        np.putmask(bits, is_missing, MISSING)
    return bits


def sign(frame: pl.DataFrame, rows: int) -> np.ndarray:
    """Every row's signature over the frame's columns, as (rows, 2) high and low words."""
    names = sorted(frame.columns)
    words = np.zeros((max(1, len(names)), rows), "<u8")
    for position, name in enumerate(names):
        words[position] = cell_words(frame.get_column(name))
    step = max(1, CELLS_PER_BLOCK // len(words))
    digests = []
    for start in range(0, rows, step):
        block = np.ascontiguousarray(words[:, start : start + step].T)
        encoded_rows = block.view(f"V{block.shape[1] * 8}").ravel().tolist()
        digests.append(b"".join(map(xxh3_128_digest, encoded_rows)))
    return np.frombuffer(b"".join(digests), ">u8").reshape(rows, 2).astype(np.uint64)


def scramble(words: np.ndarray, salt: int) -> np.ndarray:
    """SplitMix64: unrelated 64-bit keys for each salt, the same on every machine."""
    keys = words + np.uint64((salt + 1) * 0x9E37_79B9_7F4A_7C15 % 2**64)
    for shift, factor in (30, 0xBF58_476D_1CE4_E5B9), (27, 0x94D0_49BB_1331_11EB):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))
