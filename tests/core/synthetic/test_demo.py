import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from splitproof.core import InputError, demo
from splitproof.core.cli.main import build
from splitproof.core.synthetic.corpus import apportion


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    return demo(tmp_path_factory.mktemp("demo"), rows=3000)


def read(folder):
    files = sorted(folder.rglob("*.csv"))
    return pl.concat([pl.read_csv(file) for file in files], how="vertical_relaxed")


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@given(st.lists(st.floats(0.01, 100), min_size=1, max_size=20), st.integers(50, 10**7))
def test_apportion_loses_no_row(weights, total):
    counts = apportion(total, weights, floor=2)
    assert counts.sum() == total
    assert counts.min() >= 2


@pytest.mark.parametrize(
    ("name", "files", "columns"),
    [("diad", 180, 135), ("ciciot2023", 4, 47), ("bot-iot", 4, 46), ("n-baiot", 89, 115)],
)
def test_each_corpus_has_the_published_shape_and_says_it_is_synthetic(
    corpora, name, files, columns
):
    assert len(list(corpora[name].rglob("*.csv"))) == files
    assert read(corpora[name]).shape == (3000, columns)
    assert (corpora[name] / "SYNTHETIC.txt").read_text().startswith("SYNTHETIC DATA")


@pytest.mark.parametrize(
    ("name", "sample"),
    [
        ("diad", "cic_iot_diad_2024/from_notebook_output/packet_BenignTraffic_5rows.csv"),
        ("ciciot2023", "ciciot2023/from_notebook_output/original_47col_5rows.csv"),
        ("n-baiot", "n_baiot/three_devices/Danmini_Doorbell/benign_traffic.csv"),
    ],
)
def test_the_columns_are_the_real_ones(corpora, real, name, sample):
    ours = pl.read_csv(next(corpora[name].rglob("*.csv")))
    assert ours.columns == pl.read_csv(real / sample).columns


def test_flow_columns_agree_with_each_other(corpora):
    flows = read(corpora["bot-iot"])
    assert (flows["pkts"] == flows["spkts"] + flows["dpkts"]).all()
    assert (flows["bytes"] == flows["sbytes"] + flows["dbytes"]).all()
    assert (flows["rate"] - (flows["pkts"] - 1) / flows["dur"]).abs().max() < 1e-5
    windows = read(corpora["ciciot2023"])
    assert (windows["Tot sum"] - windows["AVG"] * windows["Number"]).abs().max() < 0.01
    assert windows["AVG"].is_between(windows["Min"], windows["Max"]).all()


def test_the_seed_alone_decides_the_bytes(corpora, tmp_path):
    again = demo(tmp_path / "a", 3000, only="diad")["diad"]
    other = demo(tmp_path / "b", 3000, seed=1, only="diad")["diad"]
    assert contents(again) == contents(corpora["diad"]) != contents(other)


def test_the_parquet_copy_adds_a_label_to_the_same_rows(corpora, tmp_path):
    copy = demo(tmp_path, 3000, only="diad", format="parquet")["diad"]
    rows = pl.read_parquet(copy / "Web-Based/XSS/XSS.parquet")
    text = pl.read_csv(corpora["diad"] / "Web-Based/XSS/XSS.csv")
    assert set(rows["label"]) == {"XSS"}
    assert rows["average_p"].equals(text["average_p"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rows": 0}, "--rows must be from 500"),
        ({"seed": -1}, "--seed"),
        ({"only": "diadd"}, "did you mean 'diad'"),
        ({"format": "xlsx"}, "no format 'xlsx'"),
    ],
)
def test_bad_settings_are_named_and_write_nothing(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        demo(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_command_writes_once_and_never_overwrites(tmp_path):
    words = ["demo", str(tmp_path), "--only", "bot-iot", "--rows", "500", "--json"]
    first = CliRunner().invoke(build("demo"), words)
    assert json.loads(first.stdout) == {"corpora": {"bot-iot": str(tmp_path / "bot-iot")}}
    before = contents(tmp_path)
    assert CliRunner().invoke(build("demo"), [*words, "--seed", "1"]).exit_code == 2
    assert contents(tmp_path) == before


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    assert demo("~/out", 500, only="bot-iot") == {"bot-iot": tmp_path / "me/out/bot-iot"}
    assert read(tmp_path / "me/out/bot-iot").height == 500
