import json
import shutil
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from desk import AWKWARD, sealed, traffic
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from splitproof.core import InputError, export
from splitproof.core.cli.main import build
from splitproof.core.reports.paper import escape


@pytest.fixture(scope="module")
def paper(run, folder):
    words = ["export", str(run.path), "--out", str(folder / "paper"), "--json"]
    assert json.loads(CliRunner().invoke(build("export"), words).stdout)["files"]
    return folder / "paper"


def test_the_latex_compiles_within_its_margins(paper, pdflatex, tmp_path):
    assert "Overfull \\hbox" not in pdflatex(
        shutil.copytree(paper / "latex", tmp_path / "a") / "all.tex"
    )
    features = (paper / "latex/features.tex").read_text()
    assert "a\\_b\\%" in features
    assert "\\textless{}b\\textgreater{}x" in features
    assert "loosened" in features


def test_any_character_compiles(pdflatex, tmp_path):
    text = escape(" ".join(map(chr, [*range(0x250), 0x732B, 0x1F600])))
    source = tmp_path / "any.tex"
    source.write_text(f"\\documentclass{{article}}\\begin{{document}}{text}\\end{{document}}")
    assert "Output written" in pdflatex(source)


@given(st.text())
def test_escaped_text_is_one_ascii_line_without_a_comment(text):
    escaped = escape(text)
    assert escaped.isascii() and "\n" not in escaped
    assert escaped.count("%") == escaped.count("\\%")


def test_each_figure_comes_as_svg_and_png(paper):
    figures = list((paper / "figures").glob("*.svg"))
    assert {"inflation", "classes", "models-1-leaderboard"} <= {file.stem for file in figures}
    for file in figures:
        assert file.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    labels = set(ElementTree.parse(paper / "figures/correlation.svg").getroot().itertext())
    assert set(AWKWARD) <= labels


def test_the_default_export_holds_no_address_or_path(paper, folder):
    for file in paper.rglob("*.*"):
        content = file.read_bytes()
        assert b"10.7.7" not in content and folder.name.encode() not in content


@pytest.mark.parametrize("features", ["retained", "all"])
def test_each_format_holds_the_runs_rows(run, tmp_path, features):
    export(run, tmp_path / "out", format=["parquet", "csv", "numpy"], features=features)
    classes = json.loads((tmp_path / "out/numpy/names.json").read_text())["classes"]
    for split in "train", "validation", "test":
        rows, (x, y) = run.rows(split, run.retained), run.arrays(split, features=features)
        table = pl.read_parquet(tmp_path / f"out/parquet/{split}.parquet")
        assert table[run.retained].equals(rows.values)
        assert table["source_row"].equals(rows.tags["source_row"])
        text = pl.read_csv(tmp_path / f"out/csv/{split}.csv")
        assert text["'=1+1"].equals(table["=1+1"])
        assert set(text["service"]) == {"'=2+2", "web"}
        assert np.array_equal(np.load(tmp_path / f"out/numpy/X_{split}.npy"), x)
        assert [classes[i] for i in np.load(tmp_path / f"out/numpy/y_{split}.npy")] == list(y)


def test_a_run_without_features_says_what_to_do_and_leaves_nothing(tmp_path):
    run = sealed(traffic(rows=600), tmp_path / "run", guards={"fdss": 0})
    with pytest.raises(InputError, match="--features all"):
        export(run, tmp_path / "out", format="csv")
    with pytest.raises(InputError, match="did you mean 'latex'"):
        export(run, tmp_path / "out", format="latx")
    assert not (tmp_path / "out").exists()
    assert export(run, tmp_path / "out", format="numpy", features="all")
