"""A run of 0.3.0 on the dashboard."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from engine import update_manifest
from headless import opened

from splitproof.core.gates.verdict import GATES
from splitproof.core.reading.roots import ROOTS_VARIABLE


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path))
    monkeypatch.setenv(ROOTS_VARIABLE, str(tmp_path))
    with zipfile.ZipFile(Path(__file__).with_name("release-0.3.0.zip")) as archive:
        archive.extractall(tmp_path / "runs", [n for n in archive.namelist() if "search/" in n])
    return tmp_path / "runs/search"


def test_it_opens_with_its_own_thresholds_under_later_rules(run, monkeypatch):
    monkeypatch.setitem(GATES, "later", replace(GATES["fls"], id="later", title="A later gate"))
    monkeypatch.setitem(GATES, "fdss", replace(GATES["fdss"], default=0.9))
    for page in "overview", "split", "features", "runs", "gates":
        app = opened(page, run="search")
    assert any("A later gate" in line.value for line in app.markdown)
    assert next(one.value for one in app.select_slider if "FDSS" in one.label) == 0.02


def test_forged_measurements_are_not_shown(run, capsys):
    path = run / "meta/final_metric_summary.json"
    summary = json.loads(path.read_text())
    summary["measurements"]["features"][0]["device_given_class"] = 0.0
    path.write_text(json.dumps(summary))
    update_manifest(run)
    with pytest.raises(AssertionError):
        opened("overview", run="search")
    # Without a server, the error is only logged.
    assert "device_given_class" in capsys.readouterr().out
