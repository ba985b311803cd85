"""The methods paragraph and each table of scores say what their own bench used."""

import csv
import html
import shutil

import polars as pl
import pytest
from desk import sealed, traffic

from splitproof.core import bench, export, probe, report
from splitproof.core.models.results import list_benches
from splitproof.core.reports.document import Table
from splitproof.core.reports.paper import table_source
from splitproof.core.reports.report import build_document

UNSCORED = "Not in test, so not scored: rare_one."
VERDICT = "Verdict: REJECTED"


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """One feature of five is retained, one class has one device, and one is held out."""
    frame = traffic()
    rare = frame.head(60).with_columns(label=pl.lit("rare_one"), host=pl.lit("10.7.7.100"))
    novel = frame.tail(60).with_columns(label=pl.lit("novel"))
    frame = pl.concat([frame, pl.concat([rare, novel]).with_columns(pl.col("f0") + 9)])
    out = tmp_path_factory.mktemp("methods") / "run"
    run = sealed(frame, out, max_features=1, holdout=["novel"], thresholds={"fdss": 0})
    assert (run.verdict, len(run.retained)) == ("REJECTED", 1)
    return run


@pytest.fixture
def copy(bare, tmp_path):
    return shutil.copytree(bare.path, tmp_path / "run")


@pytest.fixture(scope="module")
def twice(bare):
    """Bench 1, the newer, differs from bench 2 in every setting."""
    copy = shutil.copytree(bare.path, bare.path.parent / "twice")
    probe(copy)
    bench(copy, "logistic", task="class", rotate=True)
    options = {"seeds": 2, "seed": 5, "tune": True, "balanced": True, "unknown_score": "entropy"}
    bench(copy, ["logistic", "isolation-forest"], features="all", sample=600, **options)
    export(copy, copy.parent / "paper", format=["methods", "latex", "svg"])
    return copy


def said_by(run):
    """What must be said of each bench, by its number, and never of the other."""
    said = {}
    for number, one in enumerate(list_benches(run), 1):
        said[number] = [f"task was {one.settings.task}", f"{one.rows['train']:,} rows (and"]
        if one.settings.tune:
            said[number] += ["all 5 candidate features", "2 seeds (5 to 6)", "stratified sample"]
            said[number] += ["folds of train: Logistic regression.", "not tuned: Isolation forest"]
            said[number] += ["equal weight", "The verdict does not cover 4 of these features"]
        else:
            said[number] += ["1 retained feature,", "1 seed (0)", "tuned no model"]
    return said


def test_the_methods_never_say_that_we_kept_features_that_a_model_went_beyond(copy):
    assert "we kept 1 of 5" in build_document(copy).methods
    bench(copy, "logistic")
    assert "we kept 1 of 5" in build_document(copy).methods
    bench(copy, "logistic", features="all")
    methods = build_document(copy).methods
    assert "we kept" not in methods and "Training used all 5 candidate features" in methods


def test_the_methods_describe_each_bench_apart(twice):
    methods, said = (twice.parent / "paper/methods.txt").read_text(), said_by(twice)
    opening, *parts = methods.split("In bench ")
    assert "the verdict was rejected" in opening and "2 benches" in opening and len(parts) == 2
    for number, part in enumerate(parts, 1):
        assert all(words in part for words in [*said[number], UNSCORED])
        assert not any(words in part for words in said[3 - number])


def test_every_table_of_scores_carries_its_benchs_settings_and_the_verdict(twice, tmp_path):
    paper, said = twice.parent / "paper", said_by(twice)
    page = html.unescape(report(twice, tmp_path / "report.html").read_text())
    with (paper / "figures/captions.csv").open() as file:
        texts = {row["figure"]: row["caption"] for row in csv.DictReader(file)}
    for table in build_document(twice).tables():
        assert table.caption in page
        texts[f"html {table.name}"] = table.caption
        texts[table.name] = (paper / f"latex/{table.name}.tex").read_text().replace("\\_", "_")
        assert texts[table.name].count(VERDICT) == 1
    kinds = set()
    for name, text in texts.items():
        if "models-" in name:
            _, number, kind = name.split("-", 2)
            kinds.add(kind)
            assert all(words in text for words in [*said[int(number)], UNSCORED, VERDICT]), name
            assert not any(words in text for words in said[3 - int(number)]), name
    assert kinds >= {"scores", "leaderboard", "confusion", "open-set", "holdouts", "devices"}
    assert VERDICT in texts["inflation"]
    assert VERDICT in (paper / "figures/inflation.svg").read_text()


def test_a_table_says_whether_it_shows_one_seed_or_their_mean(twice):
    number = next(n for n, one in enumerate(list_benches(twice), 1) if one.settings.seeds == 2)
    captions = {table.name: table.caption for table in build_document(twice).tables()}
    assert "means over the seeds" in captions[f"models-{number}-scores"]
    assert "entropy" in captions[f"models-{number}-open-set"]
    assert "with seed 5" in captions[f"models-{number}-holdouts"]
    assert "means over" not in captions[f"models-{3 - number}-scores"]
    assert "verdict does not cover them" in captions[f"models-{3 - number}-devices"]


def test_nothing_is_claimed_of_a_model_that_was_trained_elsewhere(bare, copy, tmp_path):
    rows = bare.rows("test", []).tags.select("source_file", "source_row", score=0.7)
    rows.write_csv(tmp_path / "mine.csv")
    bench(copy, predictions=tmp_path / "mine.csv")
    document = build_document(copy)
    for text in document.methods, *(t.caption for t in document.tables() if "models" in t.name):
        assert "cannot vouch for the features, rows or tuning behind them: mine.csv" in text
        assert not any(words in text for words in ["Training used", "we kept", "with seed"])


def test_the_tables_of_several_benches_compile(twice, pdflatex):
    log = pdflatex(twice.parent / "paper/latex/all.tex")
    assert "Overfull \\hbox" not in log and "too large" not in log


@pytest.mark.parametrize("rows", [3, 60], ids=["float", "longtable"])
def test_a_very_long_caption_compiles(pdflatex, tmp_path, rows):
    caption = "Not scored: " + ", ".join(f"a long name of attack {n}" for n in range(160))
    source = table_source(Table.of("long", caption, {"Score": "r"}, [[0.5]] * rows))
    start = "\\documentclass{article}\\usepackage{booktabs,longtable}\\begin{document}\n"
    (tmp_path / "long.tex").write_text(f"{start}{source}\\end{{document}}")
    assert "Output written" in pdflatex(tmp_path / "long.tex")
