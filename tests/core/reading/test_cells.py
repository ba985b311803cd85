import math
from datetime import date, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from input import put, read

from splitproof.core import InputError


def column_of(cells):
    return [["n", "label"], *([cell, "ab"[row % 2]] for row, cell in enumerate(cells))]


def test_infinities_gaps_and_huge_values_keep_their_rows(opened):
    data = opened(column_of(["Infinity", "inf", "-inf", "NaN", "", "1e39", "2"]))
    assert data.cells("n") == [
        math.inf,
        math.inf,
        -math.inf,
        None,
        None,
        1e39,
        2,
    ]
    assert (data.column("n").kind, data.column("n").junk_cells) == ("number", 0)


def test_a_few_junk_cells_are_counted_and_the_column_stays_numeric(opened):
    data = opened(column_of([*range(400), "#DIV/0!", "about 5", "n/a", "0x10", " 7 "]))
    assert data.cells("n")[400:] == [None, None, None, 16, 7]
    assert (data.column("n").kind, data.column("n").junk_cells) == ("number", 2)


@pytest.mark.parametrize("word_file", ["a.csv", "z.csv"])
def test_words_late_in_any_file_make_the_column_text_with_its_spelling(tmp_path, word_file):
    put(tmp_path / "m.csv", column_of(["01", "1.50"] * 100))
    put(tmp_path / word_file, column_of(["01"] * 150 + ["GET"] * 50))
    data = read(tmp_path)
    assert dict(data.values["n"].value_counts().rows()) == {"01": 250, "1.50": 100, "GET": 50}


def test_a_column_that_only_starts_with_words_is_numeric(opened):
    data = opened(column_of(["1", "oops", "oops", "oops", *range(1000)]))
    assert (data.column("n").kind, data.column("n").junk_cells) == ("number", 3)


def test_nan_does_not_outvote_the_words_of_a_sparse_column(opened):
    data = opened(column_of(["nan"] * 999 + ["GET"]))
    assert data.values["n"].drop_nulls().to_list() == ["GET"]


def test_a_decimal_in_the_last_of_eleven_files_and_a_header_alone(tmp_path):
    for number in range(9):
        put(tmp_path / f"{number:02}.csv", column_of(range(5)))
    put(tmp_path / "09.csv", column_of([]))
    put(tmp_path / "10.csv", column_of([0.5]))
    data = read(tmp_path)
    assert data.cells("n") == [0, 1, 2, 3, 4] * 9 + [0.5]
    assert [source.rows for source in data.card.sources] == [5] * 9 + [0, 1]


def test_a_class_whose_rows_all_lack_a_column_survives(tmp_path):
    put(tmp_path / "a.csv", "n,m,k,label\n1,2,3,a\n4,5,6,a\n")
    put(tmp_path / "b.csv", "n,m,k,label\n1,,3,b\n")
    put(tmp_path / "c.csv", "n,m,label\n7,8,c\n")
    data = read(tmp_path)
    assert data.classes == {"a": 2, "b": 1, "c": 1}
    assert data.card.names("feature") == ["n", "m"]
    assert "c.csv" in data.column("k").reason


def test_names_are_trimmed_and_kept_apart_as_typed(opened):
    data = opened("a:b,x[0],a b,a_b,Len, Len,*,^a.*$, Label\0\n1,2,3,4,5,6,7,8,a\n")
    names = ["a:b", "x[0]", "a b", "a_b", "Len", "Len.1", "(*)", "(^a.*$)"]
    assert data.values.select(names).row(0) == (1, 2, 3, 4, 5, 6, 7, 8)
    assert data.card.label == "Label"


def test_every_parquet_type_becomes_a_number_or_text():
    frame = pl.DataFrame(
        {
            "flag": [True, False],
            "price": [Decimal("1.5"), None],
            "wait": [timedelta(seconds=2), timedelta(milliseconds=500)],
            "day": [date(1970, 1, 2), date(1970, 1, 3)],
            "raw": [b"\xff", b"\xfe"],
            "list": [[1], [2, 3]],
            "nothing": [None, None],
            "device": [2**62, 2**62 + 1],
            "label": pl.Series(["a", "b"], dtype=pl.Categorical),
        }
    )
    data = read(frame)
    assert data.values["flag", "price", "wait"].rows() == [(1, 1.5, 2), (0, None, 0.5)]
    assert data.tags["time"].to_list() == [86_400, 172_800]
    assert data.devices == {str(2**62), str(2**62 + 1)}
    assert set(data.values.dtypes) == {pl.Float64, pl.String}


def test_pandas_frames_with_mixed_cells_and_a_named_index():
    frame = pd.DataFrame({0: [1, "2", None], "label": ["a", 1, "a"], "device": ["x", "y", "z"]})
    data = read(frame.set_index("device"))
    assert data.cells("0") == [1, 2, None]
    assert (data.classes, data.devices) == ({"a": 2, "1": 1}, {"x", "y", "z"})


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (3, "data frame, not a"),
        ([], "Give the path"),
        (pl.DataFrame(), "no columns"),
        (pl.DataFrame(schema={"label": pl.String}), "no well-formed rows"),
    ],
)
def test_what_is_not_data_gets_a_message(source, cause):
    with pytest.raises(InputError, match=cause):
        read(source)


def test_a_missing_code_may_be_listed_in_two_spellings(opened, tmp_path):
    profile = put(tmp_path / "lab.toml", 'label = "label"\nmissing = ["-1", "-1.0"]')
    assert opened(column_of([-1, 2, "-1.0"]), profile=profile).cells("n") == [None, 2, None]


def test_arrow_extension_types_are_read_as_what_they_store(tmp_path):
    columns = {"note": pa.array(["[]", "{}"], pa.json_()), "flag": pa.array([1, 0], pa.bool8())}
    pq.write_table(pa.table({**columns, "label": ["a", "b"]}), tmp_path / "a.parquet")
    assert read(tmp_path).values.rows() == [("[]", 1, "a"), ("{}", 0, "b")]


def test_pandas_periods_intervals_and_half_hour_zones():
    frame = pd.DataFrame(
        {
            "timestamp": pd.to_datetime(["1970-01-01 05:30:07+05:30"]),
            "day": pd.period_range("2024-01-31", periods=1),
            "band": pd.interval_range(0, 1),
            "label": "a",
        }
    )
    data = read(frame)
    assert data.tags["time"].to_list() == [7]
    assert data.values["day", "band"].row(0) == ("2024-01-31", "(0, 1]")


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (pl.DataFrame({"n": pl.Series([object()], dtype=pl.Object)}), "data frame.*Object"),
        (pl.LazyFrame({"n": ["x"]}).cast(pl.Int64), "data frame.*conversion"),
        (pl.scan_csv("absent.csv"), "data frame.*absent.csv"),
        (pd.DataFrame({"n": [1j]}), "data frame.*type"),
        (pl.DataFrame({"n": [1], "raw": [[b"a"]]}), "nested columns.*raw"),
    ],
)
def test_a_frame_that_cannot_be_read_is_blamed_and_not_the_disk(frame, cause):
    with pytest.raises(InputError, match=cause):
        read(frame)
