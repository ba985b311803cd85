"""No row disappears: each is read, or counted and located."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from input import as_text, put, read

from splitproof.core import InputError
from splitproof.core.reading import frames
from splitproof.core.reading import lines as line_reader

GOOD = "1,2,x,a\n"
START = "n,m,word,label\n" + GOOD * 5


@pytest.mark.parametrize(
    "bad", ["1,2\n", "1,2,x,a,5\n", "1,2,x,a,\n", '1,"2,x,a"\n', "cut off\n", '1,"2\n']
)
def test_a_malformed_line_is_located(opened, bad):
    data = opened(START + "\n" + bad + GOOD * 3)
    assert data.malformed == {"data.csv": [8]}
    assert data.tags["source_row"].to_list() == list(range(8))


def test_a_short_and_a_long_line_do_not_cancel_out(opened):
    assert opened(START + "1,2,x\n1,2,x,a,b\n" + GOOD).malformed == {"data.csv": [7, 8]}


def test_stray_quotes_swallow_no_rows(opened):
    data = opened(START + '3,4,"open,a\n' + GOOD + '5,6,5" disk,a\n' + GOOD)
    assert data.cells("n") == [1] * 5 + [3, 1, 5, 1]
    assert data.cells("word")[7] == '5" disk'


def test_lines_are_counted_past_a_cell_with_line_breaks(opened):
    data = opened(START + '1,2,"two\nlines, and ""quotes""",a\nshort,1\n' + GOOD)
    assert data.cells("word")[5] == 'two\nlines, and "quotes"'
    assert data.malformed == {"data.csv": [9]}


def test_units_and_totals_are_reported_and_not_read(opened):
    data = opened("n,m,word,label\nms,kB,,\n" + GOOD * 5 + "Total,10,,\n")
    assert data.malformed == {"data.csv": [2, 8]}
    assert data.classes == {"a": 5}


def test_numbers_above_the_header_are_reported(opened):
    assert opened("7,8\n" + START).malformed == {"data.csv": [1]}


def test_a_file_whose_rows_do_not_fit_its_header_is_refused(opened):
    with pytest.raises(InputError, match=r"Most lines.*4 fields.*line 2"):
        opened("n,m,word,label\n" + "0,1,2,x,a\n" * 9)


def test_a_file_without_a_header_loses_no_row(opened):
    data = opened(GOOD * 3 + "1,2,y,b\n", label="column_4")
    assert data.classes == {"a": 3, "b": 1}


def test_names_that_count_up_are_a_header(opened):
    assert opened("0,1,2,label\n" + "5,6,7,a\n" * 3).card.names("feature") == ["0", "1", "2"]


WORDS = st.text(st.sampled_from('ab ,;"\t\né#'), max_size=6).map(lambda text: f"w{text}w")
ROW = st.tuples(st.floats(allow_nan=False), st.integers(-99, 99), WORDS, st.sampled_from("ab"))


@given(
    rows=st.lists(
        st.one_of(ROW, ROW, ROW, st.sampled_from(["blank", "header", "short"])), max_size=30
    ),
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    block_bytes=st.sampled_from([16, 100, 2**20]),
)
def test_every_written_row_is_read_or_located(
    tmp_path_factory, rows, separator, line_end, block_bytes
):
    header = ("n", "m", "word", "label")
    rows = [(0.5, 1, "w", "a")] * 40 + rows
    special = {"blank": (), "header": header, "short": (1, 2)}
    lines = [as_text([special.get(row, row)], separator) for row in ["header", *rows]]
    text = "".join(lines).replace("\n", line_end)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(line_reader, "BLOCK_BYTES", block_bytes)
        patch.setattr(frames, "PART_ROWS", 25)
        data = read(put(tmp_path_factory.mktemp("rows") / "data.csv", text))
    written = [row for row in rows if row not in special]
    assert data.values.rows() == written
    assert data.tags["source_row"].to_list() == list(range(len(written)))
    short = [
        "".join(lines[: n + 1]).count("\n") + 1 for n, row in enumerate(rows) if row == "short"
    ]
    assert data.malformed.get("data.csv", []) == short


def test_a_first_row_that_starts_like_a_zlib_stream_is_text(opened):
    assert opened("word,n,label\nx^2,1,a\ny,2,b\n").cells("word") == ["x^2", "y"]
