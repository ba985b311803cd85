"""Evaluations in reports and exports, and the table across runs."""

import hashlib
import html
import json
import shutil
import zipfile
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from desk import host_numbers, sealed, traffic
from sklearn.metrics import (
    average_precision_score,
    f1_score,
    recall_score,
    roc_auc_score,
)
from typer.testing import CliRunner

from splitproof.core import InputError, bundle, demo, evaluate, export, report
from splitproof.core.cli.main import build
from splitproof.core.evaluation.evaluate import export_folds
from splitproof.core.reports.aliases import device_alias
from splitproof.core.reports.document import Estimate, Table
from splitproof.core.reports.evaluation import curves
from splitproof.core.reports.paper import table_source
from splitproof.core.reports.report import build_document

MARKUP = "<b>x_&%"


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    """A sample of a rejected run with twins, a holdout, a rare class and one-letter devices."""
    frame = traffic()
    frame = frame.with_columns(host=pl.Series([*"QRSTUVWXYZ"]).gather(host_numbers(frame)))
    frame = frame.with_columns(
        host=pl.when(pl.col("label") == "scan", pl.int_range(pl.len()) > 150)
        .then(pl.lit("Z"))
        .otherwise("host")
    )
    rare = traffic(1, 6).with_columns(label=pl.lit("rare"), host=pl.lit("Q"))
    novel = traffic(2, 60).with_columns(pl.col("f0") + 9, label=pl.lit("novel"), host=pl.lit("R"))
    frame = pl.concat([frame, frame.head(400), rare, novel]).rename({"f3": MARKUP})
    out = tmp_path_factory.mktemp("evaluated") / "run"
    run = sealed(frame, out, holdout=["novel"], thresholds={"fdss": 0})
    assert run.verdict == "REJECTED"
    return evaluate(run, "logistic", sample=2000, seed=3, folds=4)


@pytest.fixture(scope="module")
def run_folder(evaluation):
    return evaluation.path.parents[1]


@pytest.fixture(scope="module")
def document(run_folder):
    return build_document(run_folder)


@pytest.fixture(scope="module")
def paper(run_folder):
    export(run_folder, run_folder.parent / "paper", format=["methods", "latex", "tables"])
    return run_folder.parent / "paper"


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """Synthetic, with two models."""
    place = tmp_path_factory.mktemp("other")
    source = demo(place, 1200, only=["bot-iot"])["bot-iot"]
    options = {"task": "binary", "levels": ["strictest", "random"], "folds": 2}
    return evaluate(source, ["logistic", "isolation-forest"], out=place / "run", **options)


def scored(evaluation, level):
    rows = pl.read_parquet(evaluation.path / evaluation.result(level).predictions)
    return rows.filter(holdout=False, train_twin=False)


def macro_f1(rows):
    labels = rows["truth"].unique().to_list()
    options = {"labels": labels, "average": "macro", "sample_weight": rows["weight"]}
    return f1_score(rows["truth"], rows["predicted"], **options)


def test_the_evaluation_comes_first_with_all_its_parts(document, evaluation):
    first = document.sections[0]
    assert first.title.startswith("Evaluation")
    assert set(evaluation.claims) <= {item for item in first.items if isinstance(item, str)}
    tables = (
        "headline",
        "levels",
        "falls",
        "classes",
        "unseen-devices",
        "holdouts",
        "costs",
        "folds",
    )
    assert {f"evaluation-1-{name}" for name in tables} <= {t.name for t in document.tables()}
    figures = "levels", "classes", "confusion-strictest", "false-alarms", "roc", "pr"
    assert {f"evaluation-1-{name}" for name in figures} <= {f.name for f in document.figures()}


def test_the_tables_hold_what_scikit_learn_finds_in_the_predictions(evaluation, paper):
    rows = scored(evaluation, "strictest")
    usual = pl.read_parquet(evaluation.path / evaluation.result("random").predictions)
    (headline,) = pl.read_csv(paper / "tables/evaluation-1-headline.csv").to_dicts()
    assert headline["Honest macro-F1"] == pytest.approx(macro_f1(rows))
    assert headline["Usual macro-F1"] == pytest.approx(macro_f1(usual.filter(holdout=False)))
    interval = headline["Honest macro-F1 low"], headline["Honest macro-F1 high"]
    assert interval == evaluation.headline().intervals["macro_f1"]
    assert headline["Classes on unseen devices"] == "2 of 4"

    classes = pl.read_csv(paper / "tables/evaluation-1-classes.csv").sort("Class")
    assert classes["Level proved"].to_list() == ["devices", "devices", "unproven", "blocks"]
    for level, column in ("strictest", "Recall"), ("devices", "Recall on unseen devices"):
        rows, proven = scored(evaluation, level), classes.filter(pl.col("Class") != "rare")
        recall = recall_score(
            rows["truth"],
            rows["predicted"],
            labels=proven["Class"],
            average=None,
            sample_weight=rows["weight"],
        )
        assert proven[column].to_list() == pytest.approx(recall)


def test_curves_are_of_the_weighted_rows_without_twins(evaluation):
    rows = scored(evaluation, "random")
    assert len(rows) < evaluation.result("random").rows and rows["weight"].n_unique() > 1
    (curve,) = curves(evaluation, evaluation.result("random")).values()
    given = {"y_true": rows["truth"] != "benign", "y_score": rows["score"]}
    given["sample_weight"] = rows["weight"]
    assert curve.roc_auc() == pytest.approx(roc_auc_score(**given))
    assert curve.pr_auc() == pytest.approx(average_precision_score(**given))


def test_without_a_benign_label_each_class_stands_against_the_rest(tmp_path):
    frame = traffic(rows=600).filter(pl.col("label") != "benign").drop("host")
    found = evaluate(sealed(frame, tmp_path / "run"), "logistic", levels="blocks")
    rows = scored(found, "blocks")
    expected = roc_auc_score(rows["truth"] == "scan", rows["probability:scan"])
    assert curves(found, found.headline())["scan"].roc_auc() == pytest.approx(expected)
    document = build_document(found)
    roc = next(one for one in document.figures() if one.name == "evaluation-1-roc")
    assert "each class against the rest" in roc.caption
    assert "usual figure" not in document.methods and "session" not in document.methods


def test_a_figures_size_does_not_follow_the_rows(tmp_path):
    def size(rows):
        run = sealed(traffic(rows=rows), tmp_path / str(rows))
        document = build_document(evaluate(run, "logistic", levels="devices", folds=2))
        return sum(len(json.dumps(figure.spec)) for figure in document.figures())

    assert size(30_000) < 1.2 * size(3000)


def test_captions_give_the_conditions_and_never_the_splits_verdict(document, paper):
    for item in document.sections[0].items:
        if not isinstance(item, str):
            said = "Logistic regression", "class task", "all 5 candidate features", "seed 3"
            said += "4 folds at the level", "weighted sample of 2,000 of 2,866 rows"
            assert all(words in item.caption for words in said), item.name
            assert document.small_print(item) == []
    for file in (paper / "latex").glob("*.tex"):
        if file.stem not in ("all", "methods"):
            assert ("REJECTED" in file.read_text()) != file.stem.startswith("evaluation"), file


def test_the_methods_keep_the_folds_apart_from_the_verdict(evaluation, paper):
    folds, split = (paper / "methods.txt").read_text().split("\n\n")
    twins = evaluation.headline().rows - len(scored(evaluation, "strictest"))
    said = "headline level strictest (4 folds)", "sample of 2,000 rows", "novel trained in no fold"
    said += f"left out of the scores: {twins:,} of", "k/(k-1)", "Wilson", "scored rows: rare."
    assert all(words in folds for words in said)
    assert "verdict" not in folds and "70/15/15" not in folds
    assert split.index("do not apply to the folds") < split.index("the verdict was rejected")
    assert "we kept" not in split


def test_every_table_has_latex_that_fits_and_a_csv(document, paper, pdflatex, tmp_path):
    names = {table.name for table in document.tables()}
    assert {file.stem for file in (paper / "tables").iterdir()} == names | {"captions"}
    latex = shutil.copytree(paper / "latex", tmp_path / "latex")
    assert {file.stem for file in latex.iterdir()} == names | {"all", "methods"}
    log = pdflatex(latex / "all.tex")
    assert "Overfull" not in log and "too large" not in log
    for packages in "booktabs,graphicx", "booktabs":
        start = f"\\documentclass{{article}}\\usepackage{{{packages}}}\\begin{{document}}"
        (latex / "narrow.tex").write_text(
            f"{start}\\input{{evaluation-1-classes}}\\end{{document}}"
        )
        assert "Overfull" not in pdflatex(latex / "narrow.tex") or packages == "booktabs"


@pytest.mark.parametrize("letters", [30, 60])
def test_many_classes_with_long_names_fit_the_page(pdflatex, tmp_path, letters):
    score, name = Estimate(0.5, (0.25, 0.75)), ("web_attack_brute_force_" * 3)[:letters]
    row = {"Class": name, "Level proved": "unproven", "Scored rows": 450_000}
    row |= {"Training rows": 450_000, "Precision": score, "Recall": score, "F1": score}
    table = Table.from_rows("many", "Classes.", [row | {"Recall on unseen devices": 0.5}] * 70)
    assert (len(table.rows), len(table.csv_rows())) == (60, 70)
    start = "\\documentclass{article}\\usepackage[margin=2cm]{geometry}"
    start += "\\usepackage{booktabs,longtable}\\begin{document}\n"
    (tmp_path / "many.tex").write_text(f"{start}{table_source(table)}\\end{{document}}")
    assert "Overfull" not in pdflatex(tmp_path / "many.tex")


def test_even_the_shortest_device_names_are_aliased(document, run_folder):
    def devices(document):
        folds = next(one for one in document.tables() if one.name == "evaluation-1-folds")
        alarms = next(one for one in document.figures() if one.name.endswith("false-alarms"))
        return {name for row in folds.rows for name in row[-1].split(", ")}, json.dumps(alarms.spec)

    names, chart = devices(document)
    assert device_alias("Z") in names and all(name.startswith("device-") for name in names)
    assert device_alias("Q") in chart and '"Q"' not in chart
    names, chart = devices(build_document(run_folder, keep_addresses=True))
    assert "Z" in names and '"Q"' in chart


def test_an_evaluation_is_taken_by_itself(evaluation, run_folder, tmp_path):
    page = report(evaluation, tmp_path / "report.html").read_text()
    assert evaluation.claims[0] in html.unescape(page) and "The integrity gates" not in page
    files = export(evaluation.path, tmp_path / "paper", format="csv")
    assert "evaluation-1-classes.csv" in {file.name for file in files}
    with pytest.raises(InputError, match="no splits"):
        export(evaluation, tmp_path / "rows", format="numpy")
    with pytest.raises(InputError, match="sealed folder"):
        report(evaluation, run_folder / "report.html")
    with pytest.raises(InputError, match="without its run"):
        report(shutil.copytree(evaluation.path, tmp_path / "a/b/alone"), tmp_path / "alone.html")


def test_a_bundles_report_has_it(evaluation, run_folder, tmp_path):
    with zipfile.ZipFile(bundle(run_folder, tmp_path / "bundle.zip")) as archive:
        page = archive.read("report.html").decode()
    assert evaluation.claims[0] in html.unescape(page) and "<b>x" not in page


def forged(evaluation, tmp_path, change):
    run = shutil.copytree(evaluation.path.parents[1], tmp_path / "run")
    file = run / "evaluations" / evaluation.id / "evaluation.json"
    record, manifest = (json.loads(f.read_text()) for f in (file, file.with_name("manifest.json")))
    change(record)
    file.write_text(json.dumps(record))
    manifest["artifacts"][file.name] = hashlib.sha256(file.read_bytes()).hexdigest()
    file.with_name("manifest.json").write_text(json.dumps(manifest))
    return run, file.parent


def test_a_forged_score_reaches_nothing(evaluation, other, tmp_path):
    run, own = forged(evaluation, tmp_path, lambda r: r["results"][0]["metrics"].update(macro_f1=1))
    calls = (report, run), (report, own), (bundle, run), (export, run), (export, [other, run])
    for write, source in calls:
        with pytest.raises(InputError, match="does not verify"):
            write(source, tmp_path / "out")
        assert not (tmp_path / "out").exists()


def test_a_forged_claim_is_not_repeated(evaluation, tmp_path):
    run, _ = forged(evaluation, tmp_path, lambda record: record.update(claims=["It is perfect."]))
    # Refusing the evaluation is as good as wording its claims again.
    with suppress(InputError):
        assert "It is perfect." not in build_document(run).sections[0].items


def test_one_table_holds_several_runs(evaluation, run_folder, other, pdflatex, tmp_path):
    words = ["export", str(run_folder), str(other.path.parents[1]), "--out", str(tmp_path / "out")]
    done = CliRunner().invoke(build("export"), [*words, "--format", "latex", "--format", "csv"])
    assert done.exit_code == 0, done.output
    table = pl.read_csv(tmp_path / "out/tables/datasets.csv")
    assert table["Model"].to_list() == ["Logistic regression"] * 2 + ["Isolation forest"]
    assert table["Dataset"].str.ends_with("(synthetic)").to_list() == [False, True, True]
    rows = [scored(evaluation, "strictest"), scored(other, "strictest")]
    assert table["Honest macro-F1"][:2].to_list() == pytest.approx([*map(macro_f1, rows)])
    benign = rows[0].filter(truth="benign")
    alarms = np.average(benign["predicted"] != "benign", weights=benign["weight"])
    assert table["False alarms"][0] == pytest.approx(alarms)
    assert "REJECTED" not in (tmp_path / "out/latex/datasets.tex").read_text()
    summary = pl.read_csv(tmp_path / "out/tables/summary.csv")
    assert summary.columns == ["Dataset", "Leakage", "Coverage", "Features", "Verdict"]
    assert "Overfull" not in pdflatex(tmp_path / "out/latex/all.tex")


def test_a_list_that_gives_no_table_gets_one_sentence(run_folder, run, tmp_path):
    with pytest.raises(InputError, match=r"has no evaluation .* `splitproof evaluate "):
        export([run_folder, run], tmp_path / "out")
    with pytest.raises(InputError, match="give a table, not numpy"):
        export([run_folder, run_folder], tmp_path / "out", format="numpy")
    with pytest.raises(InputError, match="is empty"):
        export([], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_synthetic_data_is_marked_on_every_table_and_figure(other):
    document = build_document(other)
    for item in *document.tables(), *document.figures():
        assert document.small_print(item) == ["Synthetic data."]
    assert "synthetic dataset" in document.methods
    assert "evaluation-1-models-roc" in {figure.name for figure in document.figures()}


def test_a_reader_is_told_of_the_evaluations_not_shown(run_folder, tmp_path):
    run = shutil.copytree(run_folder, tmp_path / "run")
    newest = evaluate(run, "logistic", levels="random", folds=2, features="f0,f1")
    assert "2 evaluations; newest first" in build_document(run).methods
    export([run], tmp_path / "out", format="csv")
    (row,) = pl.read_csv(tmp_path / "out/tables/datasets.csv").to_dicts()
    assert row["Usual macro-F1"] == newest.headline().with_twins["macro_f1"]
    assert row["Honest macro-F1"] is None
    caption = pl.read_csv(tmp_path / "out/tables/captions.csv")["caption"][0]
    assert "2 evaluations; 1 is shown" in caption and "2 chosen features (f0, f1)" in caption


def test_nothing_is_claimed_of_the_training_of_a_model_from_elsewhere(tmp_path):
    run = sealed(traffic(rows=600), tmp_path / "run")
    rows = pl.read_csv(export_folds(run, tmp_path / "folds") / "strictest.csv")
    rows.select("source_file", "source_row", "fold", predicted="label").write_csv(
        tmp_path / "r.csv"
    )
    document = build_document(evaluate(run, predictions=tmp_path / "r.csv"))
    for text in document.methods, next(document.tables()).caption:
        assert "trained elsewhere" in text
    assert "Training used" not in document.methods and "Preprocessing" not in document.methods
    names = {item.name for item in (*document.tables(), *document.figures())}
    assert not names & {"evaluation-1-costs", "evaluation-1-roc"}


def test_guards_and_groups_are_described(tmp_path):
    run = sealed(traffic(rows=900), tmp_path / "run", max_features=2)
    options = {"features": "retained", "levels": "group", "group": "host", "folds": 2}
    methods = build_document(evaluate(run, "logistic", **options)).methods
    assert "2 of 5 features, selected by the guards inside each fold" in methods
    assert "level group (2 folds) kept together the rows that are equal in host" in methods


def test_an_evaluation_whose_every_row_is_a_twin_still_gets_a_report(tmp_path):
    frame = pl.concat([traffic(rows=12).drop("host")] * 40)
    found = evaluate(sealed(frame, tmp_path / "run", split="random"), "logistic", folds=2)
    assert found.headline().scored_rows == 0
    assert "has no score" in report(found, tmp_path / "report.html").read_text()
