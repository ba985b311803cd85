"""On real files, every gate equals a plain computation from the emitted rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference

from splitproof.core import audit, check, verify
from splitproof.core.datasets.profile import list_profiles

LOOSE = {"guards": {"dfdi": 1, "fdss": 2}}


def assert_gates_equal_the_reference(run):
    found = {
        name: gate.value for name, gate in run.judgement.gates.items() if gate.value is not None
    }
    assert found == pytest.approx(reference.gate_values(run), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ton_iot", {"holdout": "xss"}),
        ("nf_ton_iot_v2", {"holdout": "xss"}),
        ("nf_bot_iot_v2", {}),
        ("n_baiot/three_devices", {}),
        ("nf_ton_iot_v2", {"holdout": "xss", **LOOSE}),
        ("nf_ton_iot_v2", {"split": "random"}),
        ("iot23/csv_9_captures", {"split": "time", "guards": {"dfdi": 1, "fdss": 0.5}}),
    ],
)
def test_an_audit_is_sealed_intact_and_right(real, tmp_path, name, options):
    run = audit(real / name, tmp_path / "run", **options)
    assert_gates_equal_the_reference(run)
    assert verify(run.path).intact
    for gate in run.judgement.gates.values():
        assert gate.status not in ("FAIL", "NOT_CHECKED") or (gate.reason and gate.advice)


def test_the_quarantine_is_what_a_plain_join_gives(real, tmp_path):
    run = audit(real / "nf_ton_iot_v2", tmp_path / "run", holdout="xss")
    rows, _ = reference.load(run)
    assigned = rows["split"].where(rows["split"] != "quarantine", rows["reason"].str[:-5])
    train, validation = (rows["signature"][assigned == name] for name in ("train", "validation"))
    in_train, in_validation = rows["signature"].isin(train), rows["signature"].isin(validation)
    expected = ((assigned == "validation") & in_train) | (
        (assigned == "test") & (in_train | in_validation)
    )
    assert ((rows["split"] == "quarantine") == (expected & rows["known"])).all()
    assert run.measurements.test_twin_share == in_train[(assigned == "test") & rows["known"]].mean()


def test_the_papers_holdouts_have_its_row_count(real):
    totals = pl.read_csv(real / "cic_iot_diad_2024/third_party_stats/packet_class_totals.csv")
    rows = {name.lower(): count for name, count in totals["class_folder", "rows"].rows()}
    holdouts = next(p for p in list_profiles() if "diad" in p.name and p.holdouts).holdouts
    assert sum(rows[name] for name in holdouts) == 73_450


@pytest.mark.parametrize(
    ("name", "patterns", "device"),
    [
        ("bot_iot/best10_19col", ("Training_*", "Test_*"), "saddr"),
        ("ciciomt2024", ("train/*", "test/*"), None),
    ],
)
def test_check_counts_what_a_plain_join_of_the_published_files_does(
    real, tmp_path, name, patterns, device
):
    files = [sorted((real / name).glob(pattern)) for pattern in patterns]
    run = check(*files, tmp_path / "run")
    train, test = (pd.concat([pd.read_csv(f) for f in side]) for side in files)
    columns = list(run.proof.signature_columns)
    twins = test[columns].round(6).merge(train[columns].round(6).drop_duplicates())
    assert sum(entry.test_twins for entry in run.measurements.split.classes) == len(twins)
    shared = len(set(train[device]) & set(test[device])) if device else None
    assert run.judgement.gates["device_overlap"].value == shared
    assert run.measurements.split.rows.model_dump() == {
        "train": len(train),
        "validation": 0,
        "test": len(test),
        "quarantine": 0,
    }
    assert_gates_equal_the_reference(run)
    assert verify(run.path, real / name).intact


def test_one_twin_among_a_million_rows_is_found(tmp_path):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "a": rng.random(10**6),
            "b": rng.random(10**6),
            "label": rng.choice(["benign", "dos"], 10**6),
        }
    )
    train, test = frame[:800_000], pl.concat([frame[800_000:], frame[654_321]])
    run = check(train, test, tmp_path / "run", label="label")
    assert run.rows("test", where=pl.col("train_twin")).tags["source_row"].to_list() == [200_000]
    assert run.judgement.gates["twin_share"].value == pytest.approx(100 / 200_001)
