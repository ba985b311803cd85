import json

import numpy as np
import polars as pl
import pytest
from engine import ROLES, assignments, splitproof, traffic

from splitproof.core import InputError, audit, check, verify
from splitproof.core.measures.sampling import quotas

HOSTILE = ["<b>x", "![x](u)", "=1+1", "a_b%"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    frame = traffic(classes=("benign", "dos", "scan", "xss")).with_columns(pl.col("noise").round(3))
    return audit(frame.to_pandas(), tmp_path_factory.mktemp("runs") / "run", holdout="xss", **ROLES)


def test_every_input_row_is_in_exactly_one_shard(run):
    rows = assignments(run)
    assert rows["source_row"].to_list() == list(range(8000))
    for split, count in run.measurements.split.rows.model_dump().items():
        shard = pl.read_parquet(run.path / "shards" / split)
        assert shard["source_row"].equals(rows.filter(split=split)["source_row"])
        assert shard.height == count > 0


def test_arrays_are_the_shards_transformed_columns(run):
    x, y = run.arrays("train")
    shard = pl.read_parquet(run.path / "shards/train")
    np.testing.assert_array_equal(x, shard.select(pl.selectors.starts_with("x:")).to_numpy())
    assert y.tolist() == shard["class"].to_list()
    assert x.mean(axis=0) == pytest.approx(0, abs=1e-9)
    assert run.arrays("test", "binary", "all")[0].shape[1] == 2


def test_twins_on_the_retained_features_alone_are_counted(run):
    train, test = (pl.read_parquet(run.path / "shards" / name) for name in ("train", "test"))
    twins = test.join(train, on=run.retained, how="semi")
    expected = {
        name: (twins["class"] == name).sum() / rows
        for name, rows in test["class"].value_counts().rows()
    }
    assert run.context.retained_twin_share == pytest.approx(expected)


def test_a_sample_keeps_rare_classes_and_its_limit(run):
    assert quotas(np.array([100_000, 50_000, 7, 0]), 1000).tolist() == [628, 365, 7, 0]
    sample = run.rows("train", ["size"], limit=300)
    assert (len(sample), sample.total) == (300, run.measurements.split.rows.train)
    sizes = sample.tags["class"].replace_strict({"benign": 0.0, "dos": 10.0, "scan": 20.0})
    assert (sample.values["size"] // 10 * 10).to_list() == sizes.to_list()


def test_a_runs_own_settings_and_data_give_the_same_run(run, tmp_path):
    again = audit(run.path, tmp_path / "again", config=run.path / "meta/config.toml")
    assert (again.run_id, again.proof, again.summary) == (run.run_id, run.proof, run.summary)
    assert audit(run, tmp_path / "other", threshold={"ais": 0.9}).run_id != run.run_id


def test_a_checked_split_leads_to_the_governed_one(tmp_path):
    frame = traffic(rows=60).sample(fraction=1, shuffle=True, seed=0)
    theirs = check(
        frame[:800], frame[1000:], tmp_path / "check", validation=frame[800:1000], **ROLES
    )
    ours = audit(theirs, tmp_path / "audit")
    assert [r.judgement.gates["device_overlap"].value for r in (theirs, ours)] == [20, 0]
    assert verify(theirs).intact and verify(ours).intact


def test_a_folder_with_content_is_never_overwritten(run):
    with pytest.raises(InputError, match="never overwritten"):
        audit(traffic(rows=9), run.path, **ROLES)
    assert verify(run).intact


def test_awkward_names_stay_text_and_apart(tmp_path):
    frame = traffic(devices=4, classes=("benign", *HOSTILE)).rename({"label": "y"})
    frame = frame.with_columns(
        pl.col("device").replace({f"d0{n}": name for n, name in enumerate(HOSTILE)}),
        *(pl.col("size").alias(name) for name in ["family", "x:size", "^a.*$", "*", "a.b", "=cmd"]),
    )
    run = audit(frame, tmp_path / "[run]*", label="y", device="device", holdout="=1+1")
    assert {"family", "x:size", "(^a.*$)", "(*)", "a.b", "=cmd"} <= set(run.retained)
    assert run.arrays("train")[0].shape[1] == len(run.retained)
    assert verify(run.path).intact
    for table in (run.path / "tables").iterdir():
        cells = pl.read_csv(table, infer_schema=False, glob=False).to_numpy().ravel()
        assert not any(str(cell).startswith("=") for cell in cells), table.name
    assert "<b>" not in (run.path / "reports/dataset_card.md").read_text()


def test_the_commands_print_json_and_exit_by_the_verdict(tmp_path):
    traffic().write_csv(tmp_path / "t.csv")
    options = ["audit", "t.csv", "--label", "label", "--device", "device", "--json"]
    done = splitproof(
        *options, "--out", "good", "--guard", "fdss=0.001", "--events", "log", cwd=tmp_path
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"], result["retained_features"]) == (
        0,
        "ACCEPTED",
        ["size"],
    )
    assert result["rows"] == {
        "input": 8000,
        "train": 5600,
        "validation": 1200,
        "test": 1200,
        "quarantine": 0,
    }
    assert json.loads((tmp_path / "log").read_text().splitlines()[-1])["result"] == result
    assert splitproof("verify", "good", cwd=tmp_path).returncode == 0
    assert splitproof(*options, "--out", "bad", "--split", "random", cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv"], "absent.csv"),
        (["t.csv", "--label", "lable"], "lable"),
        (["t.csv", "--holdout", "worm"], "worm"),
        (["t.csv", "--device", "device"], "three devices"),
        (["t.csv", "--threshold", "fdss"], "NAME=VALUE"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_run(tmp_path, arguments, cause):
    traffic(devices=2, rows=9).write_csv(tmp_path / "t.csv")
    done = splitproof("audit", *arguments, "--out", "run", cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert cause in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
