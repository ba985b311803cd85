import json
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from models import FEATURES, FLOW_MAP, flows, traffic
from sklearn.linear_model import LogisticRegression
from typer.testing import CliRunner

from splitproof.core import InputError, cross, demo
from splitproof.core.cli.main import build
from splitproof.core.datasets.index import load_index
from splitproof.core.runs.samples import Samples
from splitproof.core.transfer.adaptation import METHODS, Distribution
from splitproof.core.transfer.domains import DatasetSample
from splitproof.core.transfer.matrix import adapted
from splitproof.core.transfer.results import (
    ALL_OTHERS,
    CrossSettings,
    list_crosses,
    load_cross,
    pair_rows,
)


def study(model="logistic", options=None, **frames):
    return cross(frames, model, datasets=dict.fromkeys(frames, FLOW_MAP), **options or {})


def cell(made, train, test, adaptation="none", protocol="governed"):
    pairs = made.matrix(made.models[0], protocol, adaptation)
    return next(pair for pair in pairs if (pair.train, pair.test) == (train, test))


class Spy(LogisticRegression):
    fitted = []

    def fit(self, x, y):
        Spy.fitted.append(super().fit(x, y).coef_.tolist())
        return self


@pytest.fixture(scope="module")
def rescaled():
    return study("lightgbm", home=flows(), copy=flows(scale=100), like=flows(seed=1))


def test_a_rescaled_copy_loses_accuracy_and_adaptation_restores_it(rescaled):
    assert cell(rescaled, "home", "home").metrics["accuracy"] > 0.98
    assert cell(rescaled, "home", "like").metrics["accuracy"] > 0.98
    away = cell(rescaled, "home", "copy")
    assert away.metrics["accuracy"] == pytest.approx(0.5, abs=0.06)
    assert away.drop["accuracy"] == pytest.approx(0.5, abs=0.06)
    assert away.baseline["roc_auc"] == 0.5
    for method in METHODS:
        assert cell(rescaled, "home", "copy", method).metrics["accuracy"] > 0.97


def test_the_diagnosis_points_at_the_rescaled_copy(rescaled):
    shift = {(one.first, one.second): one for one in rescaled.shifts if one.feature == "bytes"}
    assert shift["home", "copy"].benign == 1
    assert shift["home", "like"].overall < 0.08
    assert rescaled.identification.confusion[1][1] / sum(rescaled.identification.confusion[1]) > 0.9
    assert rescaled.identification.balanced_accuracy == pytest.approx(2 / 3, abs=0.08)
    assert rescaled.datasets[0].attack_share == (flows()["label"] == "flood").mean()


def test_every_cell_is_there_under_both_splits(rescaled):
    assert len(rescaled.pairs) == 9
    assert len(rescaled.matrix("lightgbm", "paper", "coral")) == 12
    pooled = cell(rescaled, ALL_OTHERS, "copy")
    home = cell(rescaled, "copy", "copy").metrics["accuracy"]
    assert pooled.drop["accuracy"] == pytest.approx(home - pooled.metrics["accuracy"])
    assert pooled.drop["accuracy"] > 0.3


def test_each_source_is_fitted_once_and_owes_nothing_to_the_target():
    fits = []
    for target in flows(seed=1), flows(900, seed=2, scale=9, attack_share=0.1):
        Spy.fitted.clear()
        study(Spy(), {"protocol": "governed"}, source=flows(), target=target)
        fits.append(list(Spy.fitted))
    assert len(fits[0]) == 2
    assert fits[0][0] == fits[1][0]
    assert fits[0][1] != fits[1][1]


@pytest.mark.parametrize("method", METHODS)
def test_adaptation_sees_neither_labels_nor_test_rows(method):
    source, target = (
        DatasetSample.of(load_index(frame), ["secs", "octets"], None, CrossSettings()).domain(
            "", "paper", 0
        )
        for frame in (flows(), flows(seed=1, scale=5))
    )
    flipped = Samples(target.train.tags.with_columns(1 - pl.col("code")), target.train.values)
    wild = Samples(target.test.tags, target.test.values * 50)
    changed = replace(target, train=flipped, test=Samples.concat([target.test, wild]))
    before, after = (adapted(source, one, method).values for one in (target, changed))
    assert after[: len(before)].to_numpy() == pytest.approx(before.to_numpy(), abs=1e-12)


def test_coral_matches_moments_and_quantiles_undo_any_monotone_change():
    rng = np.random.default_rng(0)
    ours = rng.normal(size=(500, 2)) @ [[2, 1], [0, 3]] + 5
    theirs = rng.normal(size=(500, 2)) * [7, 1]
    moved = METHODS["coral"](Distribution(ours), Distribution(theirs))(theirs)
    assert np.cov(moved.T) == pytest.approx(np.cov(ours.T), rel=0.01)
    assert moved.mean(axis=0) == pytest.approx(ours.mean(axis=0))
    counts = np.r_[ours.round(), [[np.nan, 1]]]
    restored = METHODS["quantile"](Distribution(counts), Distribution(counts**3))(counts**3)
    assert np.array_equal(restored, counts, equal_nan=True)


def test_target_rows_with_a_twin_in_the_sources_train_are_counted_and_left_out():
    made = study(source=flows(), target=pl.concat([flows(), flows(seed=1)]))
    pair = cell(made, "source", "target", protocol="paper")
    assert pair.rows + pair.twins == pytest.approx(360, abs=1)
    assert pair.twins == pytest.approx(360 * 0.5 * 0.7, rel=0.2)
    assert np.sum(pair.confusion) == pair.rows


def test_a_dataset_with_one_class_is_a_target_for_recall_only():
    made = study(both=flows(), attacks=flows(seed=1, attack_share=1))
    assert {pair.train for pair in made.pairs} == {"both"}
    scores = cell(made, "both", "attacks").metrics
    assert scores["recall"] > 0.98
    assert scores["precision"] is scores["f1"] is scores["macro_f1"] is None
    with pytest.raises(InputError, match="none can be a source"):
        study(a=flows(attack_share=1), b=flows(attack_share=0))


def test_a_sample_keeps_the_rare_side_and_says_so():
    made = study(options={"sample": 1000}, big=flows(20_000, attack_share=0.998), small=flows(500))
    assert made.datasets[0].sampled == pytest.approx(1040, abs=100)
    assert sum(cell(made, "big", "big").confusion[0]) >= 4
    assert any("extra rows of its rarer side" in note for note in made.notes)
    always_attack = cell(made, "big", "big").baseline
    assert always_attack["precision"] == pytest.approx(made.datasets[0].attack_share, abs=0.002)


def test_a_concept_without_values_is_left_out_and_never_filled():
    blank = flows(seed=1).with_columns(secs=pl.lit(float("inf")))
    made = study(a=flows(), b=blank)
    assert [feature.name for feature in made.features] == ["bytes"]
    assert any("no value for them: byte_rate, duration" in note for note in made.notes)


def test_one_schema_needs_no_concepts():
    made = cross([traffic(400), traffic(400, seed=1).with_columns(depth=pl.col("depth").shift())])
    assert [feature.name for feature in made.features] == [*FEATURES, "proto"]
    assert min(pair.metrics["accuracy"] for pair in made.pairs) > 0.9


def test_without_a_common_concept_the_message_lists_what_each_has():
    frames = {"a": flows(), "b": flows().rename({"secs": "t"}), "c": flows().rename({"secs": "u"})}
    maps = {"a": {"concepts": {"duration": "secs"}}, "b": {"concepts": {"bytes": "octets"}}}
    with pytest.raises(InputError, match="in common: a has duration; b has bytes; c has none"):
        cross(frames, datasets=maps)


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        ([flows()], {}, "two or more"),
        ([flows(), flows()], {}, "the same dataset"),
        ({"a": flows(), "b": flows(seed=1)}, {"datasets": {"c": {}}}, "name a dataset 'c'"),
        ([flows(), flows(seed=1)], {"config": "absent.toml"}, "absent.toml"),
    ],
)
def test_bad_input_is_named(sources, options, message):
    with pytest.raises(InputError, match=message):
        cross(sources, **options)


def test_a_toml_map_runs_and_the_stored_result_moves_and_reruns(tmp_path):
    flows().write_csv(tmp_path / "a.csv")
    flows(seed=1).select(ms=pl.col("secs") * 1000, kind="label").write_csv(tmp_path / "b.csv")
    (tmp_path / "map.toml").write_text(
        '[datasets."a.csv"]\ncaptures = "lab"\nconcepts = { duration = "secs" }\n'
        '[datasets."b.csv"]\ncaptures = "lab"\nlabel = "kind"\n'
        'concepts.duration = { formula = "ms / 1000", fidelity = "proxy" }\n'
    )
    paths, out = [str(tmp_path / "a.csv"), str(tmp_path / "b.csv")], tmp_path / "out"
    words = ["cross", *paths, "--config", str(tmp_path / "map.toml"), "--out", str(out)]
    assert "duration (proxy)" in CliRunner().invoke(build("cross"), words).stdout
    assert "never overwritten" in CliRunner().invoke(build("cross"), words).stderr
    made = load_cross(shutil.move(out, tmp_path / "moved"))
    assert cell(made, "a.csv", "b.csv").metrics["accuracy"] > 0.98
    assert [pair.same_captures for pair in made.pairs] == [False, True, True, False]
    assert str(tmp_path) not in (made.path / "cross.json").read_text()
    assert cross(paths, config=made.path / "config.toml").id == made.id
    assert made.id in [one.id for one in list_crosses()]


def test_the_papers_six_pairs_run_on_the_synthetic_corpora_with_proxies_marked(tmp_path):
    corpora = demo(tmp_path, 1500, only=["ciciot2023", "bot-iot", "n-baiot"])
    words = ["cross", *map(str, corpora.values()), "--no-pooled", "--protocol", "paper", "--json"]
    printed = json.loads(CliRunner().invoke(build("cross"), words).stdout)
    away = [pair for pair in printed["pairs"] if pair["train"] != pair["test"]]
    assert len(away) == 6
    for pair in away:
        assert [feature["fidelity"] for feature in pair["features"]] == ["proxy"] * 6
        assert pair["metrics"]["macro_f1"] is not None
    assert all(dataset["synthetic"] for dataset in printed["datasets"])
    rows = pair_rows(load_cross(printed["path"]))
    assert all("packet_rate" in row["Proxies"] for row in rows if row["Train"] != row["Test"])
