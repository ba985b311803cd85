"""Results stored in format version 1, made from synthetic data. Never regenerate version-1.zip."""

import zipfile
from pathlib import Path

import polars as pl
import pytest

from splitproof.core import audit, load_run, report, verify
from splitproof.core.models.results import list_benches
from splitproof.core.probes.results import load_probes
from splitproof.core.transfer.results import load_cross


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with zipfile.ZipFile(Path(__file__).with_name("version-1.zip")) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("version-1"))
    return folder


@pytest.mark.parametrize("name", ["audit", "check", "cross"])
def test_it_verifies_and_reports(stored, name, tmp_path):
    assert verify(stored / name).intact
    assert "synthetic" in report(stored / name, tmp_path / "report.html").read_text().lower()


def test_the_runs_open_whole(stored):
    ours, theirs = load_run(stored / "audit"), load_run(stored / "check")
    assert (ours.manifest.format_version, ours.kind, theirs.kind) == (1, "audit", "check")
    assert (ours.holdouts, theirs.verdict) == (("theft_keylogging",), "REJECTED")
    for run in ours, theirs:
        x, y = run.arrays("train")
        assert len(x) == len(y) == run.measurements.split.rows.train
        assert run.context.baselines and run.context.health.features
    assert len(load_probes(ours).findings) == 11


def test_the_bench_and_the_cross_study_open_whole(stored):
    (bench,) = list_benches(stored / "audit")
    assert [result.model for result in bench.results] == ["logistic", "lightgbm"]
    for path in (stored / "audit/models").rglob("*.parquet"):
        assert pl.read_parquet(path).height
    assert len(load_cross(stored / "cross").pairs) == 4


def test_the_source_and_the_bundle_still_give_the_run(stored, tmp_path):
    assert verify(stored / "audit", stored / "source").intact
    assert verify(stored / "bundle.zip", stored / "source").intact
    again = audit(stored / "source", tmp_path / "run", config=stored / "audit/meta/config.toml")
    assert again.proof.assignment_sha256 == load_run(stored / "audit").proof.assignment_sha256
