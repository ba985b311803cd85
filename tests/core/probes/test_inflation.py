import numpy as np
import polars as pl
import pytest
from desk import class_numbers, host_numbers, sealed, traffic
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import compute_sample_weight

from splitproof.core import audit, check, evaluate, probe
from splitproof.core.evaluation.experiment import thinned
from splitproof.core.probes.probe import PROBES, context_of, one_model
from splitproof.core.runs.samples import Samples
from splitproof.core.splits.folds import make_folds

RNG = np.random.default_rng


def inflation(run, seed=0, model=None):
    return PROBES["inflation"](context_of(run, seed, one_model(model)))


def steps(finding):
    return {step.code: step for step in finding.steps}


def test_the_steps_are_scikit_learns_scores_of_the_predictions_of_evaluate(tmp_path):
    frame = traffic(rows=700)
    run = sealed(
        pl.concat([frame, frame.head(200).with_columns(host=frame["host"].tail(200))]),
        tmp_path / "run",
    )
    model = KNeighborsClassifier(1)
    found = steps(inflation(run, 3, model))
    evaluation = evaluate(run, model, levels=["random", "strictest"], seed=3)
    files = {r.level: pl.read_parquet(evaluation.path / r.predictions) for r in evaluation.results}
    fresh = files["strictest"].filter(train_twin=False)
    for code, rows in {
        "random": files["random"],
        "device": files["strictest"],
        "twins": fresh,
    }.items():
        truth, predicted = rows["truth"].to_list(), rows["predicted"].to_list()
        weights = compute_sample_weight("balanced", truth)
        expected = f1_score(truth, predicted, average="macro", sample_weight=weights)
        assert (found[code].score, found[code].test_rows) == (pytest.approx(expected), len(rows))
        alarms = (rows.filter(truth="benign")["predicted"] != "benign").mean()
        assert found[code].false_alarm_rate == pytest.approx(alarms)


def unlearnable(seed, rows):
    frame = traffic(seed, rows).select("host", *(f"f{i}" for i in range(4)))
    return frame.with_columns(label=RNG(seed + 50).choice(["benign", "flood"], rows))


def test_the_twins_of_a_given_split_are_priced_and_name_no_device(tmp_path):
    train = unlearnable(0, 3000)
    test = pl.concat([unlearnable(1, 600), train.head(400)])
    result = probe(check(train, test, tmp_path / "run", label="label", device="host"))
    found = steps(result["inflation"])
    assert result["inflation"].status == "FLAG"
    assert (found["own"].test_rows, found["own_twins"].test_rows) == (1000, 600)
    # Copies are remembered and fresh rows guessed: 0.4 + 0.6 / 2, against a half.
    assert found["own"].score - found["own_twins"].score == pytest.approx(0.2, abs=0.04)
    assert (result["device_probe"].status, result["device_probe"].value < 0.03) == ("CLEAR", True)


def test_a_given_test_set_of_nothing_but_copies_is_not_cleared(tmp_path):
    train = traffic(rows=2000)
    finding = inflation(
        check(train, train.head(60), tmp_path / "run", label="label", device="host")
    )
    assert finding.status == "NOT_CHECKED"
    assert "Too few of this run's test rows lack a twin" in finding.message


def test_false_alarms_that_multiply_are_flagged_where_macro_f1_hardly_falls(tmp_path):
    frame = traffic(rows=6000)
    y = class_numbers(frame)
    # Most of one device's benign traffic lies beyond the attacks.
    is_odd = (host_numbers(frame) == 0) & (y == 0) & (RNG(0).random(len(y)) < 0.6)
    frame = frame.select("host", "label", f0=np.where(is_odd, 3, y) + frame["f0"] / 100)
    finding = inflation(sealed(frame, tmp_path / "run"))
    assert (finding.status, finding.value < 0.05) == ("FLAG", True)
    assert steps(finding)["device"].false_alarm_rate == pytest.approx(is_odd.sum() / (y == 0).sum())
    before, after = (steps(finding)[code].false_alarm_rate for code in ("random", "twins"))
    assert f"False alarms rise from {before:.1%} to {after:.1%}" in finding.message


def test_a_linear_model_is_not_blamed_for_twins_that_it_cannot_remember(tmp_path):
    frame = traffic(rows=1500)
    run = sealed(
        pl.concat([frame, frame.with_columns(host=frame["host"].shuffle(0)).head(700)]),
        tmp_path / "run",
    )
    assert inflation(run, model=LogisticRegression()).status == "CLEAR"
    assert inflation(run, model=KNeighborsClassifier(1)).status == "FLAG"


def test_thinned_folds_keep_every_training_twin_and_add_no_row():
    rng, rows = RNG(0), 3000
    twin = np.where(rng.random(rows) < 0.5, rng.integers(700, size=rows), -1)
    code, device = rng.integers(3, size=rows), rng.integers(9, size=rows)
    tags = pl.DataFrame({"class": code.astype(str), "code": code, "device": device, "twin": twin})
    folds, tested = make_folds("strictest", tags), rng.random(rows) < 0.2
    thin = thinned(folds, Samples(tags, pl.DataFrame()), tested, 200, 0)
    for k in range(5):
        assert np.array_equal(thin.test(k), folds.test(k) & tested)
        assert not (thin.train(k) & ~folds.train(k)).any()
        asked = twin[thin.test(k) & (twin >= 0)]
        assert thin.train(k).sum() <= 200 + len(asked)
        assert np.array_equal(*(np.isin(asked, twin[one.train(k)]) for one in (thin, folds)))


@pytest.mark.parametrize("is_given", [True, False])
def test_ton_iot_with_the_binary_label_is_flagged_on_every_seed(real, tmp_path, is_given):
    frame = pl.read_parquet(real / "ton_iot").drop("type", "is_ddos")
    options = {"label": "label", "device": "src_ip"}
    if is_given:
        frame, cut = frame.sample(fraction=1, shuffle=True, seed=0), len(frame) * 4 // 5
        run = check(frame[:cut], frame[cut:], tmp_path / "run", **options)
    else:
        run = audit(frame, tmp_path / "run", **options)
    for finding in (inflation(run, seed) for seed in range(5)):
        assert finding.status == "FLAG"
        assert "False alarms rise" in finding.message
