import polars as pl
from engine import traffic
from typer.testing import CliRunner

from splitproof.core.cli.main import build

CLEAR_SCREEN = "\x1b[2J"


def test_names_from_a_file_cannot_steer_the_terminal(tmp_path):
    frame = traffic(devices=4, rows=40).with_columns(pl.col("device") + CLEAR_SCREEN)
    frame.rename({"size": f"size{CLEAR_SCREEN}"}).write_csv(data := tmp_path / "data.csv")
    for words in [
        ["audit", data, "--split", "random", "--out", tmp_path / "run"],
        ["probe", tmp_path / "run"],
        ["audit", data, "--label", "absent", "--out", tmp_path / "other"],
    ]:
        printed = CliRunner().invoke(build(words[0]), list(map(str, words)), color=True).output
        assert CLEAR_SCREEN not in printed
        assert r"\x1b[2J" in printed
