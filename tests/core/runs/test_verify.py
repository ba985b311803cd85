import json
import os
import shutil
import sys

import polars as pl
import pyarrow as pa
import pytest
from engine import ROLES, traffic, update_manifest

from splitproof.core import InputError, audit, load_run, verify


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sealed")
    traffic(devices=4, rows=300, classes=("benign", "dos", "xss")).write_csv(folder / "t.csv")
    return audit(folder / "t.csv", folder / "run", holdout="xss", **ROLES)


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original.path, tmp_path / "moved")


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def rewrite(path, change):
    change(pl.read_parquet(path)).write_parquet(path)


def first(column, value):
    return pl.when(pl.int_range(pl.len()) == 0).then(pl.lit(value)).otherwise(column).alias(column)


def move_a_row(run):
    def change(rows):
        row = rows["split"].index_of("test")
        return rows.with_columns(rows["split"].clone().scatter(row, "train"))

    rewrite(run / "meta/assignments.parquet", change)


TRAIN, SUMMARY = "shards/train/part-00000.parquet", "meta/final_metric_summary.json"
EDITS = {
    "threshold in the settings": lambda r: replace_text(
        r / "meta/config.toml", "[thresholds]", "[thresholds]\nfdss = 0.9"
    ),
    "threshold in the table": lambda r: replace_text(
        r / "tables/final_scientific_flags.csv", ",0.8,", ",0.1,"
    ),
    "threshold in the summary": lambda r: replace_text(
        r / SUMMARY, '"threshold": 2.0', '"threshold": 90.0'
    ),
    "verdict": lambda r: replace_text(r / SUMMARY, '"REJECTED"', '"ACCEPTED"'),
    "verdict in the report": lambda r: replace_text(
        r / "reports/preprocessing_summary.md", "REJECTED", "ACCEPTED"
    ),
    "test row copied into train": lambda r: rewrite(
        r / TRAIN,
        lambda rows: pl.concat([rows, pl.read_parquet(r / "shards/test/part-00000.parquet")[0]]),
    ),
    "test shard copied into train": lambda r: shutil.copy(
        r / "shards/test/part-00000.parquet", r / "shards/train/more.parquet"
    ),
    "value in a shard": lambda r: rewrite(
        r / TRAIN, lambda rows: rows.with_columns(first("x:size", 5.0))
    ),
    "label in a shard": lambda r: rewrite(
        r / TRAIN, lambda rows: rows.with_columns(first("class", "other"))
    ),
    "value in the data": lambda r: rewrite(
        r / "data/values-00000.parquet", lambda rows: rows.with_columns(first("noise", 5.0))
    ),
    "moved row": move_a_row,
    "preprocessor": lambda r: replace_text(
        r / "meta/preprocessor.json", '"median": ', '"median": 1'
    ),
    "taxonomy": lambda r: replace_text(
        r / "meta/taxonomy_card.json", '"dos": "dos"', '"dos": "benign"'
    ),
    "device table": lambda r: replace_text(
        r / "tables/device_split_assignment.csv", ",validation,", ",train,"
    ),
    "baseline table": lambda r: replace_text(
        r / "tables/baseline_comparison.csv", ",4.0,", ",0.0,"
    ),
    "cut shard": lambda r: (r / TRAIN).write_bytes(b"PAR1"),
    "cut data": lambda r: (r / "data/values-00000.parquet").write_bytes(b"PAR1"),
}


def test_a_moved_run_is_intact_with_and_without_its_source(run, original):
    found = verify(run, original.path.parent / "t.csv")
    assert (found.intact, found.verdict, len(found.contracts)) == (True, "REJECTED", 7)


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_caught_even_with_the_manifest_updated(run, edit):
    EDITS[edit](run)
    assert verify(run).contracts["artifact"].status == "FAIL"
    update_manifest(run)
    found = verify(run)
    assert (found.intact, found.verdict) == (False, "UNVERIFIED")


def test_any_deleted_file_is_caught_even_with_the_manifest_updated(run):
    for name in json.loads((run / "manifest.json").read_text())["artifacts"]:
        content = (run / name).read_bytes()
        (run / name).unlink()
        update_manifest(run)
        assert not verify(run).intact, name
        (run / name).write_bytes(content)
    (run / "manifest.json").unlink()
    assert not verify(run).intact


def test_one_changed_source_byte_is_caught(run, original, tmp_path):
    source = shutil.copy(original.path.parent / "t.csv", tmp_path)
    replace_text(tmp_path / "t.csv", "size,noise\n", "size,noise \n")
    assert "has changed" in verify(run, source).contracts["source"].reason


def test_a_manifest_or_link_that_leads_outside_is_refused(run, tmp_path):
    outside = shutil.move(run / SUMMARY, tmp_path / "elsewhere.json")
    (run / SUMMARY).symlink_to(outside)
    with pytest.raises(InputError, match="leads outside the run"):
        _ = load_run(run).verdict
    replace_text(run / "manifest.json", '"meta/config.toml"', '"../elsewhere.json"')
    with pytest.raises(InputError, match="outside the run"):
        verify(run)


def test_a_newer_format_asks_for_an_upgrade(run):
    replace_text(run / "manifest.json", '"format_version": 1', '"format_version": 2')
    with pytest.raises(InputError, match="upgrade"):
        load_run(run)


@pytest.mark.parametrize(
    ("reader", "error"),
    [
        ("polars.read_parquet", pl.exceptions.PanicException),
        ("pyarrow.parquet.read_metadata", pa.ArrowNotImplementedError),
    ],
)
def test_damage_that_makes_a_parquet_reader_give_up_is_a_finding(run, monkeypatch, reader, error):
    """About one flipped bit in a hundred does this, at places that change with each release."""

    def give_up(*arguments, **options):
        raise error("index out of bounds")

    monkeypatch.setattr(reader, give_up)
    found = verify(run)
    assert found.verdict == "UNVERIFIED"
    assert "index out of bounds" in found.contracts["artifact"].reason


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_folder_name_that_is_not_utf8_is_named_as_the_cause(run):
    moved = run.rename(run.with_name(os.fsdecode(b"caf\xe9")))
    assert "is not UTF-8" in verify(moved).contracts["artifact"].reason
