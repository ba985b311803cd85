import struct

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from xxhash import xxh3_64_intdigest, xxh3_128_intdigest

from splitproof.core.datasets.columns import Encoded, join
from splitproof.core.datasets.twins import ALONE, find_twins, sign


def signed(frame):
    return sign({column.name: Encoded.of(column) for column in frame}, frame.height)


def twins_of(**columns):
    frame = pl.DataFrame(columns)
    return find_twins(*signed(frame).T).tolist()


def test_the_documented_encoding_gives_the_signature():
    frame = pl.DataFrame(
        {"c": [None], "b": ["tcp"], "a": [1.23456789]}, {"c": float, "b": str, "a": float}
    )
    encoded = struct.pack("<dQQ", 1.234568, xxh3_64_intdigest(b"tcp"), 0x7FF8_0000_0000_0000)
    high, low = signed(frame)[0].tolist()
    assert high << 64 | low == xxh3_128_intdigest(encoded)


def test_rounding_signed_zero_and_both_kinds_of_missing_make_twins():
    for pair in [1.0000001, 1.0000002], [0.0, -0.0], [-1e-9, 0.0], [None, -float("nan")]:
        assert twins_of(x=pl.Series(pair, dtype=float)) == [0, 0]


def test_values_that_float32_or_rounding_would_merge_stay_apart():
    for pair in [1.5e9, 1.5e9 + 1], [1e303, 2e303], [float("inf"), None], [0.0, None]:
        assert twins_of(x=pair) == [ALONE, ALONE]


def test_rows_that_agree_on_only_half_a_signature_are_not_twins():
    high, low = np.array([[7, 7, 7, 9], [1, 2, 1, 1]], np.uint64)
    assert find_twins(high, low).tolist() == [0, ALONE, 0, ALONE]


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["a", "b", "", None])), min_size=1))
def test_twins_are_exactly_the_equal_rows(rows):
    twin = twins_of(x=[float(x) for x, _ in rows], y=pl.Series([y for _, y in rows], dtype=str))
    for row, number in zip(rows, twin, strict=True):
        alike = [rows[n] for n, other in enumerate(twin) if other == number != ALONE]
        assert alike == ([row] * rows.count(row) if rows.count(row) > 1 else [])


def test_text_codes_agree_across_pieces():
    pieces = [pl.Series(["udp", None]), pl.Series([None], dtype=str), pl.Series(["tcp", "udp"])]
    column = join(map(Encoded.of, pieces), 5)
    assert column.categories.to_list() == ["tcp", "udp"]
    np.testing.assert_array_equal(column.values, [1, np.nan, np.nan, 0, 1])
