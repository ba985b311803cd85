import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from splitproof.core.common import text


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (text.plural(1, "class", "classes"), "1 class"),
        (text.plural(0, "row"), "0 rows"),
        (text.listing([]), ""),
        (text.listing(range(3), 3), "0, 1, 2"),
        (text.listing(range(1202), 2), "0, 1 and 1,200 more"),
        (text.words("outliers_by_iqr"), "Outliers by IQR"),
        (text.words("made_up"), "Made up"),
        (text.percent(0), "0.0%"),
        (text.percent(0.5821), "58.2%"),
        (text.percent(None), text.BLANK),
        (text.cell(None), text.BLANK),
        (text.cell(False), "No"),
        (text.cell(0.0), "0.000"),
        (text.cell(np.float64(-0.25), 4), "-0.2500"),
        (text.cell(0.00004, 4), "<0.0001"),
        (text.cell("=1+1"), "=1+1"),
        (text.span(None), None),
        (text.amount(None), text.BLANK),
        (text.amount(0.020004, threshold=0.02), "0.020004"),
        (text.plus_minus(1e-17), ""),
        (text.plus_minus(0.01234), " ± 0.012"),
    ],
)
def test_each_value_reads_as_expected(found, expected):
    assert found == expected


@given(st.floats(0, 1, exclude_min=True, exclude_max=True), st.integers(0, 3))
def test_a_part_never_reads_as_none_or_all(share, decimals):
    assert 0 < float(text.percent(share, decimals).split()[-1].rstrip("%")) < 100


@given(st.floats(0, 1), st.sampled_from([0.0002, 0.02, 0.1, 0.8]))
def test_a_rounded_value_stays_on_its_side_of_the_threshold(value, threshold):
    shown = float(text.rounded(value, 4, threshold))
    assert abs(value - threshold) <= 1e-11 or np.sign(shown - threshold) == np.sign(
        value - threshold
    )
