"""Whatever reads a run refuses one that was changed, even if its manifest was changed to match."""

import json
import shutil

import polars as pl
import pytest
from engine import ROLES, traffic, update_manifest

from splitproof.core import (
    InputError,
    audit,
    bench,
    bundle,
    export,
    load_run,
    probe,
    report,
    verify,
)
from splitproof.core.gates.verdict import Judgement, judge
from splitproof.core.models.results import list_benches
from splitproof.core.runs.contracts import differences

SUMMARY = "meta/final_metric_summary.json"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sealed")
    traffic(devices=4, rows=300).write_csv(folder / "t.csv")
    return audit(folder / "t.csv", folder / "run", **ROLES)


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original.path, tmp_path / "run")


def forge_verdict(run):
    (run / SUMMARY).write_text((run / SUMMARY).read_text().replace('"REJECTED"', '"ACCEPTED"'))


def forge_measurements(run):
    """The target ratios become the actual ones, and the verdict follows from that."""
    opened = load_run(run)
    split = opened.measurements.split
    rows = split.rows.train, split.rows.validation, split.rows.test
    split = split.model_copy(update={"ratios": tuple(n / sum(rows) for n in rows)})
    measured = opened.measurements.model_copy(update={"split": split})
    forged = {"measurements": measured, "judgement": judge(measured)}
    assert (opened.verdict, forged["judgement"].verdict) == ("REJECTED", "ACCEPTED")
    (run / SUMMARY).write_text(opened.summary.model_copy(update=forged).model_dump_json())


def rewrite(name, change):
    return lambda run: change(pl.read_parquet(run / name)).write_parquet(run / name)


EDITS = {
    "verdict": forge_verdict,
    "measurements": forge_measurements,
    "values": rewrite("data/values-00000.parquet", lambda f: f.with_columns(pl.col("size") + 1)),
    "labels": rewrite("data/tags-00000.parquet", lambda f: f.reverse()),
    "assignments": rewrite(
        "meta/assignments.parquet", lambda f: f.with_columns(pl.col("split").reverse())
    ),
    "shard": rewrite("shards/train/part-00000.parquet", lambda f: f.head(5)),
}
USES = {
    "bench": lambda run, out: bench(run, ["logistic"]),
    "probe": lambda run, out: probe(run),
    "export": lambda run, out: export(run, out, format="parquet"),
    "report": report,
    "bundle": bundle,
    "audit": audit,
    "arrays": lambda run, out: load_run(run).arrays("train"),
    "dashboard": lambda run, out: load_run(run).index_key,
}


@pytest.mark.parametrize("is_covered_up", [False, True])
@pytest.mark.parametrize("edit", EDITS)
def test_nothing_uses_a_changed_run(run, tmp_path, edit, is_covered_up):
    EDITS[edit](run)
    if is_covered_up:
        update_manifest(run)
    assert verify(run).intact is False
    for name, use in USES.items():
        with pytest.raises(InputError, match="has changed since it was sealed"):
            use(run, tmp_path / name)
        assert not (tmp_path / name).exists()


def test_a_verdict_that_its_measurements_do_not_give_is_never_read(run):
    forge_verdict(run)
    update_manifest(run)
    with pytest.raises(InputError, match="verdict is 'ACCEPTED', not 'REJECTED'"):
        _ = load_run(run).verdict


def test_an_open_run_notices_a_later_edit(run):
    opened = load_run(run)
    assert len(opened.rows("train")) == 600
    EDITS["values"](run)
    with pytest.raises(InputError, match=r"values-00000\.parquet was changed"):
        opened.rows("train")


def test_a_run_from_elsewhere_is_measured_again_only_once(run, original, tmp_path, monkeypatch):
    from splitproof.core.runs import verification

    calls, derive = [], verification.derive
    monkeypatch.setattr(verification, "derive", lambda *given: calls.append(1) or derive(*given))
    load_run(run).rows("train")
    assert not calls
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "elsewhere"))
    for _ in range(2):
        load_run(run).rows("train")
    assert len(calls) == 1


def test_changed_predictions_are_neither_read_nor_reported(run, tmp_path):
    stored = bench(run, ["logistic"])
    assert f"models/{stored.id}" in verify(run).only_hashed
    name = stored.results[0].predictions
    rewrite(name, lambda f: f.head(5))(stored.path)
    with pytest.raises(InputError, match="has changed"):
        list_benches(run)[0].predictions_file(name)
    with pytest.raises(InputError, match=f"models/{stored.id}/{name} was changed"):
        report(run, tmp_path / "report.html")
    assert len(load_run(run).rows("train")) == 600


def test_verify_says_what_it_only_hashed(run, original, tmp_path):
    probe(run)
    assert "Only hashed, not computed again: probes/" in verify(run).contracts["artifact"].reason
    found = verify(bundle(run, tmp_path / "b.zip"), original.path.parent / "t.csv")
    assert found.intact
    assert "Only hashed, not computed again: report.html" in found.contracts["artifact"].reason


def test_a_forged_chance_level_is_caught(run):
    summary = json.loads((run / SUMMARY).read_text())
    summary["measurements"]["features"][0]["emitted_device"]["chance"] += 0.001
    (run / SUMMARY).write_text(json.dumps(summary))
    update_manifest(run)
    assert verify(run).contracts["scientific_gate"].checks["chance levels"]


def test_a_field_of_a_later_release_is_compared_only_where_it_was_stored(original):
    class Later(Judgement):
        later: dict[str, str] | None = None

    fields = original.summary.judgement.model_dump()
    fresh = Later(**fields, later={"leakage": "PASS"})
    assert not list(differences(Later(**fields), fresh))
    assert list(differences(Later(**fields, later={"leakage": "FAIL"}), fresh))
    del fields["gates"]["device_overlap"]["by_construction"]
    assert list(differences(Later(**fields), fresh))
