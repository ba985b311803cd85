import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import sampled_from
from models import probabilities
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from splitproof.core import InputError
from splitproof.core.models import zoo
from splitproof.core.models.estimators.classical import plane
from splitproof.core.models.folds import distinct_rows


def blobs(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    return (rng.normal(size=(rows, 4)) + 2 * y[:, None] - 1).astype(np.float32), y


@given(arrays(np.float32, (30, 3), elements=sampled_from([0.0, 1.0, 2.5])))
def test_distinct_rows_rebuild_the_original(x):
    first, place = distinct_rows(x)
    assert np.array_equal(x[first][place], x)
    assert len(first) == len(np.unique(x, axis=0))


def test_weighting_repeats_fits_the_same_model_as_keeping_them():
    x, y = blobs(600, 0)
    x = x.round()
    plain = LogisticRegression(tol=1e-8).fit(x.astype(float), y)
    ours = probabilities("logistic", x, y, x)
    assert ours == pytest.approx(plain.predict_proba(x), abs=2e-3)


def test_the_svm_solver_finds_liblinears_plane():
    x, y = blobs(400, 1)
    costs = np.random.default_rng(0).integers(1, 5, 400).astype(float)
    expected = LinearSVC(fit_intercept=False, dual=False, tol=1e-10).fit(x, y, costs).coef_[0]
    assert plane(x.astype(float), 2 * y - 1, costs) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("model", zoo.GROUPS["classical"])
def test_a_class_that_train_lacks_gets_probability_zero(model):
    x, y = blobs(200, 2)
    answers = probabilities(model, x, 2 * y, x * 1e12, classes=4)
    assert not answers[:, [1, 3]].any()
    assert answers.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("model", [*zoo.GROUPS["classical"], "isolation-forest", "autoencoder"])
def test_shuffled_labels_leave_nothing_to_learn(model):
    (x, y), (held, held_y), (test, truth) = blobs(500, 3), blobs(200, 4), blobs(1000, 5)

    def area(order):
        shares = probabilities(model, x, y[order(500)], test, (held, held_y[order(200)]))
        return roc_auc_score(truth, shares[:, 1])

    assert area(np.arange) > 0.85
    # One shuffle's chance slope can point at either class, so only the mean is at chance.
    shuffle = np.random.default_rng(0).permutation
    assert np.mean([area(shuffle) for _ in range(24 if model == "logistic" else 4)]) < 0.7


def test_class_weights_move_the_boundary_toward_the_common_class():
    x, y = blobs(2000, 6)
    x, y = x[:, :1], np.where(np.arange(2000) % 20, 0, y)
    alerts = [
        probabilities("logistic", x, y, x, balanced=weighted).argmax(axis=1).sum()
        for weighted in (False, True)
    ]
    assert alerts[1] > 10 * max(1, alerts[0])


def test_an_estimator_without_probabilities_keeps_its_own_answers():
    x, y = blobs(200, 7)
    ours = probabilities(RidgeClassifier(), x, y, x).argmax(axis=1)
    assert np.array_equal(ours, RidgeClassifier().fit(x, y).predict(x))


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (["forrest"], "did you mean 'forest'"),
        ([3.5], "is no model: it needs the methods fit and predict"),
        ([lambda: 1 / 0], "cannot be made: ZeroDivisionError"),
        (["no_such_module:model"], "cannot be imported: ModuleNotFoundError"),
        ([RidgeClassifier(), RidgeClassifier()], "is taken"),
    ],
)
def test_bad_choices_are_named(wanted, message):
    with pytest.raises(InputError, match=message):
        zoo.choose(wanted)


def test_without_keras_the_message_gives_the_install_command(monkeypatch):
    monkeypatch.setattr(zoo, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '\.\[deep\]'"):
        zoo.MODELS["cnn"].build()


def test_lightgbm_learns_a_rare_class_beside_rows_that_repeat_very_often():
    rng = np.random.default_rng(0)
    repeated = np.repeat([[0, 0], [1, 0]], 50_000, axis=0)
    rare, common = rng.normal(5, 0.1, (30, 2)), rng.normal([1, 0], 0.1, (300, 2))
    y = np.repeat([1, 0, 1, 0, 1], [15_000, 35_000, 50_000, 30, 300])
    assert probabilities("lightgbm", np.r_[repeated, rare, common], y, rare)[:, 0].min() > 0.9


def test_a_machine_without_openmp_is_told_what_to_install(monkeypatch):
    def lacking(name):
        raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.setattr(zoo, "import_module", lacking)
    with pytest.raises(InputError, match=r"LightGBM cannot be loaded \(libgomp.*install libgomp1"):
        zoo.MODELS["lightgbm"].build()


@pytest.mark.parametrize("name", zoo.GROUPS["classical"])
def test_a_model_is_a_scikit_learn_classifier(name):
    (x, y), model = blobs(200, 8), clone(zoo.MODELS[name].build())
    labels = np.array(["benign", "flood"])[y]
    assert is_classifier(model)
    assert model.fit(x, labels).score(x, labels) > 0.9
