import os

import numpy as np
import polars as pl
import pytest
from engine import ROLES, assignments, device_splits, from_counts, previewed, splitproof, traffic

from splitproof.core import InputError, audit, load_run

EVERYWHERE = {(f"d{n}", name): 40 for n in range(7) for name in ("benign", "dos")}


def facts(frame, **options):
    return previewed(frame, **options).measurements.split


def test_two_devices_are_refused_with_the_alternatives_and_three_get_a_split_each(tmp_path):
    with pytest.raises(InputError, match=r"only 2 \(d00, d01\).*--split stratified"):
        audit(traffic(devices=2), tmp_path / "run", **ROLES)
    assert list(tmp_path.iterdir()) == []
    run = audit(traffic(devices=3), tmp_path / "run", **ROLES)
    assert sorted(device_splits(run).values()) == ["test", "train", "validation"]


def test_a_device_with_most_rows_trains_and_is_named():
    frame = from_counts(
        {
            (d, c): rows
            for d, rows in [("big", 400), ("b", 50), ("c", 50)]
            for c in ("benign", "dos")
        }
    )
    gate = previewed(frame).judgement.gates["ratio_drift"]
    assert (gate.status, gate.value, gate.culprits) == ("FAIL", pytest.approx(10), ("big",))
    assert "big (80% of the rows)" in gate.reason


def test_a_class_on_one_device_trains_and_its_absence_is_reported():
    result = previewed(from_counts(EVERYWHERE | {("d3", "scan"): 30}))
    scan = next(entry for entry in result.measurements.split.classes if entry.name == "scan")
    assert scan.rows.train == 30
    assert result.judgement.gates["class_support"].culprits == ("scan",)


def test_holdout_devices_go_to_test_whole_where_that_is_feasible():
    split = facts(from_counts(EVERYWHERE | {("d3", "xss"): 9}), holdout="XSS")
    assert (split.zero_day.mode, split.zero_day.seen_device_share) == ("device_level", 0)
    assert next(device for device in split.devices if device.name == "d3").rows.test == 89


def test_the_fallback_names_its_cause_and_claims_no_new_devices():
    frame = from_counts(EVERYWHERE | {("d3", "xss"): 9, ("d3", "scan"): 95, ("d4", "scan"): 5})
    zero_day = facts(frame, holdout="xss").zero_day
    assert (zero_day.mode, zero_day.blocked_by) == ("row_level_fallback", ("scan",))
    assert (zero_day.rows.test, zero_day.seen_device_share) == (9, 1)
    assert facts(frame, holdout="xss", min_train_share=0).zero_day.mode == "device_level"


def test_device_level_needs_a_device_left_for_validation():
    frame = from_counts(
        {("a", "benign"): 50, ("b", "dos"): 50, ("c", "benign"): 50, ("c", "xss"): 5}
    )
    assert "no device for validation" in facts(frame, holdout="xss").zero_day.reason


def test_holdouts_of_unknown_device_are_not_called_device_level():
    frame = from_counts(EVERYWHERE | {(None, "xss"): 9})
    assert facts(frame, holdout="xss").zero_day.mode == "row_level_fallback"


@pytest.mark.parametrize(
    ("holdout", "cause"),
    [("benign", "is benign"), (["dos", "scan"], "every attack"), ("scam", "did you mean 'scan'")],
)
def test_impossible_holdouts_are_refused(holdout, cause):
    with pytest.raises(InputError, match=cause):
        previewed(traffic(rows=9), holdout=holdout)


def test_a_family_holds_out_all_its_classes():
    frame = traffic(rows=12, classes=("benign", "dos", "xss", "sqli"))
    split = facts(frame, holdout="web", families={"xss": "Web", "sqli": "Web"})
    assert split.zero_day.holdouts == ("sqli", "xss")


def test_twins_are_quarantined_but_holdout_twins_never(tmp_path):
    frame = traffic(devices=7, rows=60, classes=("benign", "dos", "xss")).with_columns(
        size=0.0, noise=pl.when(pl.int_range(pl.len()) % 60 < 30).then(1.0).otherwise("noise")
    )
    run = audit(frame, tmp_path / "run", holdout="xss", **ROLES)
    rows = assignments(run)
    assert rows.filter(pl.col("class") == "xss")["split"].to_list() == ["test"] * 140
    assert run.measurements.split.quarantine_reasons == {"validation_twin": 20, "test_twin": 20}
    assert run.measurements.test_twin_share == 0.5
    assert sum(c.conflicting_twins for c in run.measurements.split.classes if c.is_known) == 20
    assert run.judgement.gates["twin_share"].all_rows == pytest.approx(100 * 70 / 160)


@pytest.mark.parametrize("split", ["device", "stratified"])
def test_the_order_of_rows_and_files_changes_nothing(tmp_path, split):
    frame = traffic(devices=30, rows=40).sample(fraction=0.6, seed=1)
    found = []
    for name, rows in ("a", frame), ("b", frame.sample(fraction=1, shuffle=True, seed=2)):
        (tmp_path / name).mkdir()
        for number, piece in enumerate(rows.iter_slices(500 if name == "a" else 130)):
            piece.write_csv(tmp_path / name / f"{number}.csv")
        run = audit(tmp_path / name, tmp_path / f"run-{name}", split=split, **ROLES)
        found.append(sorted(run.rows("test", ["noise"]).values["noise"]))
    assert found[0] == found[1] != []


def test_the_thread_count_changes_nothing(tmp_path):
    traffic(devices=30, rows=40).sample(fraction=0.6, seed=1).write_csv(tmp_path / "t.csv")
    single = dict.fromkeys(
        ["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "SPLITPROOF_THREADS"], "1"
    )
    options = ["--label", "label", "--device", "device", "--out", tmp_path / "one"]
    splitproof(
        "audit",
        tmp_path / "t.csv",
        *options,
        env=os.environ | single | {"SPLITPROOF_HOME": str(tmp_path / "home")},
    )
    many = audit(tmp_path / "t.csv", tmp_path / "many", **ROLES)
    one = load_run(tmp_path / "one")
    assert (one.proof, one.summary, one.index_key) == (many.proof, many.summary, many.index_key)


def test_without_devices_the_split_is_stratified_and_keeps_twins_together(tmp_path):
    frame = traffic().drop("device").with_columns(pl.col("noise").round(3))
    run = audit(frame, tmp_path / "run", label="label")
    split = run.measurements.split
    assert (split.kind, split.rows.quarantine, split.before_repair.jaccard) == ("stratified", 0, 0)
    for entry in split.classes:
        assert entry.rows.train / entry.rows.total == pytest.approx(0.7, abs=0.005)
    assert not run.judgement.is_accepted


def test_a_time_split_trains_on_the_past(tmp_path):
    times = np.random.default_rng(0).integers(0, 500, 8000) + 1.6e9
    frame = traffic().with_columns(ts=pl.Series(times).scatter(0, None))
    run = audit(frame, tmp_path / "run", split="time", time="ts", **ROLES)
    train, validation, test = (run.rows(s).tags["time"] for s in ("train", "validation", "test"))
    assert train.max() < validation.min() <= validation.max() < test.min()
    assert run.measurements.split.quarantine_reasons == {"unknown_time": 1}
    assert run.judgement.gates["device_overlap"].status == "FAIL"
    with pytest.raises(InputError, match="needs times"):
        previewed(traffic(rows=9), split="time")


def test_a_file_split_keeps_files_whole(tmp_path):
    (tmp_path / "data").mkdir()
    for number, piece in enumerate(traffic(rows=30).iter_slices(60)):
        piece.write_csv(tmp_path / "data" / f"{number}.csv")
    rows = assignments(audit(tmp_path / "data", tmp_path / "run", split="file", **ROLES))
    assert rows.select("source_file", "split").n_unique() == 10
    assert rows["split"].n_unique() == 3
    with pytest.raises(InputError, match="needs three files"):
        previewed(traffic(rows=9), split="file")
