import pytest
from engine import ROLES, previewed, traffic

from splitproof.core import audit, demo, preview
from splitproof.core.datasets import index
from splitproof.core.datasets.index import load_index
from splitproof.core.datasets.profile import ReadOptions
from splitproof.core.features.selection import Guards
from splitproof.core.gates.verdict import judge
from splitproof.core.runs.config import Config
from splitproof.core.runs.contracts import differences
from splitproof.core.runs.preview import guard_sweep, rank_holdouts, threshold_grid


@pytest.fixture(scope="module")
def diad(tmp_path_factory):
    return demo(tmp_path_factory.mktemp("demo"), only=["diad"])["diad"]


@pytest.fixture
def small_sample(monkeypatch, tmp_path):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(index, "SAMPLE_ROWS", 12_000)
    monkeypatch.setattr("splitproof.core.runs.preview.SCREENING_ROWS", 4_000)


@pytest.mark.parametrize("split", ["device", "stratified", "random"])
def test_a_preview_of_a_whole_sample_is_the_sealed_run(tmp_path, split):
    frame = traffic(rows=90, classes=("benign", "dos", "xss"))
    frame = frame.with_columns(frame["noise"].round(3))
    options = {"split": split, "holdout": "xss"}
    run = audit(frame, tmp_path / "run", **options, **ROLES)
    assert list(differences(run.measurements, previewed(frame, **options).measurements)) == []


def assert_sealed_within_bounds(source, folder, **options):
    estimate, run = preview(source, **options), audit(source, folder, **options)
    assert estimate.measurements.sample_rows == 12_000
    assert list(differences(run.measurements.split, estimate.measurements.split)) == []
    for name, sealed in run.judgement.gates.items():
        gate = estimate.judgement.gates[name]
        if None not in (gate.value, sealed.value):
            low, high = gate.bounds or (gate.value, gate.value)
            assert low - 1e-9 <= sealed.value <= high + 1e-9, name
        assert gate.status in (sealed.status, "NOT_CHECKED"), name
    sure = {c.name: c.retained for c in estimate.measurements.selection if c.is_sure}
    assert sure and sure == {name: name in run.retained for name in sure}
    return estimate, run


def test_on_the_synthetic_corpus_estimates_hold_the_sealed_values(diad, tmp_path, small_sample):
    estimate, run = assert_sealed_within_bounds(diad, tmp_path / "run")
    assert estimate.judgement.gates["fdss"].too_close
    assert (estimate.judgement.verdict, run.verdict) == ("INCOMPLETE", "ACCEPTED")
    assert run.measurements.split.zero_day.mode == "row_level_fallback"
    baselines = {baseline.name: baseline for baseline in run.context.baselines}
    assert baselines["random"].spread("device_overlap")[0] > 50
    for naive in "random", "simple_device":
        assert baselines[naive].spread("zero_day_purity")[0] < 100
        assert baselines[naive].spread("signature_jaccard")[0] > 0.0002
        assert baselines[naive].spread("dfdi")[0] > 0.1


@pytest.mark.parametrize("guards", [{}, {"dfdi": 0.5, "fdss": 0.6}])
def test_on_real_data_estimates_hold_the_sealed_values(real, tmp_path, small_sample, guards):
    assert_sealed_within_bounds(real / "cicids2017_improved", tmp_path / "run", guards=guards)


def test_a_split_of_the_sample_alone_passes_nothing(small_sample):
    judgement = previewed(traffic(rows=1000), split="random").judgement
    assert "PASS" not in {gate.status for gate in judgement.gates.values()}


def test_sweeps_agree_with_judging_each_point():
    measured = previewed(traffic(), guards={"fdss": 0.1}).measurements
    grid = threshold_grid(measured, Config(), {"fdss": [0, 0.5], "ais": [0.5, 1.1]})
    assert [point.verdict for point in grid] == ["REJECTED", "REJECTED", "ACCEPTED", "REJECTED"]
    assert all(judge(measured, point.thresholds).verdict == point.verdict for point in grid)
    assert [point.kept for point in guard_sweep(measured, Config(), "fdss", [0.001, 0.1])] == [1, 2]
    strict = previewed(traffic(), guards={"fdss": 0.001}).measurements
    assert measured.with_guards(Guards(fdss=0.001)) == strict


def test_holdouts_are_ranked_by_feasibility():
    frame = traffic(rows=40, classes=("benign", "dos", "scan", "xss"))
    frame = frame.filter((frame["label"] != "xss") | (frame["device"] == "d07"))
    ranked = rank_holdouts(load_index(frame, ReadOptions(**ROLES)), Config())
    assert [(choice.name, choice.mode) for choice in ranked] == [
        ("xss", "device_level"), ("dos", "row_level_fallback"), ("scan", "row_level_fallback"),
    ]  # fmt: skip
    assert ranked[0].forced_share == pytest.approx(40 / 610)
