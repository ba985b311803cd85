"""What is sealed is what was previewed, or nothing."""

import shlex
import shutil

import polars as pl
import pytest
from engine import ROLES, traffic
from headless import opened
from typer.testing import CliRunner

from splitproof.cache import jobs
from splitproof.core import audit, check, inspect, load_run
from splitproof.core.cli.main import build
from splitproof.core.datasets.loading import origin_of


def command_on(app):
    return shlex.split(app.code[0].value)[1:]


def run_command(words):
    return CliRunner().invoke(build(words[0]), list(map(str, words)))


def previewed(source):
    return opened("split", data=inspect(source, census=True, **ROLES).key)


@pytest.fixture
def checked(work):
    """Of its test rows, 40% are copies of training rows."""
    rows = traffic(10, 30)
    rows.head(200).write_csv(work / "train.csv")
    pl.concat([rows.head(40), rows.tail(60)]).write_csv(work / "test.csv")
    return check(work / "train.csv", work / "test.csv", work / "runs/run", seed=3, **ROLES)


@pytest.mark.parametrize("change", ["rows changed", "file added"])
def test_a_dataset_that_changed_after_its_preview_is_not_sealed(work, change):
    (work / "lab").mkdir()
    shutil.copy(work / "flows.csv", work / "lab")
    words = command_on(previewed(work / "lab"))
    name = "flows.csv" if change == "rows changed" else "more.csv"
    traffic(9, 90, seed=1).write_csv(work / "lab" / name)
    result = run_command(words)
    assert result.exit_code == 2 and "changed since it was previewed" in result.output
    assert not (work / words[-1]).exists()


def test_an_unchanged_dataset_is_sealed(work):
    words = command_on(previewed(work / "flows.csv"))
    assert run_command(words).exit_code in (0, 1)
    assert load_run(words[-1]).measurements.split.rows.total == 9 * 90


def test_the_seal_button_says_that_the_files_have_changed(work):
    app = previewed(work / "flows.csv")
    traffic(9, 60).write_csv(work / "flows.csv")
    next(button for button in app.button if button.label == "Seal this run").click().run()
    assert "have changed" in app.toast[0].value
    assert jobs.latest("followed") is None


@pytest.mark.parametrize("change", ["cleaned", "removed"])
def test_a_checked_split_is_sealed_again_from_its_own_rows(checked, work, change):
    traffic(10, 30).tail(100).write_csv(work / "test.csv")
    if change == "removed":
        (work / "test.csv").unlink()
    words = command_on(opened("gates", run="run", **{"t.twin_share": "50"}))
    assert run_command(words).exit_code in (0, 1)
    sealed = load_run(words[-1])
    assert sealed.judgement.gates["twin_share"].value == pytest.approx(40)
    assert (sealed.kind, sealed.config.seed) == ("check", 3)
    assert sealed.measurements == checked.measurements


def test_a_run_that_was_replaced_after_its_preview_is_not_sealed(run, work):
    words = command_on(opened("gates", run="run", seed="3"))
    shutil.rmtree(run.path)
    audit(traffic(9, 60), run.path, **ROLES)
    assert "changed since it was previewed" in run_command(words).output


def test_an_origin_is_never_files_that_now_hold_other_data(work):
    (work / "copy").mkdir()
    copy = shutil.copy(work / "flows.csv", work / "copy/flows.csv")
    key = inspect(work / "flows.csv", census=True, **ROLES).key
    assert inspect(copy, census=True, **ROLES).key == key
    traffic(9, 60).write_csv(copy)
    assert origin_of(key).paths == [work / "flows.csv"]
    shutil.copy(copy, work / "flows.csv")
    assert origin_of(key) is None


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["runs/run"], "is an audit"),
        (["runs/run", "--test", "flows.csv"], "holds its own rows"),
        (["--train", "flows.csv"], "Missing option '--test'"),
    ],
)
def test_check_takes_a_checked_run_or_both_files(run, words, message):
    result = run_command(["check", *words, "--out", "out"])
    assert result.exit_code == 2 and message in result.output
