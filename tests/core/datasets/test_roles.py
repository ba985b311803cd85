import random

import polars as pl
import pytest
from input import HEADER, flows, put, read

from splitproof.core import InputError

ROWS = 90
LABELS = [("benign", "dos", "scan")[row % 3] for row in range(ROWS)]
NOISE = [random.Random(row).random() for row in range(ROWS)]


def roles_of(**columns):
    return read(pl.DataFrame({"noise": NOISE, "label": LABELS, **columns})).roles


def test_names_count_by_whole_words():
    expected = {
        "identifier": [
            "Sport",
            "__index_level_0__",
            "dstIP",
            "Flow ID",
            "Unnamed: 0",
            "eth.dst.oui",
        ],
        "feature": ["support", "DHCP", "src_ip_bytes", "idle", "IPv", "y", "Time_To_Live", "type"],
        "time": ["ltime", "start_time", "capture date"],
        "label": ["is_attack", "Attack_tool"],
    }
    roles = roles_of(**{name: NOISE for names in expected.values() for name in names})
    for role, names in expected.items():
        assert {name: roles[name] for name in names} == dict.fromkeys(names, role)


@pytest.mark.parametrize(
    ("cells", "role"),
    [
        ([f"10.0.0.{row % 5}" for row in range(ROWS)], "identifier"),
        ([f"fe80::{row % 5}" for row in range(ROWS)], "identifier"),
        ([f"AA-BB-CC-00-00-0{row % 5}" for row in range(ROWS)], "identifier"),
        ([row * 7 % ROWS for row in range(ROWS)], "identifier"),
        ([1.7e12 + row for row in range(ROWS)], "time"),
        ([f"12:00:{row % 60:02}" for row in range(ROWS)], "time"),
        ([int(label != "benign") for label in LABELS], "label"),
        ([label[0] for label in LABELS], "label"),
        ([int(label != "benign") for label in LABELS[:-1]] + [0], "feature"),
        ([f"w{row % 64}" for row in range(ROWS)], "feature"),
        ([f"w{row % 65}" for row in range(ROWS)], "ignored"),
        ([5] * ROWS, "feature"),
    ],
)
def test_values_give_away_what_the_name_hides(cells, role):
    assert roles_of(q=cells)["q"] == role


def test_a_saved_index_is_an_identifier_even_with_gaps(opened):
    assert opened(",n,label\n3,1,a\n17,2,b\n").roles["column_1"] == "identifier"


def test_the_finest_column_that_agrees_with_the_label_gives_the_class():
    binary = [int(label != "benign") for label in LABELS]
    data = read(pl.DataFrame({"n": NOISE, "label": binary, "type": LABELS}))
    assert (data.card.label, data.roles["label"]) == ("type", "label")
    unrelated = read(
        pl.DataFrame({"n": NOISE, "label": binary, "type": [row % 4 for row in range(ROWS)]})
    )
    assert (unrelated.card.label, unrelated.roles["type"]) == ("label", "feature")


def test_options_win(opened):
    data = opened(
        [HEADER, *flows()],
        label="PROTO",
        device="none",
        time="none",
        drop=["size"],
        roles={"device": "feature"},
    )
    assert set(data.classes) == {"tcp", "udp"}
    assert data.card.names("feature") == ["device", "rate"]
    assert (data.card.device, data.card.time, data.devices) == (None, None, set())


def test_label_and_device_can_come_from_the_path(tmp_path):
    for name in ("cam/Benign.csv", "cam/Port Scan.csv.gz", "plug/benign.csv"):
        put(tmp_path / name, "a,b\n1,2\n")
    data = read(tmp_path, label="@file", device="@folder")
    assert data.tags["device", "class"].rows() == [
        ("cam", "benign"),
        ("cam", "port_scan"),
        ("plug", "benign"),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "lable"}, "no column named 'lable'.*did you mean 'label'"),
        ({"drop": ["sise"]}, "did you mean 'size'"),
        ({"label": "proto", "device": "proto"}, "both the label and the device"),
        ({"drop": ["label"]}, "--label"),
        ({"profile": "dead"}, "did you mean 'diad'"),
        ({"profile": "gone.toml"}, "no profile at gone.toml"),
        ({"benign": "quiet"}, "no class named 'quiet'"),
        ({"oui": "gone.csv"}, "no vendor list"),
        ({"encoding": "klingon"}, "no encoding named"),
        ({"separator": ";;"}, "one character"),
        ({"layout": "v9"}, "layout 'v9'"),
    ],
)
def test_a_wrong_option_names_the_cause(opened, options, message):
    with pytest.raises(InputError, match=message):
        opened([HEADER, *flows()], **options)


@pytest.mark.parametrize("seed", range(4))
def test_nothing_depends_on_the_order_of_rows_or_files(tmp_path, seed):
    header = [*HEADER, "q", "copy", "mixed"]
    rows = [
        [
            row[0],
            row[1].upper() if n % 7 == 0 else row[1],
            *row[2:],
            n,
            len(row[5]),
            "GET" if n < 9 else n % 3,
        ]
        for n, row in enumerate(flows())
    ]
    whole = read(put(tmp_path / "whole.csv", [header, *rows]))
    random.Random(seed).shuffle(rows)
    for file in range(3 + seed):
        put(tmp_path / "pieces" / f"{file}.csv", [header, *rows[file :: 3 + seed]])
    pieces = read(tmp_path / "pieces")
    assert (pieces.card.columns, pieces.card.classes) == (whole.card.columns, whole.card.classes)
    assert sorted(pieces.tags["device", "class", "time"].rows()) == sorted(
        whole.tags["device", "class", "time"].rows()
    )
    assert len(whole.devices) == 6
