import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from splitproof.core.models.metrics import Ranking, closed_set_metrics, trivial_metrics
from splitproof.core.models.operating import operating_point, suggested_threshold


@given(st.integers(0, 10_000), st.integers(2, 5), st.integers(8, 200))
def test_every_score_equals_scikit_learn_even_with_ties_and_absent_classes(seed, classes, rows):
    rng = np.random.default_rng(seed)
    truth = np.r_[0, 1, rng.integers(max(2, classes - 1), size=rows)]
    weights = rng.integers(1, 4, (len(truth), classes))
    probabilities = weights / weights.sum(axis=1, keepdims=True)
    predicted, binary, present = probabilities.argmax(axis=1), classes == 2, np.unique(truth)
    average = "binary" if binary else "weighted"
    sides = [1] if binary else present
    with warnings.catch_warnings(action="ignore"):
        expected = {
            "accuracy": reference.accuracy_score(truth, predicted),
            "precision": reference.precision_score(truth, predicted, average=average),
            "recall": reference.recall_score(truth, predicted, average=average),
            "f1": reference.f1_score(truth, predicted, average=average),
            "macro_f1": reference.f1_score(truth, predicted, labels=present, average="macro"),
            "mcc": reference.matthews_corrcoef(truth, predicted),
        }
    for name, area in [
        ("roc_auc", reference.roc_auc_score),
        ("pr_auc", reference.average_precision_score),
    ]:
        expected[name] = np.mean([area(truth == c, probabilities[:, c]) for c in sides])
    if binary and not predicted.any():
        expected["precision"] = None
    assert closed_set_metrics(truth, probabilities, binary) == pytest.approx(expected, abs=1e-9)


def test_always_answering_attack_looks_good_when_nine_rows_in_ten_are_attacks():
    scores = trivial_metrics(np.r_[0, np.ones(9, int)], 2, answer=1, binary=True)
    assert scores["f1"] == pytest.approx(18 / 19)
    assert (scores["pr_auc"], scores["roc_auc"], scores["mcc"]) == pytest.approx((0.9, 0.5, 0))


def test_undefined_scores_are_none():
    scores = trivial_metrics(np.zeros(4, int), 2, answer=0, binary=True)
    assert [name for name, value in scores.items() if value is not None] == ["accuracy", "macro_f1"]
    assert set(trivial_metrics(np.zeros(0, int), 2, 0, binary=True).values()) == {None}


def test_macro_f1_ignores_a_class_that_is_only_predicted():
    scores = closed_set_metrics(np.array([0, 0, 1]), np.eye(3)[[0, 2, 1]])
    assert scores["macro_f1"] == pytest.approx(5 / 6)


def test_an_operating_point_by_hand():
    curve = Ranking(np.array([1, 1, 0, 1, 0, 0, 0]), np.array([0.9, 0.8, 0.7, 0.5, 0.5, 0.2, 0.1]))
    point = operating_point(curve.curve(), threshold=0.5, prevalence=0.03, rows_per_day=1000)
    assert point.confusion == ((3, 1), (1, 2))
    assert point.false_alerts_per_day == pytest.approx(242.5)
    assert point.missed_attacks_per_day == pytest.approx(10)
    assert point.precision == pytest.approx(20 / 262.5)
    assert operating_point(curve.curve(), 1, 0.03, 1000).precision is None


def test_the_suggested_threshold_lies_in_the_gap_between_the_classes():
    scores = np.array([0.1, 0.2, 0.4, 0.9])
    assert suggested_threshold(np.array([0, 0, 1, 1]), scores) == pytest.approx(0.3)
    assert suggested_threshold(np.ones(4), scores) is None
