import json
import shutil

import numpy as np
import pandas as pd
import polars as pl
import pytest
from models import FEATURES, KNOWN, traffic
from sklearn import metrics as reference
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from typer.testing import CliRunner

from splitproof.core import InputError, audit, evaluate, export_folds, load_run, verify
from splitproof.core.cli.main import build
from splitproof.core.common.files import file_sha256
from splitproof.core.evaluation.results import FOLDS_FILE, list_evaluations
from splitproof.core.models import checkpoints, training

KEY = ["source_file", "source_row"]


def source_rows(run):
    files = sorted((run.path.parent / "data").iterdir())
    frames = [pd.read_csv(f).assign(source_file=f.name) for f in files]
    return pd.concat(f.assign(source_row=f.index) for f in frames).set_index(KEY)


def test_every_level_that_the_data_allows_predicts_every_row_once(evaluation, rows):
    levels = [result.level for result in evaluation.results]
    assert levels[0] == "strictest"
    assert set(levels) == {"strictest", "random", "blocks", "future", "files", "devices"}
    for result in evaluation.results:
        predictions = evaluation.read(result.predictions)
        assert not predictions.select(KEY).is_duplicated().any()
        assert (len(predictions) == len(rows)) == (result.level != "future")
        assert "distant" not in predictions["predicted"]


def test_scores_equal_scikit_learns_on_the_stored_predictions(run, evaluation):
    sampled = evaluate(run, "logistic", task="binary", levels="strictest", sample=700)
    for made, result in [(evaluation, r) for r in evaluation.results] + [
        (sampled, sampled.headline())
    ]:
        known = made.read(result.predictions).filter(holdout=False)
        for scores, part in (
            (result.metrics, known.filter(train_twin=False)),
            (result.with_twins, known),
        ):
            pair, weighted = (part["truth"], part["predicted"]), {"sample_weight": part["weight"]}
            labels = sorted(set(part["truth"]))
            each = [(part["truth"] == n, part[f"probability:{n}"]) for n in labels]
            benign = part.filter("benign")
            expected = {
                "accuracy": reference.accuracy_score(*pair, **weighted),
                "macro_f1": reference.f1_score(*pair, labels=labels, average="macro", **weighted),
                "mcc": reference.matthews_corrcoef(*pair, **weighted),
                "roc_auc": np.mean([reference.roc_auc_score(*one, **weighted) for one in each]),
                "false_alarm_rate": (benign["predicted"] != "benign").mean(),
            }
            assert {name: scores[name] for name in expected} == pytest.approx(expected)
        part = known.filter(train_twin=False)
        found = reference.precision_recall_fscore_support(
            part["truth"],
            part["predicted"],
            labels=list(result.classes),
            average=None,
            sample_weight=part["weight"],
            zero_division=np.nan,
        )
        ours = [
            [getattr(c, n) for c in result.classes.values()] for n in ("precision", "recall", "f1")
        ]
        assert np.array(ours, float) == pytest.approx(np.array(found[:3]), nan_ok=True)


@pytest.mark.parametrize("task", ["class", "binary"])
def test_each_record_and_claim_is_confirmed_from_the_source_rows(run, task):
    made = evaluate(run, "logistic", task=task, levels=["strictest", "random"])
    source = source_rows(run).loc[made.read(FOLDS_FILE).select(KEY).rows()]
    source["target"] = source["label"] if task == "class" else source["label"] == "benign"
    for result in made.results:
        predictions = made.read(result.predictions).to_pandas().set_index(KEY).loc[source.index]
        for train, test in made.splits(result.level):
            for column, same in (
                ("train_twin", [*FEATURES, "proto"]),
                ("device_seen", ["device", "target"]),
            ):
                keys = pd.MultiIndex.from_frame(source[same])
                assert (
                    predictions[column].iloc[test].tolist() == keys[test].isin(keys[train]).tolist()
                )
        assert predictions["train_twin"].any()
        seen = predictions.groupby("truth")["device_seen"].any()
        for name, one in result.classes.items():
            assert (one.level == "devices") == (not seen[name])
    claimed = {name: one.level for name, one in made.headline().classes.items()}
    if task == "class":
        assert claimed == dict.fromkeys(KNOWN, "devices") | {"lookalike": "files"}
    else:
        assert claimed == {"benign": "devices", "attack": "blocks"}


def test_a_pipeline_predicts_as_it_does_in_cross_val_predict(run):
    columns = make_column_transformer((OneHotEncoder(), ["proto"]), ("passthrough", FEATURES))
    pipeline = make_pipeline(columns, RandomForestClassifier(10, random_state=0))
    made = evaluate(run, {"mine": pipeline}, levels=["strictest", "blocks"], holdout=[])
    source = source_rows(run).loc[made.read(FOLDS_FILE).select(KEY).rows()]
    for result in made.results:
        expected = cross_val_predict(
            pipeline, source, source["label"], cv=made.splits(result.level)
        )
        assert made.read(result.predictions)["predicted"].to_list() == expected.tolist()


@pytest.mark.parametrize(
    ("model", "options"),
    [("svm", {}), ("forest", {"features": "retained"}), ("isolation-forest", {})],
    ids=["preprocessing", "selection", "alarm level"],
)
def test_a_folds_test_values_change_nothing_that_was_fitted_for_it(tmp_path, model, options):
    def predict(frame, name):
        run = audit(frame, tmp_path / name, guards={"dfdi": 1, "fdss": 0.25})
        made = evaluate(run, model, levels="strictest", **options)
        return made, made.read(made.headline().predictions)

    frame = traffic(900, 0, KNOWN, devices=10)
    calm, before = predict(frame, "calm")
    # Half of the fold's rows go wild, and the other half show what was fitted.
    is_wild = (before["fold"] == 0) & pl.Series(np.arange(len(frame)) % 2 == 0)
    wild = frame.with_columns(
        pl.when(is_wild).then(pl.col(FEATURES) * -1e4).otherwise(pl.col(FEATURES))
    )
    other, after = predict(wild, "wild")
    witnesses = (before["fold"] == 0) & ~is_wild
    assert after["score"].filter(witnesses).to_numpy() == pytest.approx(
        before["score"].filter(witnesses)
    )
    assert (
        not after["score"]
        .filter(before["fold"] == 1)
        .equals(before["score"].filter(before["fold"] == 1))
    )
    assert other.levels[0].folds[0] == calm.levels[0].folds[0]


def test_the_stricter_figure_and_unproven_classes_are_named(tmp_path):
    rows = traffic(900, 0, ["benign", "scan"], devices=10)
    main = traffic(300, 1, ["flood"], devices=1)
    others = traffic(20, 2, ["benign"], devices=4).with_columns(label=pl.lit("flood"))
    rare = traffic(4, 3, ["distant"], devices=4)
    made = evaluate(pl.concat([rows, main, others, rare]), "logistic", out=tmp_path / "run")
    text = " ".join(made.claims)
    assert made.headline().classes["flood"].level == "blocks"
    assert "flood has a recall of 0.9" in text and "on unseen devices, from" in text
    assert "counted in macro-F1: distant (4)" in text


def test_a_clock_is_left_out_and_does_not_hide_twins(tmp_path):
    rows = traffic(300, 0, KNOWN).drop("device")
    rows = pl.concat([rows, rows]).with_columns(uptime=pl.int_range(600) * 1.37)
    made = evaluate(
        audit(rows, tmp_path / "run", roles={"uptime": "feature"}), "logistic", levels="random"
    )
    assert "uptime" in made.left_out and "uptime" not in made.features
    assert made.headline().scored_rows < 200
    assert verify(tmp_path / "run").intact


def test_holdouts_are_scored_as_unknown(evaluation):
    result = evaluation.headline()
    rows = evaluation.read(result.predictions).filter(pl.col("holdout") | ~pl.col("train_twin"))
    expected = reference.roc_auc_score(rows["holdout"], rows["unknown_score"])
    assert result.metrics["open_set_auroc"] == pytest.approx(expected)
    assert result.holdouts[0].alerted == (rows.filter("holdout")["predicted"] != "benign").mean()
    assert any("held-out class distant" in claim for claim in evaluation.claims)


def test_a_group_stays_whole(run):
    made = evaluate(run, "logistic", levels="group", group=["device", "proto"])
    source = source_rows(run).loc[made.read(FOLDS_FILE).select(KEY).rows()]
    source["fold"] = made.read(FOLDS_FILE)["fold:group"].to_numpy()
    assert source.groupby(["device", "proto"])["fold"].nunique().max() == 1
    assert source.groupby("device")["fold"].nunique().max() == 2


@pytest.mark.parametrize("devices", [0, 1, 2])
def test_data_with_too_few_devices_for_an_audit_is_evaluated(tmp_path, devices):
    rows = traffic(300, 0, KNOWN, devices=devices or 1).drop(*["device"] * (not devices))
    made = evaluate(rows, "logistic", out=tmp_path / "run")
    assert made.headline().metrics["macro_f1"] > 0.9
    assert ("devices" in made.skipped) == (devices < 2)
    assert evaluate(rows, "logistic", out=tmp_path / "run").id == made.id


def test_an_outlier_detector_gets_the_binary_task(run):
    made = evaluate(run, IsolationForest(n_estimators=20), levels="strictest")
    assert made.task == "binary"
    assert made.headline().metrics["roc_auc"] > 0.9


def test_a_model_in_another_language_gets_the_folds_and_returns_answers(run, tmp_path):
    folder = export_folds(run, tmp_path / "folds", features=FEATURES)
    x, rows = (pd.read_csv(folder / name) for name in ("features.csv", "strictest.csv"))
    for k in range(5):
        train, test = rows[f"train_{k}"] == 1, rows["fold"] == k
        model = make_pipeline(GaussianNB()).fit(x[train], rows["label"][train])
        rows.loc[test, "predicted"] = model.predict(x[test])
    rows.to_csv(file := tmp_path / "answers.csv", index=False)
    theirs = evaluate(run, predictions=file).headline()
    ours = evaluate(run, make_pipeline(GaussianNB()), levels="strictest", features=FEATURES)
    assert theirs.confusion == ours.headline().confusion
    with pytest.raises(InputError, match="in other folds than the level strictest"):
        evaluate(run, predictions=file, seed=1)
    rows.drop(columns="fold").to_csv(file, index=False)
    with pytest.raises(InputError, match="lacks the column fold"):
        evaluate(run, predictions=file)
    assert verify(run).intact


def test_exported_names_stay_text_and_are_understood_again(tmp_path):
    traffic(200, 0, KNOWN).write_csv(source := tmp_path / "=1+1.csv")
    run = audit(source, tmp_path / "run", families={"flood": "=flood"})
    rows = pl.read_csv(export_folds(run, tmp_path / "folds", task="family") / "strictest.csv")
    assert set(rows["source_file"]) == {"'=1+1.csv"} and "'=flood" in rows["label"]
    rows.with_columns(predicted="label").write_csv(file := tmp_path / "answers.csv")
    assert evaluate(run, predictions=file, task="family").headline().metrics["accuracy"] == 1


def reseal(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["artifacts"] = {name: file_sha256(folder / name) for name in manifest["artifacts"]}
    (folder / "manifest.json").write_text(json.dumps(manifest))


def raise_the_score(folder):
    record = json.loads((folder / "evaluation.json").read_text())
    record["results"][0]["metrics"]["macro_f1"] += 0.01
    (folder / "evaluation.json").write_text(json.dumps(record))


def enlarge_a_fold(folder):
    record = json.loads((folder / "evaluation.json").read_text())
    record["levels"][0]["folds"][0]["train_rows"] += 1
    (folder / "evaluation.json").write_text(json.dumps(record))


def claim_devices(folder):
    file = folder / "evaluation.json"
    file.write_text(
        file.read_text().replace(
            '"lookalike": {\n     "level": "files"', '"lookalike": {"level": "devices"'
        )
    )


def edit(change):
    def apply(folder):
        file = folder / "logistic-strictest.parquet"
        change(pl.read_parquet(file.read_bytes())).write_parquet(file)

    return apply


@pytest.mark.parametrize(
    "forge",
    [
        raise_the_score,
        enlarge_a_fold,
        claim_devices,
        edit(lambda rows: rows.with_columns(train_twin=False)),
        edit(lambda rows: rows.with_columns(truth="predicted")),
        edit(lambda rows: rows.filter(pl.col("truth") == pl.col("predicted"))),
    ],
    ids=["score", "fold", "level", "twins", "truth", "errors dropped"],
)
def test_verify_catches_a_forged_evaluation_whose_hashes_fit(run, evaluation, tmp_path, forge):
    copy = shutil.copytree(run.path, tmp_path / "run", ignore=shutil.ignore_patterns("evaluations"))
    folder = shutil.copytree(evaluation.path, copy / "evaluations" / evaluation.id)
    assert verify(folder).intact
    forge(folder)
    reseal(folder)
    assert not verify(copy).intact
    assert not verify(folder).intact


def test_an_interrupted_evaluation_fits_only_the_rest(run, evaluation, tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path))
    monkeypatch.setattr(checkpoints, "SECONDS_WORTH_KEEPING", 0)
    fit, fitted, levels = training.fit, [], ["strictest", "random"]
    monkeypatch.setattr(training, "fit", lambda *job: fitted.append(job) or fit(*job))

    def stop(result):
        assert result.metrics == evaluation.headline().metrics
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(run, "logistic", levels=levels, on_result=stop)
    assert len(fitted) == 5
    resumed = evaluate(run, "logistic", levels=levels)
    assert len(fitted) == 10
    assert resumed.id == evaluate(run, "logistic", levels=levels).id


def test_a_cluster_gives_the_same_result(run):
    distributed = pytest.importorskip("distributed")
    options = {"levels": "strictest", "task": "binary"}
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        shared = evaluate(run, scheduler=cluster.scheduler_address, **options)
        assert cluster.workers[0].state.executed_count == 5
    assert shared.id == evaluate(run, **options).id


def test_a_failing_model_costs_no_other_result(run):
    constant = DummyClassifier(strategy="constant", constant=0)
    made = evaluate(run, [KNeighborsClassifier(10**6), constant], levels="strictest")
    assert made.models == ["DummyClassifier"]
    assert made.failures[0].message.startswith("In fold 1 of the level strictest: ValueError")
    assert "not clearly above" in made.claims[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "from 2 to 50, not 1"),
        ({"folds": 5000}, "from 2 to 50, not 5000"),
        ({"levels": "device"}, "did you mean 'devices'"),
        ({"levels": "group"}, "use --group"),
        ({"group": "devise"}, "did you mean 'device'"),
        ({"features": "size,gapp"}, "did you mean 'gap'"),
        ({"features": ["label"]}, "is the label"),
        ({"task": "device"}, "task cannot be 'device'"),
        ({"holdout": "benign"}, "is benign traffic"),
        ({"out": "elsewhere"}, "leave out --out"),
        ({"models": "nowhere:model"}, "cannot be imported"),
        ({"models": LogisticRegression(C=-1)}, "could not train.*'C' parameter"),
    ],
    ids=str,
)
def test_bad_input_gets_one_sentence_and_loses_nothing(run, evaluation, options, message):
    before = [one.id for one in list_evaluations(run.path)]
    with pytest.raises(InputError, match=message) as caught:
        evaluate(run, **{"levels": "strictest"} | options if "group" not in options else options)
    assert "\n" not in str(caught.value)
    assert [one.id for one in list_evaluations(run.path)] == before


def test_one_class_is_refused_and_its_run_is_kept(tmp_path):
    with pytest.raises(InputError, match="nothing to tell apart, as every row is flood"):
        evaluate(traffic(100, 0, ["flood"]), out=tmp_path / "run")
    assert load_run(tmp_path / "run").card.classes[0].name == "flood"


def test_the_command_prints_json_or_tables_with_the_claims(run, tmp_path):
    words = ["evaluate", str(run.path), "--model", "logistic", "--level", "strictest"]
    events = ["--events", str(tmp_path / "events")]
    printed = json.loads(CliRunner().invoke(build("evaluate"), [*words, "--json", *events]).stdout)
    assert {"run_id", "path", "task", "features", "claims"} <= printed.keys()
    (result,) = printed["results"]
    assert {"fold", "train_twin", "device_seen"} <= pl.read_parquet_schema(
        result["predictions"]
    ).keys()
    kinds = [json.loads(line)["event"] for line in (tmp_path / "events").read_text().splitlines()]
    assert kinds.index("result") < kinds.index("done")
    table = CliRunner().invoke(build("evaluate"), words).stdout
    assert printed["claims"][0] in table
    assert f"{result['metrics']['macro_f1']:.4f}" in table
