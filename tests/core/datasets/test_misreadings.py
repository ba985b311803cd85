"""Files that invite a wrong reading get the right one, or a question."""

import polars as pl
import pytest
from input import put, read

from splitproof.core import InputError, audit

FLOW = "Flow ID,Src IP,Timestamp,Flow Duration,Total Fwd Packet,Flow IAT Mean,FWD Init Win Bytes"


def benign(data):
    return [entry.name for entry in data.card.classes if entry.benign]


def benign_rows(data):
    return data.tags["class"].is_in(benign(data)).to_list()


def flagged(name, *cells):
    return [["n", name], *([row / 2, cell] for row, cell in enumerate(cells * 4))]


def flows(labels=("BENIGN",), times=("2017-07-07 13:39:36",)):
    rows = [(label, time) for label in labels for time in times]
    return [
        [*FLOW.split(","), "Label"],
        *(["x", f"10.0.0.{n % 7}", time, n, 2, 3, 4, one] for n, (one, time) in enumerate(rows)),
    ]


@pytest.mark.parametrize(
    "name",
    [
        *("is_benign", "benign", "normal", "is_normal", "IsBenign", "isnormal", "Benign?"),
        *("benign_flag", "label_normal", "is_legitimate", "not_attack", "non-malicious"),
    ],
)
@pytest.mark.parametrize(
    ("yes", "no"),
    [("1", "0"), ("1.0", "0.0"), ("True", "FALSE"), ("yes", "No"), ("Y", "N"), ("1", "-1")],
)
def test_yes_in_a_column_that_asks_for_benign_is_benign(opened, name, yes, no):
    data = opened(flagged(name, yes, no, no))
    assert benign_rows(data) == [True, False, False] * 4
    assert any(repr(name) in note and "benign" in note for note in data.card.notes)


@pytest.mark.parametrize("name", ["is_attack", "malicious", "not_benign", "is_abnormal"])
@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("yes", "no")])
def test_no_in_a_column_that_asks_for_attacks_is_benign(opened, name, yes, no):
    assert benign_rows(opened(flagged(name, yes, no))) == [False, True] * 4


def test_a_benign_flag_as_booleans_in_mixed_spellings_or_of_one_value(opened):
    frame = pl.DataFrame({"n": [1.5, 2.5], "is_benign": [True, False]})
    assert benign_rows(read(frame)) == [True, False]
    assert benign(opened(flagged("is_benign", "1", "true", "0", "no"))) == ["1", "true"]
    assert benign(opened(flagged("is_benign", "1"))) == ["1"]
    assert benign(opened(flagged("is_benign", "0"))) == []


def test_the_user_and_the_labels_own_words_win_over_the_columns_name(opened):
    assert benign(opened(flagged("is_benign", "1", "0"), benign="0")) == ["0"]
    assert benign(opened(flagged("is_benign", "benign", "attack"))) == ["benign"]


@pytest.mark.parametrize(
    ("classes", "expected"),
    [(["1", "0", "0"], ["1"]), (["idle", "dos", "scan"], ["idle"]), (["a", "a", "b"], [])],
)
def test_a_benign_flag_beside_the_label_says_which_classes_are_benign(opened, classes, expected):
    rows = [[n / 2, classes[n % 3], int(n % 3 == 0)] for n in range(30)]
    data = opened([["n", "class", "is_benign"], *rows])
    assert (data.card.label, benign(data)) == ("class", expected)


def test_a_measurement_with_normal_in_its_name_stays_a_feature(opened):
    rows = [[n / 2, n / 4, "ab"[n % 2]] for n in range(30)]
    data = opened([["normal", "normal_packets", "label"], *rows])
    assert data.card.names("feature") == ["normal", "normal_packets"]


def counts(separator, *cells, before=3):
    rows = [["ip", "bytes", "label"], *(["10.0.0.1", c, "a"] for c in ["12"] * before + [*cells])]
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("separator", ";\t|")
@pytest.mark.parametrize("cell", ["89.877", '"89.877"', " 89.877 "])
@pytest.mark.parametrize("before", [3, 5_000])
def test_a_point_that_may_mark_thousands_is_asked_about(opened, separator, cell, before):
    content = counts(separator, cell, "7", before=before)
    with pytest.raises(InputError, match=r"'bytes' of data.csv, '89.877'.*--decimal"):
        opened(content)
    assert opened(content, decimal=",").cells("bytes")[-2:] == [89_877, 7]
    assert opened(content, decimal=".").cells("bytes")[-2:] == [89.877, 7]


@pytest.mark.parametrize("other", ["1.234.567", "2,5"])
def test_a_late_sign_of_thousands_points_does_not_leave_a_decimal(opened, other):
    with pytest.raises(InputError, match=r"89\.877"):
        opened(counts(";", "89.877", other, before=5_000))


@pytest.mark.parametrize("proof", ["0.125", "1.5", "1234.567", "2.0001", "1.250e-3"])
def test_one_clear_decimal_point_settles_the_file(opened, proof):
    data = opened(counts(";", "89.877", *["1"] * 5_000, proof))
    assert (data.cells("bytes")[3], data.cells("bytes")[-1]) == (89.877, float(proof))


def test_no_question_about_names_or_between_commas(opened):
    assert opened("device;n;label\n1.234;5;a\n").devices == {"1.234"}
    assert opened(counts(",", "89.877")).cells("bytes")[-1] == 89.877


def test_a_clear_point_in_one_file_does_not_settle_another(tmp_path):
    put(tmp_path / "a.csv", counts(";", "0.5"))
    put(tmp_path / "b.csv", counts(";", "89.877"))
    with pytest.raises(InputError, match=r"b\.csv, '89\.877'"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("times", "hours"),
    [
        (["06/07/2017 02:30:00", "06/07/2017 14:30:00"], [2.5, 14.5]),
        (["6/7/2017 0:30", "6/7/2017 2:30"], [0.5, 2.5]),
        (["06/07/2024 02:30:00", "06/07/2024 09:30:00"], [2.5, 9.5]),
        (["06/07/2017 02:30:00 AM", "06/07/2017 02:30:00 PM"], [2.5, 14.5]),
        (["14/02/2018 02:30:00", "14/02/2018 12:30:00", "10/01/1970 00:30:00"], [14.5, 12.5, 0.5]),
    ],
)
def test_only_a_12_hour_clock_has_its_early_hours_moved(opened, times, hours):
    data = opened(flows(times=times))
    assert (data.tags["time"] % 86_400 / 3600).to_list() == hours
    assert any("afternoon" in note for note in data.card.notes) == (hours[0] == 14.5)


def test_office_hours_in_a_users_profile_yield_to_a_24_hour_clock_in_any_file(tmp_path):
    profile = put(tmp_path / "lab.toml", 'label = "Label"\nday_first = true\noffice_hours = true')
    put(tmp_path / "data" / "a.csv", flows(times=["06/07/2024 02:30"]))
    assert read(tmp_path / "data", profile=profile).tags["time"][0] % 86_400 == 14.5 * 3600
    put(tmp_path / "data" / "b.csv", flows(times=["06/07/2024 23:30"]))
    assert read(tmp_path / "data", profile=profile).tags["time"][0] % 86_400 == 2.5 * 3600


ATTEMPTS = [
    *("Botnet - Attempted", "Botnet-Attempted", "BOTNET_ATTEMPTED", "Botnet \u2013 Attempted"),
    *("Botnet (attempted)", "BotnetAttempted", "Web Attack - XSS - Attempted"),
    *("Infiltration - Dropbox Download - Attempted", "Attempted-relabel-as-Benign"),
]


@pytest.mark.parametrize("label", ATTEMPTS)
def test_attempted_attacks_count_as_benign_and_the_user_is_told(opened, label):
    data = opened(flows(["BENIGN", "Botnet", label, label]))
    assert data.classes == {"benign": 3, "botnet": 1}
    assert any(label in note and "2 rows" in note for note in data.card.notes)


def test_holding_out_botnet_leaves_no_botnet_class_in_train(tmp_path):
    path = put(tmp_path / "a.csv", flows(["BENIGN", "Botnet", "Botnet - Attempted", "DDoS"] * 30))
    run = audit(path, tmp_path / "run", holdout=["botnet"])
    assert [entry.name for entry in run.card.classes] == ["benign", "botnet", "ddos"]


def test_attempts_stay_attacks_with_a_family_or_without_the_profile(opened):
    rows = flows(["BENIGN", "Botnet - Attempted", "DDoS - Attempted"])
    data = opened(rows, families={"Botnet - Attempted": "Botnet"})
    assert (data.classes, benign(data)) == ({"benign": 2, "botnet_attempted": 1}, ["benign"])
    data = opened(rows, profile="none")
    assert len(data.classes) == 3
    assert any("--profile cicflowmeter" in note for note in data.card.notes)


def test_attempts_named_by_their_file_are_told_of_too(opened):
    data = opened(flows(["x", "x"]), "Botnet_-_Attempted.csv", label="@file")
    assert data.classes == {"benign": 2}
    assert any("Botnet_-_Attempted (2 rows)" in note for note in data.card.notes)
