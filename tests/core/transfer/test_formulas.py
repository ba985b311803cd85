import polars as pl
import pytest

from splitproof.core import InputError
from splitproof.core.transfer.formulas import parse

ROWS = pl.DataFrame({"a": [6.0, 0.0, None], "Flow B/s": [2.0, 0.0, 1.0], "^.*$": [1.0, 2.0, 3.0]})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a / `Flow B/s`", [3, None, None]),
        ("-A ** 2 + 1", [-35, 1, None]),
        ("fill(a, 9)", [6, 0, 9]),
        ("max(a, 1) - min(a, 1)", [5, 1, None]),
        ("when(0 < a <= 6, 1, 2)", [1, 2, None]),
        ("when(a > 0, sqrt(a + 3))", [3, None, None]),
        ("min(a / `Flow B/s`, 9)", [3, None, None]),
        ("when(sqrt(a - 2) > 5, 1, 2)", [2, None, None]),
        ("when(log(a - 5), 1, 2)", [2, None, None]),
        ("min(1 / a, 0.125)", [0.125, 0.125, None]),
        ("either(a + absent, `^.*$`)", [1, 2, 3]),
    ],
)
def test_formulas_by_hand_and_missing_stays_missing(text, expected):
    assert parse(text, ROWS.columns).values(ROWS).to_list() == expected


@pytest.mark.parametrize(
    "text",
    [
        "print(a)",
        "a.real",
        "a[0]",
        "(lambda: a)()",
        "[a for a in a]",
        "a if a else a",
        "log(a, base=2)",
        "a +",
        "",
        "0",
        "a\0",
        "a" + " + a" * 200,
        "max(" * 9 + "a" + ", 1)" * 9,
        "a * 1" + "0" * 400,
    ],
)
def test_anything_but_arithmetic_on_columns_is_refused(text):
    with pytest.raises(InputError, match="formula"):
        parse(text, ROWS.columns)


def test_a_misspelt_column_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'Flow B/s'"):
        parse("`Flow Bs`", ROWS.columns)
