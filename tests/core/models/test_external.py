import polars as pl
import pytest
from models import traffic

from splitproof.core import InputError, audit, bench


@pytest.fixture(scope="module")
def answers(binary_bench):
    rows = pl.read_parquet(binary_bench.predictions_file(binary_bench.results[0].predictions))
    return rows.select("source_file", "source_row", "predicted", "score", "unknown_score")


def scored(run, rows, file, **options):
    rows.write_csv(file, **options)
    return bench(run, predictions=file).results[0]


def test_a_model_trained_elsewhere_gets_the_same_evaluation(
    lab_run, binary_bench, answers, tmp_path
):
    answers.reverse().write_parquet(tmp_path / "mine.parquet")
    made = bench(lab_run, predictions=tmp_path / "mine.parquet")
    inside = next(one for one in binary_bench.standings if one.model == "logistic")
    assert made.results[0].metrics == binary_bench.results[0].metrics
    assert made.standings[0].intervals == inside.intervals


def test_a_spreadsheets_file_gives_the_same_scores(lab_run, binary_bench, answers, tmp_path):
    rows = answers.drop("source_file").with_columns(
        predicted=(pl.col("predicted") == "attack").cast(float)
    )
    saved = {
        "separator": ";",
        "decimal_comma": True,
        "include_bom": True,
        "line_terminator": "\r\n",
    }
    result = scored(lab_run, rows.rename({"source_row": "Source Row"}), tmp_path / "a.csv", **saved)
    assert result.metrics == pytest.approx(binary_bench.results[0].metrics)


def test_labels_alone_leave_the_ranking_scores_undefined(lab_run, answers, tmp_path):
    result = scored(lab_run, answers.drop("score", "unknown_score"), tmp_path / "a.csv")
    assert result.metrics["accuracy"] > 0.9
    assert result.metrics["roc_auc"] is result.metrics["open_set_auroc"] is None


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows[3:], "no answer for 3 of"),
        (lambda rows: pl.concat([rows, rows[:1]]), "more than once"),
        (lambda rows: rows.drop("source_row"), "lacks source_row"),
        (lambda rows: rows.with_columns(predicted=pl.lit("maybe")), "predicts 'maybe'"),
        (lambda rows: rows.with_columns(pl.col("score") * 100), "from 0 to 1"),
        (lambda rows: rows.with_columns(pl.col("score").shift()), "score is not a number in row 1"),
        (lambda rows: rows[:0], "empty"),
    ],
)
def test_faulty_files_are_refused_with_the_cause(lab_run, answers, tmp_path, spoil, message):
    with pytest.raises(InputError, match=message):
        scored(lab_run, spoil(answers), tmp_path / "a.csv")


def test_zeros_and_ones_are_refused_where_class_1_is_benign(tmp_path):
    numbers = {"flood": "0", "benign": "1", "scan": "2"}
    rows = traffic(300, 0, list(numbers)).with_columns(pl.col("label").replace(numbers))
    run = audit(rows, tmp_path / "run", benign="1")
    truth = run.rows("test").tags
    flags = truth.select("source_row", predicted=(~pl.col("benign")).cast(int))
    with pytest.raises(InputError, match="write benign and attack"):
        scored(run, flags, tmp_path / "flags.csv")
    classes = truth.select("source_row", predicted="class")
    assert scored(run, classes, tmp_path / "classes.csv").metrics["accuracy"] == 1
