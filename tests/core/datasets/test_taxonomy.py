import pytest
from hypothesis import given
from hypothesis import strategies as st

from splitproof.core.datasets.taxonomy import UNLABELLED, class_name


def labelled(*labels):
    return [["n", "label"], *([row, label] for row, label in enumerate(labels))]


def entries(data):
    return {entry.name: entry for entry in data.card.classes}


@pytest.mark.parametrize("profile", [None, "cicflowmeter"])
def test_three_ways_to_write_a_dash_are_one_class(opened, profile):
    dashes = [
        b"\x96",
        "\ufffd".encode(),
        "\u2013".encode(),
        b"-",
        "\ufffd".encode().decode("cp1252").encode(),
    ]
    content = b"n,Label\n" + b"".join(b"1,Web Attack %s XSS\n" % dash for dash in dashes)
    assert opened(content, profile=profile).classes == {"web_attack_xss": 5}


def test_odd_names_stay_distinct_and_readable(opened):
    names = [
        "![x](u)",
        "<b>x",
        "=1+1",
        "a_b%",
        "a_b",
        "1",
        "-1",
        "1.5",
        "攻撃",
        "正常",
        "हमला",
        "x",
    ]
    assert opened(labelled(*names)).classes == dict.fromkeys(names, 1)


@given(st.text(min_size=1, max_size=12))
def test_a_class_name_names_itself(label):
    assert class_name(class_name(label)) == class_name(label)


def test_unknown_and_blank_labels_are_unresolved_and_named(opened):
    data = opened(labelled("DDoS-SlowLoris", "ddos_slow_loris", "Novel", ""), profile="diad")
    assert {name: entry.resolved for name, entry in entries(data).items()} == {
        "ddos_slow_loris": True,
        "novel": False,
        UNLABELLED: False,
    }
    assert any("novel" in note for note in data.card.notes)


def test_a_family_places_an_unknown_label(opened):
    data = opened(labelled("XSS", "Novel"), profile="diad", families={"NOVEL": "Web-Based"})
    assert (entries(data)["novel"].family, entries(data)["novel"].resolved) == ("Web-Based", True)


@pytest.mark.parametrize(
    ("labels", "options", "benign"),
    [
        (["NORMAL", "dos"], {}, ["normal"]),
        (["0", "1.0"], {}, ["0"]),
        (["0", "1", "2"], {}, []),
        (["0", "1"], {"benign": "1"}, ["1"]),
        (["Idle Time", "normal"], {"benign": "idle time"}, ["idle_time"]),
    ],
)
def test_the_benign_class(opened, labels, options, benign):
    assert [e.name for e in opened(labelled(*labels), **options).card.classes if e.benign] == benign
