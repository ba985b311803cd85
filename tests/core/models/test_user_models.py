import numpy as np
import polars as pl
import pytest
from models import FLOW_MAP, KNOWN, flows, traffic
from sklearn.compose import make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import OneClassSVM

from splitproof.core import InputError, bench, check, cross


def predictions(made):
    return pl.read_parquet(made.predictions_file(made.results[0].predictions))


class SizeRule:
    features = ("size",)

    def fit(self, x, y):
        assert list(x.columns) == ["size"]

    def predict(self, x):
        return np.where(x["size"] > 2, "attack", "benign")

    def unknown_score(self, x):
        return x["size"].abs()


class FirstColumn:
    def fit(self, x, y):
        self.cut = (x[y == 0, 0].mean() + x[y == 1, 0].mean()) / 2

    def predict(self, x):
        return x[:, 0] > self.cut


class Answers:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, x, y):
        pass

    def predict(self, x):
        return self.answer(len(x))


@pytest.mark.parametrize(
    "detector",
    [
        IsolationForest(),
        LocalOutlierFactor(novelty=True),
        make_pipeline(StandardScaler(), OneClassSVM(nu=0.05)),
    ],
    ids=["forest", "neighbours", "pipeline"],
)
def test_an_outlier_detector_follows_scikit_learns_convention(lab_run, detector):
    made = bench(lab_run, {"if": detector}, features="all")
    rows = predictions(made).filter(holdout=False)
    assert roc_auc_score(~rows["benign"], rows["score"]) > 0.9
    assert (rows["score"] > 0.5).equals(rows["predicted"] == "attack")
    (benign, false_alarms), (missed, found) = made.results[0].confusion
    assert benign > false_alarms and found > 4 * missed
    with pytest.raises(InputError, match="use --task binary"):
        bench(lab_run, detector, task="class")


def test_a_pipeline_gets_raw_columns_by_name(lab_run):
    def make():
        columns = (OneHotEncoder(), ["proto"]), ("passthrough", ["size", "gap"])
        return make_pipeline(make_column_transformer(*columns), LogisticRegression())

    train, test = (lab_run.rows(name, lab_run.candidates) for name in ("train", "test"))
    plain = make().fit(train.values.to_pandas(), ~train.tags["benign"])
    expected = plain.predict_proba(test.values.to_pandas())[:, 1]
    for model in make, make():
        made = bench(lab_run, {"mine": model}, features="all")
        assert predictions(made)["score"].to_numpy() == pytest.approx(expected)
        assert made.results[0].explanation.importance["depth"] == 0


def test_a_plain_object_brings_its_features_labels_and_unknown_score(lab_run):
    made = bench(lab_run, SizeRule())
    size, rows = lab_run.rows("test", ["size"]).values["size"], predictions(made)
    assert (rows["predicted"] == "attack").equals(size > 2)
    assert rows["unknown_score"].equals(size.abs())
    assert made.features == ("size",)


def test_a_model_that_cannot_take_raw_columns_gets_prepared_ones(lab_run):
    scaled = make_pipeline(StandardScaler(), LogisticRegression())
    made = bench(lab_run, {"array": FirstColumn, "text": scaled}, features="all")
    assert [result.metrics["accuracy"] > 0.9 for result in made.results] == [True, True]


def test_a_gap_that_only_test_has_is_filled_from_train(tmp_path):
    train, validation, test = (traffic(200, seed, KNOWN).drop("proto") for seed in range(3))
    test[0, "size"], test[1, "size"] = None, np.inf
    run = check(train, test, tmp_path / "run", validation=validation)
    made = bench(run, make_pipeline(StandardScaler(), LogisticRegression()))
    assert made.results[0].metrics["accuracy"] > 0.9


def test_a_model_is_imported_by_module_or_file_but_never_from_settings(
    lab_run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    (tmp_path / "my_detector.py").write_text("from sklearn.naive_bayes import GaussianNB as Net\n")
    made = bench(lab_run, ["my_detector:Net", f"{tmp_path}/my_detector.py:Net"])
    assert [result.model for result in made.results] == ["my_detector:Net", "my_detector.py:Net"]
    frames = {"a": flows(300), "b": flows(300, seed=1)}
    datasets = dict.fromkeys(frames, FLOW_MAP)
    assert cross(frames, "my_detector:Net", datasets=datasets).pairs[0].metrics["accuracy"] > 0.9
    (tmp_path / "study.toml").write_text('models = ["my_detector:Net"]')
    with pytest.raises(InputError, match="There is no model 'my_detector:Net'"):
        cross(frames, config="study.toml", datasets=datasets)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda n: np.zeros(n - 1), r"predict gave the shape \(\d+,\), where"),
        (lambda n: np.zeros((n, 2)), r"predict gave the shape \(\d+, 2\), where"),
        (lambda n: np.full(n, 0.3), "predict answered 0.3, and the classes are 0 to 1"),
        (lambda n: np.full(n, -1), "predict answered -1"),
        (lambda n: {}["weights"], "KeyError: 'weights'"),
    ],
)
def test_a_wrong_answer_gets_one_sentence_and_costs_no_other_result(lab_run, answer, message):
    with pytest.raises(InputError, match=message):
        bench(lab_run, Answers(answer), sample=300)
    made = bench(lab_run, [Answers(answer), "logistic"], sample=300)
    assert (made.results[0].model, made.failures[0].model) == ("logistic", "Answers")


@pytest.mark.parametrize(("name", "message"), [("sise", "'size'"), ("label", "is the label")])
def test_a_models_own_features_must_be_usable(lab_run, name, message):
    model = SizeRule()
    model.features = [name]
    with pytest.raises(InputError, match=message):
        bench(lab_run, model)
