import json
import subprocess
import sys
import warnings

import numpy as np
import pytest
from desk import sealed, traffic
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

from splitproof.core import InputError, probe
from splitproof.core.cli.main import build
from splitproof.core.models.estimators.classical import Forest
from splitproof.core.models.folds import distinct_rows

PRICED = ("inflation", "frontier")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return sealed(traffic(rows=900), tmp_path_factory.mktemp("own") / "run")


@pytest.fixture(scope="module")
def usual(run):
    return probe(run)


def others(result):
    return [finding for finding in result.findings if finding.code not in PRICED]


def test_a_model_that_learns_nothing_is_named_and_clears_nothing(run, usual):
    result = probe(run, model={"mine": DummyClassifier()})
    assert result["inflation"].status == "NOT_CHECKED"
    assert "no room to fall" in result["inflation"].message
    # Always one answer of three: that class has an F1 of a half.
    assert [point.score for point in result["frontier"].frontier] == pytest.approx(
        [1 / 6] * len(result["frontier"].frontier)
    )
    for code in PRICED:
        assert (result[code].model, usual[code].model) == ("mine", "")
        assert "Scored with mine" in result[code].message
    assert others(result) == others(usual)


def test_a_model_that_fails_costs_no_other_finding(run, usual):
    class Broken:
        def fit(self, x, y):
            raise ValueError("no GPU found\nsecond line")

        def predict(self, x):
            return x

    result = probe(run, model=Broken)
    assert result["inflation"].message == "Broken could not be scored: ValueError: no GPU found"
    assert {result[code].status for code in PRICED} == {"NOT_CHECKED"}
    assert others(result) == others(usual)


def test_a_pipeline_that_names_a_dropped_column_loses_only_the_safe_step(tmp_path):
    run = sealed(traffic(rows=900), tmp_path / "run", max_features=2)
    columns = make_column_transformer(("passthrough", ["f0", "f1", "f2", "f3"]))
    finding = probe(run, model=make_pipeline(columns, LogisticRegression()))["inflation"]
    assert finding.status == "CLEAR"
    assert [step.code for step in finding.steps] == ["random", "device", "twins"]
    assert "could not be scored on 2 chosen features" in finding.details[0].note


def test_a_detector_that_learns_from_benign_rows_is_scored_on_attack_against_benign(run):
    assert probe(run, model="autoencoder")["inflation"].scope == "2 of 2 known classes"


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("classical", "one model, not 5"),
        ("forrest", "no model"),
        ("absent:x", "cannot be imported"),
    ],
)
def test_what_names_no_single_model_is_refused(run, model, cause):
    with pytest.raises(InputError, match=cause):
        probe(run, model=model)


def test_the_command_takes_a_model(run):
    arguments = ["probe", str(run.path), "--json", "--model", "sklearn.naive_bayes:GaussianNB"]
    printed = json.loads(CliRunner().invoke(build("probe"), arguments).stdout)
    assert printed["findings"][0]["model"] == "sklearn.naive_bayes:GaussianNB"


def test_probing_leaves_the_warning_filters_alone(run):
    before, interval = list(warnings.filters), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        probe(run, seed=1)
    finally:
        sys.setswitchinterval(interval)
    assert warnings.filters == before


def test_the_command_prints_no_warning(run):
    command = [sys.executable, "-W", "default", "-m", "splitproof.core.cli", "probe", run.path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Warning" not in done.stderr


@pytest.mark.parametrize("options", [{}, {"max_depth": 3, "max_features": 0.5}])
def test_the_forest_is_scikit_learns(options):
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=(600, 4)).astype(np.float32)
    y = (x[:, 0] + rng.integers(2, size=600)).astype(int) % 3
    first, inverse = distinct_rows(x, y)
    ours = Forest(7, random_state=3, **options).fit(x, y)
    theirs = RandomForestClassifier(7, random_state=3, max_samples=600, **options)
    theirs.fit(x[first], y[first], np.bincount(inverse))
    assert np.array_equal(ours.predict_proba(x), theirs.predict_proba(x))
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)
