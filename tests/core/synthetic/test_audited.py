import pytest

from splitproof.core import audit, demo
from splitproof.core.gates.verdict import GATES
from splitproof.core.probes.probe import PROBES, context_of


@pytest.fixture(scope="module")
def diad(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diad")
    return audit(demo(folder, only="diad")["diad"], folder / "run")


def test_the_governed_split_passes_every_gate_through_the_fallback(diad):
    assert diad.judgement.headline == "ACCEPTED"
    assert {gate.status for gate in diad.judgement.gates.values()} == {"PASS"}
    assert diad.measurements.split.zero_day.mode == "row_level_fallback"
    assert (diad.card.synthetic, len(diad.card.classes)) == (True, 28)


@pytest.mark.parametrize("name", ["random", "simple_device"])
def test_each_naive_split_fails_for_every_seed(diad, name):
    (baseline,) = [one for one in diad.context.baselines if one.name == name]
    assert len(baseline.trials) == 5
    for trial in baseline.trials:
        for gate in "signature_jaccard", "twin_share", "dfdi":
            assert not GATES[gate].meets(trial[gate], GATES[gate].default)


def test_the_leaks_are_dropped_and_what_is_left_can_be_learnt(diad):
    assert not {"ttl", "inter_arrival_time", "channel_1_mean"} & set(diad.retained)
    subject = context_of(diad)
    assert PROBES["clock"](subject).columns == ("inter_arrival_time",)
    inflation = PROBES["inflation"](subject)
    assert inflation.status == "FLAG"
    assert inflation.steps[-1].score > 0.75


@pytest.mark.parametrize(
    ("name", "classes", "devices"), [("ciciot2023", 34, 0), ("bot-iot", 11, 10), ("n-baiot", 11, 9)]
)
def test_the_other_corpora_are_recognised(tmp_path, name, classes, devices):
    run = audit(demo(tmp_path, 1500, only=name)[name], tmp_path / "run")
    assert run.card.profile and run.card.synthetic
    assert [entry.resolved for entry in run.card.classes] == [True] * classes
    assert sum(entry.benign for entry in run.card.classes) == 1
    assert run.measurements.split.device_counts["input"] == devices
