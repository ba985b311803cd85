"""A row is the same row whether it was saved with 64, 32 or 16 bits, or as their digits."""

import numpy as np
import polars as pl
import pytest

from splitproof.core import check, verify


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    numbers = {f"x{n}": rng.uniform(10, 5000, 600).round(4) for n in range(4)}
    times = 1.7e9 + np.arange(600.0)
    return pl.DataFrame({**numbers, "timestamp": times, "label": ["benign", "dos"] * 300})


def narrowed(rows, kind):
    return rows.with_columns(pl.col("^x.$").cast(kind))


def checked(folder, train, test):
    train.write_parquet(folder / "train.parquet")
    test.write_csv(folder / "test.csv")
    return check(folder / "train.parquet", folder / "test.csv", folder / "run")


@pytest.mark.parametrize(
    ("in_train", "in_test"),
    [(pl.Float32, pl.Float32), (pl.Float32, pl.Float64), (pl.Float16, pl.Float64)],
)
@pytest.mark.parametrize("shared", [0, 50])
def test_twins_are_found_across_precisions(rows, in_train, in_test, shared, tmp_path):
    train, test = narrowed(rows[:400], in_train), narrowed(rows[400 - shared :], in_test)
    run = checked(tmp_path, train, test)
    assert run.judgement.gates["twin_share"].value == pytest.approx(100 * shared / len(test))
    assert any("fewer digits" in note and "x3" in note for note in run.card.notes)
    assert verify(run.path, source=tmp_path).intact


def test_times_and_numbers_out_of_range_keep_their_digits(rows, tmp_path):
    train = narrowed(rows[:400], pl.Float16).with_columns(pl.col("timestamp").cast(pl.Float32))
    test = rows[400:].with_columns(pl.col("x0") + 1e6)
    values = checked(tmp_path, train, test).rows("test", ["x0", "timestamp"]).values
    assert values.equals(test.select("x0", "timestamp"))


def test_files_of_one_precision_are_read_as_they_are(rows, tmp_path):
    run = checked(tmp_path, rows[:400], rows[400:])
    assert run.rows("test", ["x0"]).values.equals(rows[400:].select("x0"))
    assert not any("fewer digits" in note for note in run.card.notes)
