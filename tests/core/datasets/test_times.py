from datetime import UTC, datetime

import pytest

from splitproof.core import InputError

MOMENT = datetime(2024, 1, 31, 14, 30, tzinfo=UTC).timestamp()


def timed(*cells):
    return [["timestamp", "n", "label"], *([cell, 1, "a"] for cell in cells)]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T14:30:00Z",
        "2024-01-31 15:30:00.000+01:00",
        "2024/01/31 14:30",
        "31/01/2024 02:30:00 PM",
        "1/31/2024 14:30",
        "31.01.2024 14:30:00",
        "31 Jan 2024 14:30",
        int(MOMENT),
        int(MOMENT * 1e3),
        int(MOMENT * 1e6),
    ],
)
def test_spellings_of_one_moment(opened, cell):
    assert opened(timed(cell)).tags["time"].to_list() == [MOMENT]


def test_dates_that_read_both_ways_ask(opened):
    rows = timed("01/02/2024", "02/01/2024")
    with pytest.raises(InputError, match="--day-first or --month-first"):
        opened(rows)
    assert opened(rows, day_first=True).tags["time"].diff()[1] == -30 * 86_400
    assert opened(rows, day_first=False).tags["time"].diff()[1] == 30 * 86_400


def test_mixed_formats_are_read_and_the_rest_is_counted(opened):
    data = opened(timed("2024-01-31 14:30:00", "31/01/2024 14:30", "soon", ""))
    assert data.tags["time"].to_list() == [MOMENT, MOMENT, None, None]
    assert any(note.endswith("give no time: 1.") for note in data.card.notes)


def test_a_year_of_two_digits_beside_a_months_name_is_in_this_century(opened):
    rows = timed("2024-01-31 14:30", "31-Jan-24 14:30", "31 Jan 24 14:30", "Jan 31, 24 14:30")
    assert opened(rows, time="timestamp").tags["time"].to_list() == [MOMENT] * 4
