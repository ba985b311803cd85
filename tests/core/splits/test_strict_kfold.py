"""StrictKFold serves wherever scikit-learn takes a splitter."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from splitproof.core import InputError
from splitproof.core.splits.folds import make_folds
from splitproof.core.splits.strict_kfold import StrictKFold

DEVICES = np.repeat([*"abcdef"], 40)
Y = np.where(DEVICES == "f", "flood", "benign")
X = np.random.default_rng(0).random((240, 2)) + 5 * (Y == "flood")[:, None]


def listed(cv, *data):
    return [(list(train), list(test)) for train, test in cv.split(*data)]


def test_the_folds_are_those_of_the_strictest_level_and_no_file_is_written(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    folds = make_folds("strictest", pl.DataFrame({"class": Y, "device": DEVICES}), 4, 3)
    assert listed(StrictKFold(4, random_state=3), X, Y, DEVICES) == [
        (list(np.flatnonzero(folds.train(k))), list(np.flatnonzero(folds.test(k))))
        for k in range(4)
    ]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.astype({"text": "category"}).set_axis(range(500, 260, -1)),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.to_numpy(),
        lambda frame: frame.to_numpy().tolist(),
        pl.from_pandas,
    ],
)
def test_rows_with_a_training_twin_are_left_out_as_a_plain_join_says(form):
    rng = np.random.default_rng(0)
    plain = pd.DataFrame(
        {
            "number": rng.choice([np.nan, *range(40)], 240),
            "text": rng.choice(np.array(["tcp", "udp", None]), 240),
        }
    )
    untidy = plain.assign(
        number=plain["number"] + rng.random(240) * 1e-8,
        text=plain["text"] + rng.choice(["", " "], 240),
    )
    key = plain.groupby(["number", "text"], dropna=False).ngroup().to_numpy()
    kept = list(StrictKFold(twins="keep").split(form(untidy), Y, DEVICES))
    expected = [(list(train), list(test[~np.isin(key[test], key[train])])) for train, test in kept]
    assert 0 < sum(len(test) for _, test in expected) < 200
    assert listed(StrictKFold(), form(untidy), Y, DEVICES) == expected


def test_a_sparse_matrix_gives_the_folds_of_its_array():
    table = np.round(X * 20)
    assert listed(StrictKFold(), sparse.coo_matrix(table), Y) == listed(StrictKFold(), table, Y)


@pytest.mark.parametrize("is_routed", [False, True])
def test_searches_and_scores_receive_the_groups(is_routed):
    """Three devices make three folds, where blocks would make five."""
    devices, y, model = np.repeat([-1, 0, 1], 80), np.arange(240) % 2, DecisionTreeClassifier()
    given = {"params": {"groups": devices}} if is_routed else {"groups": devices}
    with config_context(enable_metadata_routing=is_routed):
        assert len(cross_val_score(model, X, y, cv=StrictKFold(), **given)) == 3
        search = GridSearchCV(model, {"max_depth": [1, 2]}, cv=StrictKFold())
        assert search.fit(X, y, groups=devices).n_splits_ == 3
        assert search.fit(X, y).n_splits_ == 5


def test_keeping_twins_gives_the_partition_that_predictions_need():
    cv, table = StrictKFold(twins="keep"), np.round(X)
    assert (cross_val_predict(DecisionTreeClassifier(), table, Y, groups=DEVICES, cv=cv) == Y).all()
    with pytest.raises(InputError, match="Every row has a twin"):
        listed(StrictKFold(), np.ones((240, 2)), Y, DEVICES)


def test_a_fold_of_twins_alone_is_skipped():
    table = np.where(np.isin(DEVICES, ["a", "b"])[:, None], 0, X)
    cv = StrictKFold(6)
    assert len(listed(cv, table, None, DEVICES)) == cv.get_n_splits(table, None, DEVICES) == 4
    assert cv.get_n_splits() == 6


@pytest.mark.parametrize("y", [None, X[:, 0], pd.DataFrame(X)])
def test_without_classes_or_groups_the_folds_are_blocks(y):
    tests = sorted(test for _, test in listed(StrictKFold(), X, y))
    assert tests == np.arange(240).reshape(5, 48).tolist()


@pytest.mark.parametrize(
    "y",
    [
        list(Y),
        Y == "flood",
        (Y == "flood") * 1.0,
        Y[:, None],
        np.column_stack([Y == "flood", Y != "flood"]),
        pd.Series(Y, dtype="category"),
        pl.Series(Y, dtype=pl.Categorical),
    ],
)
def test_classes_may_come_in_any_form(y):
    assert [sum(Y[test] == "flood") for _, test in StrictKFold().split(X, y, DEVICES)] == [8] * 5


@pytest.mark.parametrize("groups", [[None] * 240, np.full(240, np.nan), pd.array([pd.NA] * 240)])
def test_missing_groups_are_no_group(groups):
    assert listed(StrictKFold(), X, Y, groups) == listed(StrictKFold(), X, Y)


@pytest.mark.parametrize("state", [None, 1, np.random.RandomState(1)])
def test_every_call_and_every_copy_gives_the_same_folds(state):
    cv = StrictKFold(random_state=state)
    assert listed(cv, X, Y, DEVICES) == listed(pickle.loads(pickle.dumps(cv)), X, Y, DEVICES)
    assert repr(cv).startswith("StrictKFold(n_splits=5, ")


@pytest.mark.parametrize(
    ("options", "data", "words"),
    [
        ({"twins": "no"}, (X,), "'drop' or 'keep', not 'no'"),
        ({"n_splits": 2.5}, (X,), "whole number, not 2.5"),
        ({"n_splits": 1}, (X,), "2 to 50, not 1"),
        ({"random_state": "x"}, (X,), "random_state must"),
        ({}, (X, Y[1:]), "240 rows, and y has 239"),
        ({}, (X, Y, DEVICES[1:]), "240 rows, and groups has 239"),
        ({}, (X[:0],), "two rows or more"),
    ],
)
def test_bad_input_gets_one_sentence(options, data, words):
    with pytest.raises(InputError, match=words):
        listed(StrictKFold(**options), *data)
