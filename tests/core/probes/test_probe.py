import json

import pytest
from desk import sealed, traffic
from typer.testing import CliRunner

from splitproof.core import InputError, audit, probe, verify
from splitproof.core.cli.main import build
from splitproof.core.probes.probe import PROBES, context_of
from splitproof.core.probes.results import ProbeResult, load_probes, store_probes


@pytest.fixture
def run(tmp_path):
    return sealed(traffic(rows=900), tmp_path / "run")


def test_the_command_stores_what_it_prints_and_leaves_the_run_intact(run):
    assert load_probes(run) is None
    outcome = CliRunner().invoke(build("probe"), ["probe", str(run.path), "--json"])
    printed = json.loads(outcome.stdout)
    assert outcome.exit_code == 0
    assert printed == load_probes(run).model_dump(mode="json")
    assert {"code", "status", "columns", "value", "message"} <= printed["findings"][0].keys()
    assert verify(run).intact
    assert probe(run).model_dump(mode="json") == printed
    assert len(list(run.path.glob("probes/*/probes.json"))) == 1


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"format_version": 2}, "newer Splitproof"),
        ({"findings": 3}, "no readable probes.json"),
        ({"run_id": "other"}, "has changed"),
        ({"findings": []}, "has changed"),
    ],
)
def test_an_edited_result_is_refused_and_breaks_the_seal(run, edit, cause):
    probe(run)
    (file,) = run.path.glob("probes/*/probes.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | edit))
    with pytest.raises(InputError, match=cause):
        load_probes(run)
    assert not verify(run).intact


def test_another_runs_result_is_refused(run):
    store_probes(run, ProbeResult(run_id="other", seed=0, sample_rows=0, input_rows=0, findings=()))
    with pytest.raises(InputError, match="belongs to another run"):
        load_probes(run)


def test_a_repeat_of_an_earlier_seed_becomes_the_newest_result(run):
    for seed in 0, 1, 0:
        store_probes(
            run, ProbeResult(run_id=run.run_id, seed=seed, sample_rows=1, input_rows=1, findings=())
        )
        assert load_probes(run).seed == seed
    assert len(list(run.path.glob("probes/*"))) == 2
    assert verify(run).intact


def test_a_folder_that_is_no_run_gets_one_sentence(tmp_path):
    outcome = CliRunner().invoke(build("probe"), ["probe", str(tmp_path)])
    assert outcome.exit_code == 2
    assert "not a sealed run" in outcome.stderr


def on_real(real, tmp_path, name, *codes):
    context = context_of(audit(real / name, tmp_path / "run"))
    findings = [PROBES[code](context) for code in codes]
    assert {finding.status for finding in findings} == {"FLAG"}
    return findings


def test_the_clock_in_n_baiot(real, tmp_path):
    (clock,) = on_real(real, tmp_path, "n_baiot/three_devices", "clock")
    assert set(clock.columns) == {f"HH_jit_L{d}_mean" for d in (5, 3, 1, 0.1, 0.01)}


def test_the_single_attacker_and_the_overflow_in_cicids2017(real, tmp_path):
    sender, values = on_real(real, tmp_path, "cicids2017_improved", "confounding", "validity")
    assert "172.16.0.1 alone sends 12" in sender.message
    assert values.columns == ("Fwd Header Length", "Bwd Header Length")


def test_the_twins_in_nf_ton_iot(real, tmp_path):
    twins, *_ = on_real(real, tmp_path, "nf_ton_iot_v2", "twins", "label_conflict", "inflation")
    assert twins.value > 0.69
