"""Results of earlier releases say what has become known about them since."""

import json
import shutil

import pytest
from models import FLOW_MAP, flows

from splitproof.core import bench, cross, verify
from splitproof.core.models.results import (
    FITTED_UNWEIGHTED,
    NARROW_INTERVALS,
    UNWEIGHTED,
    list_benches,
)
from splitproof.core.reports.report import build_document
from splitproof.core.transfer.results import load_cross


def stored_by(release, result):
    file = result.path / "manifest.json"
    manifest = json.loads(file.read_text())
    manifest["software"]["splitproof"] = release
    file.write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("release", "sample", "expected"),
    [("0.1.0", 300, [UNWEIGHTED]), ("0.1.0", 0, []), ("0.3.0", 300, [FITTED_UNWEIGHTED])],
)
def test_an_old_bench_of_a_sample_says_so(run, tmp_path, release, sample, expected):
    copy = shutil.copytree(run.path, tmp_path / "run", ignore=shutil.ignore_patterns("models"))
    today = bench(copy, "logistic", sample=sample)
    assert not any("Splitproof" in note for note in today.notes)
    assert ("training rows were weighted back" in build_document(copy).methods) == bool(sample)
    stored_by(release, today)
    (old,) = list_benches(copy)
    assert [note for note in old.notes if note in (UNWEIGHTED, FITTED_UNWEIGHTED)] == expected
    captions = {table.name: table.caption for table in build_document(copy).tables()}
    for note in UNWEIGHTED, FITTED_UNWEIGHTED, NARROW_INTERVALS:
        assert (note in captions["models-1-scores"]) == (note in old.notes)
    assert "weighted back" not in captions["models-1-scores"]
    assert verify(old.path).intact


def test_an_old_study_with_a_topped_up_sample_says_so(tmp_path):
    frames = {"big": flows(3000, seed=1, attack_share=0.99), "small": flows(300)}
    options = {"datasets": dict.fromkeys(frames, FLOW_MAP), "protocol": "paper", "adapt": False}
    today = cross(frames, "logistic", sample=500, **options)
    assert "extra rows" in today.notes[0] and UNWEIGHTED not in today.notes
    stored_by("0.1.0", today)
    assert load_cross(today.path).notes == (UNWEIGHTED, *today.notes)
    assert UNWEIGHTED in build_document(today.path).caveats
    assert verify(today.path).intact
    stored_by("0.3.0", today)
    assert FITTED_UNWEIGHTED in build_document(today.path).caveats
