"""Runs and bundles that 0.3.0 sealed from synthetic data, under code that has moved on since."""

import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from engine import update_manifest
from typer.testing import CliRunner

from splitproof.core import InputError, audit, bundle, load_run, report, verify
from splitproof.core.cli.main import build
from splitproof.core.gates.gate import GateValue
from splitproof.core.gates.verdict import GATES, RULES, current_rules
from splitproof.core.reports.output import zipped

SUMMARY = "meta/final_metric_summary.json"
OPTIONS = {"label": "label", "device": "device", "guards": {"fdss": 2, "dfdi": 0.3}}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))
    with zipfile.ZipFile(Path(__file__).with_name("release-0.3.0.zip")) as archive:
        archive.extractall(tmp_path / "stored")
    return tmp_path / "stored"


@pytest.fixture
def source(stored):
    return stored / "synthetic.csv"


def use_another_stream(monkeypatch):
    def other(seed=None):
        return np.random.Generator(np.random.SFC64(seed))

    monkeypatch.setattr(np.random, "default_rng", other)


def change_the_rules(monkeypatch):
    """A new hard gate that every run fails, and a default under which these runs pass another."""
    added = replace(GATES["fls"], id="later", title="Later", read=lambda _: GateValue(value=1))
    monkeypatch.setitem(GATES, "later", added)
    monkeypatch.setitem(GATES, "fdss", replace(GATES["fdss"], default=1.5))


def edit_json(path, edit):
    content = json.loads(path.read_text())
    edit(content)
    path.write_text(json.dumps(content))


def edit_bundle(path, edit):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    edit(claim := json.loads(files["bundle.json"]))
    path.write_bytes(zipped((files | {"bundle.json": json.dumps(claim)}).items()))


def statuses(found):
    return {name: one.status for name, one in found.contracts.items() if one.status != "PASS"}


def test_the_catalog_has_its_entry_in_the_rules():
    assert current_rules() in RULES, "A gate or default changed: add an entry to rules.RULES."
    assert all(defaults.keys() <= GATES.keys() for defaults in RULES.values())


@pytest.mark.parametrize("name", ["search", "search.zip"])
def test_it_keeps_its_verdict_under_later_rules(stored, source, name, monkeypatch):
    before = verify(stored / name, source)
    change_the_rules(monkeypatch)
    found = verify(stored / name, source)
    assert (found.intact, found.headline) == (True, before.headline)
    reason = found.contracts["gates" if name.endswith("zip") else "scientific_gate"].reason
    assert "later was added later" in reason
    assert "fdss was 0.02 and is now 1.5" in reason


def test_it_opens_and_is_handed_over_under_later_rules(stored, source, tmp_path, monkeypatch):
    change_the_rules(monkeypatch)
    run = load_run(stored / "search")
    gates = run.judgement.gates
    assert (gates["later"].status, gates["fdss"].status) == ("NOT_APPLICABLE", "FAIL")
    assert gates["fdss"].threshold == run.config.thresholds["fdss"] == 0.02
    assert "REJECTED" in report(run, tmp_path / "report.html").read_text()
    assert verify(bundle(run, tmp_path / "new.zip"), source).intact


@pytest.mark.parametrize("is_later", [False, True])
def test_a_deleted_gate_is_caught(stored, source, is_later, monkeypatch):
    if is_later:
        change_the_rules(monkeypatch)
    edit_json(stored / "search" / SUMMARY, lambda s: s["judgement"]["gates"].pop("fls"))
    table = stored / "search/tables/final_scientific_flags.csv"
    lines = table.read_text().splitlines(keepends=True)
    table.write_text("".join(line for line in lines if not line.startswith("fls,")))
    update_manifest(stored / "search")
    assert statuses(verify(stored / "search"))["scientific_gate"] == "FAIL"
    edit_bundle(stored / "search.zip", lambda claim: claim["gates"].pop("fls"))
    assert statuses(verify(stored / "search.zip", source)) == {"gates": "FAIL"}


def test_a_new_run_cannot_shed_a_new_gate_by_claiming_the_old_rules(source, tmp_path, monkeypatch):
    change_the_rules(monkeypatch)
    run = audit(source, tmp_path / "run", thresholds={"fdss": 1}, **OPTIONS)
    assert (run.judgement.gates["later"].status, verify(run).intact) == ("FAIL", True)

    def shed(summary):
        del summary["judgement"]["gates"]["later"], summary["judgement"]["rules"]
        summary["judgement"]["loosened"] = {"fdss": 1}

    edit_json(run.path / SUMMARY, shed)
    update_manifest(run.path)
    assert verify(run.path).contracts["artifact"].checks["run id"]
    with pytest.raises(InputError, match="has changed"):
        _ = load_run(run.path).verdict


@pytest.mark.parametrize("name", ["search", "search.zip", "random", "random.zip"])
def test_it_verifies_whatever_numpy_draws(stored, source, name, monkeypatch):
    use_another_stream(monkeypatch)
    assert verify(stored / name, source).intact


def test_the_fixture_needs_the_search_and_its_draws(stored, source, tmp_path):
    ours, theirs = (load_run(stored / name) for name in ("search", "other-stream"))
    assert ours.config == theirs.config
    assert ours.proof.assignment_sha256 != theirs.proof.assignment_sha256
    again = audit(source, tmp_path / "run", config=ours.config)
    assert again.proof.assignment_sha256 == ours.proof.assignment_sha256


def test_one_sealed_with_another_stream_is_not_called_altered(stored, source):
    alone = verify(stored / "other-stream")
    assert alone.intact
    assert any("chance levels" in part for part in alone.only_hashed)
    for name, unchecked in ("other-stream", ["source"]), ("other-stream.zip", ["split", "gates"]):
        found = verify(stored / name, source)
        assert (found.intact, found.verdict) == (None, "UNVERIFIED")
        assert statuses(found) == dict.fromkeys(unchecked, "NOT_CHECKED")
        assert "numpy" in found.contracts[unchecked[0]].reason
    words = ["verify", str(stored / "other-stream"), "--source", str(source)]
    shown = CliRunner().invoke(build("verify"), words)
    assert (shown.exit_code, "INCONCLUSIVE" in shown.output) == (1, True)


@pytest.mark.parametrize("split", ["device", "random"])
def test_a_new_run_and_bundle_need_no_generator_stream(source, tmp_path, split, monkeypatch):
    def sealed(name, **more):
        return audit(source, tmp_path / name, split=split, **OPTIONS | more)

    # A guard on the very edge, so that another chance level selects other features.
    size = next(f for f in sealed("first").measurements.features if f.name == "size")
    edge = size.device.value - size.device.chance
    runs = [sealed(f"edge{n}", guards={"fdss": 2, "dfdi": edge + n * 1e-9}) for n in (1, -1)]
    assert ["size" in run.retained for run in runs] == [True, False]
    bundles = [bundle(run, tmp_path / f"{run.run_id}.zip") for run in runs]
    use_another_stream(monkeypatch)
    assert sealed("again").proof.assignment_sha256 == runs[0].proof.assignment_sha256
    assert all(verify(one, source).intact for one in [*runs, *bundles])


def read_otherwise(monkeypatch, **options):
    """As if a later release read the same bytes in another way."""
    from splitproof.core.datasets import loading

    read = loading.read_listing
    monkeypatch.setattr(
        loading,
        "read_listing",
        lambda found, given, progress: read(found, given.model_copy(update=options), progress),
    )


@pytest.mark.parametrize(
    "reading",
    [{"drop": ("noise",)}, {"label": "no such column"}],
    ids=str,
)
def test_the_same_bytes_read_otherwise_are_not_called_altered(
    stored, source, tmp_path, reading, monkeypatch
):
    new = audit(source, tmp_path / "new", holdout="xss", **OPTIONS)
    read_otherwise(monkeypatch, **reading)
    for name, contract in ("search", "source"), ("search.zip", "split"):
        found = verify(stored / name, source)
        assert (found.intact, found.verdict) == (None, "UNVERIFIED")
        assert "reads them differently" in found.contracts[contract].reason
    # The reader that sealed this one is today's, so there is no such excuse.
    assert verify(new, source).intact is False


@pytest.mark.parametrize("name", ["flag", "points", "points.zip"])
def test_what_the_release_misread_is_neither_passed_nor_called_altered(stored, name):
    assert verify(stored / Path(name).stem).intact
    found = verify(stored / name, stored / f"synthetic-{Path(name).stem}.csv")
    assert (found.intact, found.verdict) == (None, "UNVERIFIED")
    assert any("reads them differently" in one.reason for one in found.contracts.values())


def test_only_a_new_bundle_records_which_class_is_benign(stored, tmp_path):
    source = stored / "synthetic-flag.csv"
    old = verify(stored / "flag.zip", source).contracts["split"].reason
    assert "Not compared" in old and "counts as benign: 1." in old
    new = verify(bundle(stored / "flag", tmp_path / "new.zip"), source)
    assert new.intact is None
    assert "benign_classes" in new.contracts["split"].reason


def test_an_old_one_still_fails_on_other_bytes_and_edited_claims(stored, source, tmp_path):
    changed = shutil.copy(source, tmp_path / "synthetic.csv")
    changed.write_text(changed.read_text().replace("dos", "scan", 1))
    for name in "search", "search.zip":
        assert statuses(verify(stored / name, changed))["source"] == "FAIL"
    for edit in (
        lambda claim: claim.update(verdict="ACCEPTED"),
        lambda claim: claim["gates"]["fdss"].update(value=0.001, status="PASS"),
        lambda claim: claim["gates"]["ais"].update(threshold=0.1),
    ):
        edit_bundle(copy := shutil.copy(stored / "search.zip", tmp_path / "edited.zip"), edit)
        assert statuses(verify(copy, source)) == {"gates": "FAIL"}


def test_a_run_of_an_old_runs_data_keeps_its_reader(stored, source, tmp_path, monkeypatch):
    again = audit(stored / "search", tmp_path / "again")
    read_otherwise(monkeypatch, drop=("noise",))
    assert verify(again, source).intact is None


def test_it_gains_the_three_answers(stored):
    assert "summary" not in json.loads((stored / "search" / SUMMARY).read_text())["judgement"]
    run = load_run(stored / "search")
    assert run.judgement.gates["fdss"].status == run.summary.features == "FAIL"
    assert run.as_json()["summary"] == dict(run.judgement.summary)
    assert verify(run).intact


@pytest.mark.parametrize("is_old", [False, True])
def test_a_forged_answer_is_caught(stored, source, tmp_path, is_old):
    run = load_run(stored / "search") if is_old else audit(source, tmp_path / "run", **OPTIONS)
    forged = dict(run.judgement.summary) | {"features": "PASS"}
    edit_json(run.path / SUMMARY, lambda s: s["judgement"].update(summary=forged))
    update_manifest(run.path)
    assert "summary.features is 'PASS'" in verify(run.path).contracts["scientific_gate"].reason
    with pytest.raises(InputError, match="has changed"):
        _ = load_run(run.path).summary["features"]


def test_a_forged_answer_in_the_markdown_is_caught(source, tmp_path):
    run = audit(source, tmp_path / "run", **OPTIONS)
    file = run.path / "reports/preprocessing_summary.md"
    text = file.read_text()
    assert text.index("**Features: FAIL**") < text.index("**Verdict")
    file.write_text(text.replace("Features: FAIL", "Features: PASS"))
    update_manifest(run.path)
    assert "another answer on features" in verify(run.path).contracts["scientific_gate"].reason


def test_it_discloses_its_looser_guards(stored):
    found = verify(stored / "search")
    assert found.disclosures == load_run(stored / "search").judgement.disclosures
    assert "dfdi 0.3 (default 0.1), fdss 2 (default 0.02)" in found.disclosures[0]


def test_its_bundle_gains_the_answers_and_disclosures(stored, source):
    found, judgement = verify(stored / "search.zip", source), load_run(stored / "search").judgement
    assert (found.summary, found.disclosures) == (judgement.summary, judgement.disclosures)
