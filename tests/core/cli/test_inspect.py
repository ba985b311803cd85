import json
from collections import Counter

import polars as pl
import pytest
from input import HEADER, as_text, flows, put
from typer.testing import CliRunner

from splitproof.core import inspect
from splitproof.core.cli.main import build
from splitproof.core.datasets.index import open_index

ROWS = flows()


def run(*words):
    return CliRunner().invoke(build("inspect"), ["inspect", *map(str, words)])


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))
    return put(tmp_path / "data.csv", as_text([HEADER, *ROWS]) + "cut,off\n")


def test_json_holds_the_counts_and_roles(path):
    result = json.loads(run(path, "--json").stdout)
    assert (result["profile"], result["rows"], result["malformed_rows"], result["devices"]) == (
        None,
        120,
        1,
        6,
    )
    assert result["classes"] == Counter(row[5].lower().replace(" ", "_") for row in ROWS)
    assert list(result["roles"].values()) == [
        "time",
        "device",
        "feature",
        "feature",
        "feature",
        "label",
    ]
    assert {one["name"]: one["rows"] for one in result["largest_devices"]} == Counter(
        row[1] for row in ROWS
    )
    assert open_index(result["key"]).table.card.sources[0].malformed_lines == (122,)


def test_options_win_over_the_settings_file_and_can_be_saved(path, tmp_path):
    config = put(tmp_path / "config.toml", '[read]\nlabel = "size"\ndevice = "none"\n')
    words = ["--config", config, "--label", "proto", "--keep", "device", "--drop", "rate"]
    first = json.loads(run(path, *words, "--save-profile", "lab", "--json").stdout)
    assert (set(first["classes"]), first["devices"], first["roles"]["device"]) == (
        {"tcp", "udp"},
        None,
        "feature",
    )
    again = json.loads(run(path, "--json").stdout)
    assert (again["profile"], again["roles"], again["classes"]) == (
        "lab",
        first["roles"],
        first["classes"],
    )


def test_without_a_label_roles_are_still_proposed(path):
    put(path, [row[:-1] for row in [HEADER, *ROWS]])
    result = json.loads(run(path, "--json").stdout)
    assert (result["classes"], result["key"], result["roles"]["device"]) == ({}, None, "device")
    assert "--label" in result["problem"]


def test_the_summary_shows_names_as_text_and_locates_malformed_lines(path):
    put(path, "n,label\n1,[bold]x\n2,\x1b[31my\n3\n4,a\n")
    shown = run(path).stdout
    assert "[bold]x" in shown and "\x1b" not in shown
    assert shown.split("Malformed rows in")[1].split()[2:5] == ["data.csv", "4", "1"]


def test_bad_input_is_one_message(path):
    result = run(path, "--decimal", "x")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)


def test_the_result_stays_small_with_many_devices():
    found = inspect(pl.DataFrame({"device": range(20_000), "n": 1.5, "label": "a"}))
    assert found.devices == 20_000
    assert len(found.model_dump_json()) < 10_000
