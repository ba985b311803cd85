import numpy as np
import polars as pl
import pytest
from desk import sealed, traffic

from splitproof.core import probe
from splitproof.core.probes.probe import PROBES

NEED_DEVICES = {"inflation", "device_probe", "near_twins", "confounding"}


def statuses(result):
    return {finding.code: finding.status for finding in result.findings}


@pytest.mark.parametrize("seed", range(20))
def test_every_probe_stays_clear_on_honest_data(seed, tmp_path, ask):
    frame = traffic(seed, rows=1500)
    result = probe(sealed(frame, tmp_path / "run"), seed=seed)
    expected = dict.fromkeys(PROBES, "CLEAR") | {"time_order": "NOT_CHECKED"}
    assert statuses(result) == expected
    timed = frame.with_columns(at=1.6e9 + np.random.default_rng(seed).random(len(frame)) * 1e5)
    assert ask("time_order", timed, time="at", split="time").status == "CLEAR"


def test_features_that_chance_drops_are_no_flag(ask):
    finding = ask("frontier", traffic(rows=1000), guards={})
    assert finding.status == "CLEAR"
    assert "chance alone drifts" in finding.message


def test_without_devices_their_probes_are_not_checked(tmp_path):
    result = probe(sealed(traffic().drop("host"), tmp_path / "run"))
    unchecked = {code for code, status in statuses(result).items() if status == "NOT_CHECKED"}
    assert unchecked == {*NEED_DEVICES, "time_order"}
    assert [step.code for step in result["inflation"].steps] == ["random", "twins", "safe"]


def test_with_one_class_nothing_about_labels_is_cleared(tmp_path):
    result = probe(sealed(traffic().with_columns(label=pl.lit("flood")), tmp_path / "run"))
    for code in "inflation", "frontier", "shortcut", "label_conflict", "near_twins":
        assert result[code].status == "NOT_CHECKED"


def test_without_numbers_there_is_no_clock_or_value_to_check(ask):
    frame = traffic().select("host", "label", proto=(pl.col("f0") > 1).cast(pl.String) + "!")
    assert {ask(code, frame).status for code in ("clock", "validity")} == {"NOT_CHECKED"}
