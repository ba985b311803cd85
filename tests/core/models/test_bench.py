import json
import shutil

import numpy as np
import polars as pl
import pytest
from models import KNOWN, OPEN_GUARDS, traffic
from scipy import stats
from sklearn import metrics as reference
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from typer.testing import CliRunner

from splitproof.core import InputError, audit, bench, check, verify
from splitproof.core.cli.main import build
from splitproof.core.models.bench import _Board
from splitproof.core.models.results import Bench, list_benches
from splitproof.core.runs.store import load_result


def predictions(made, position=0):
    return pl.read_parquet(made.predictions_file(made.results[position].predictions))


def test_each_metric_equals_scikit_learn_on_the_stored_predictions(binary_bench):
    assert len(binary_bench.results) == 7
    for position, result in enumerate(binary_bench.results):
        rows = predictions(binary_bench, position)
        known = rows.filter(holdout=False)
        truth, predicted = known["truth"] == "attack", known["predicted"] == "attack"
        novel = rows["holdout"], rows["unknown_score"]
        false, true, _ = reference.roc_curve(*novel, drop_intermediate=False)
        expected = {
            "accuracy": reference.accuracy_score(truth, predicted),
            "precision": reference.precision_score(truth, predicted),
            "recall": reference.recall_score(truth, predicted),
            "f1": reference.f1_score(truth, predicted),
            "macro_f1": reference.f1_score(truth, predicted, average="macro"),
            "mcc": reference.matthews_corrcoef(truth, predicted),
            "roc_auc": reference.roc_auc_score(truth, known["score"]),
            "pr_auc": reference.average_precision_score(truth, known["score"]),
            "open_set_auroc": reference.roc_auc_score(*novel),
            "open_set_auprc": reference.average_precision_score(*novel),
            "fpr_at_95_tpr": false[true >= 0.95].min(),
        }
        assert result.metrics == pytest.approx(expected, abs=1e-9)
        assert np.array_equal(result.confusion, reference.confusion_matrix(truth, predicted))
        assert result.metrics["accuracy"] > 0.85


def test_open_set_scores_find_a_distant_holdout_but_not_a_lookalike(binary_bench):
    scores = {
        (one.holdout, one.score): one
        for one in binary_bench.results[4].holdouts
        if one.subset == "all"
    }
    assert scores["distant", "distance"].auroc > 0.99
    assert scores["distant", "probability"].auroc > 0.9
    assert scores["distant", "distance"].rejected > 0.99
    assert scores["lookalike", "distance"].auroc == pytest.approx(0.5, abs=0.1)
    assert scores["lookalike", "distance"].rejected < 0.12
    assert scores["lookalike", "probability"].auroc < 0.6
    with_unknown = np.array(binary_bench.results[4].open_confusion)
    assert with_unknown[2].sum() == binary_bench.rows["holdout"]


def test_importance_goes_to_the_features_that_carry_the_label(binary_bench):
    for result in binary_bench.results[:5]:
        shares = result.explanation.importance
        assert max(shares, key=shares.get) == "size"
        assert shares["proto"] < 0.05
        assert sum(shares.values()) == pytest.approx(1)


def test_the_same_seed_gives_the_same_predictions_stored_once(lab_run, binary_bench, tmp_path):
    moved = shutil.copytree(lab_run.path, tmp_path / "moved")
    assert binary_bench.results in [one.results for one in list_benches(moved)]
    shutil.rmtree(moved / "models")
    models = [result.model for result in binary_bench.results]
    again = bench(moved, models, features="all")
    assert all(predictions(again, n).equals(predictions(binary_bench, n)) for n in range(7))
    assert bench(moved, models, features="all").id == again.id
    assert len(list_benches(moved)) == 1
    assert str(tmp_path) not in (again.path / "bench.json").read_text()
    assert verify(moved).intact


def test_other_test_rows_change_nothing_that_was_fitted_tuned_or_chosen(tmp_path):
    train, validation, shared = (traffic(240, seed, KNOWN, devices=2) for seed in (1, 2, 3))
    wild = traffic(90, 5, KNOWN).with_columns(pl.col("size") * 1000, pl.col("label").reverse())
    made = []
    for name, extra in ("calm", traffic(10, 4, KNOWN)), ("wild", wild):
        test = pl.concat([shared, extra])
        run = check(train=train, validation=validation, test=test, out=tmp_path / name)
        made.append(bench(run, ["classical", "isolation-forest", "autoencoder"], tune=True))
    calm, other = made
    assert len(calm.tuning) == 5
    assert calm.tuning == other.tuning
    for position, (ours, theirs) in enumerate(zip(calm.results, other.results, strict=True)):
        assert ours.metrics != theirs.metrics
        for field in "suggested_threshold", "rejection_threshold", "explanation":
            assert getattr(ours, field) == getattr(theirs, field)
        first, second = (predictions(one, position)["score"][:240].to_numpy() for one in made)
        assert first == pytest.approx(second, abs=1e-6)


def test_the_class_task_with_seeds_has_intervals_and_comparisons(lab_run):
    models = {"forest": "forest", "guess": DummyClassifier(strategy="uniform")}
    made = bench(lab_run, models, task="class", seeds=2)
    forest, guess = made.standings
    low, high = forest.intervals["macro_f1"]
    assert guess.intervals["macro_f1"][1] < low < forest.mean["macro_f1"] < high
    assert guess.deviation["accuracy"] > 0
    assert made.interval_unit == "devices"
    assert made.comparisons[0].holm_p_value < 0.001
    known = predictions(made).filter(holdout=False)
    shares = known.select(f"probability:{name}" for name in KNOWN)
    expected = reference.roc_auc_score(known["truth"], shares, multi_class="ovr")
    assert made.results[0].metrics["roc_auc"] == pytest.approx(expected)


def test_the_interval_of_a_gain_is_the_jackknifes_when_one_of_few_devices_fails(tmp_path):
    test = traffic(300, 2, KNOWN).with_columns(device=(pl.int_range(300) % 5).cast(str))
    run = check(traffic(100, 1, KNOWN), test, tmp_path / "run", device="device")
    rows = run.rows("test").tags.with_columns(truth=~pl.col("benign"))
    rows = rows.with_columns(good="truth", frail=pl.col("truth") ^ (pl.col("device") == "0"))
    files = [tmp_path / "good.csv", tmp_path / "frail.csv"]
    for file in files:
        rows.select("source_file", "source_row", predicted=file.stem).write_csv(file)

    def gain(part):
        return 1 - reference.f1_score(part["truth"], part["frail"], average="macro")

    left_out = np.array([gain(rows.filter(pl.col("device") != str(n))) for n in range(5)])
    error = np.sqrt(4 / 5 * ((left_out - left_out.mean()) ** 2).sum())
    (pair,) = bench(run, predictions=files).comparisons
    assert pair.interval == pytest.approx(stats.t.interval(0.95, 4, gain(rows), error))


def test_rotations_hold_out_every_device_and_family_once(lab_run):
    made = bench(lab_run, "logistic", rotate=True, leave_family_out=True, unknown_score="distance")
    devices = [name for fold in made.device_rotation for name in fold.held_out]
    assert (len(made.device_rotation), len(devices), len(set(devices))) == (5, 40, 40)
    assert min(fold.metrics["accuracy"] for fold in made.device_rotation) > 0.95
    assert [one.held_out for one in made.family_rotation] == [("flood",), ("scan",)]
    assert min(one.metrics["open_set_auroc"] for one in made.family_rotation) > 0.9


def test_few_devices_get_a_sentence_and_rotate_one_by_one(tmp_path):
    run = audit(traffic(400, 0, KNOWN, devices=4), tmp_path / "run", guards=OPEN_GUARDS)
    made = bench(run, "logistic", rotate=True)
    assert not made.standings[0].intervals
    assert any("they need 5 test devices, and this run has 1" in note for note in made.notes)
    assert [len(fold.held_out) for fold in made.device_rotation] == [1] * 4


def test_quarantined_twins_are_scored_apart(tmp_path):
    rows = traffic(900, 0, KNOWN)
    copies = rows.filter(label="benign").head(1).select(pl.all().gather([0] * 400))
    copies = copies.with_columns(device=rows["device"][:400])
    run = audit(pl.concat([rows, copies]), tmp_path / "run", guards=OPEN_GUARDS)
    made = bench(run, DummyClassifier())
    result, twins = made.results[0], made.rows["twins"]
    assert twins > 20
    right = result.confusion[0][0] + twins
    assert result.with_twins["accuracy"] == pytest.approx(right / (made.rows["test"] + twins))


def test_the_device_task_needs_shared_devices(lab_run, tmp_path):
    with pytest.raises(InputError, match="--split random"):
        bench(lab_run, "logistic", task="device")
    rows = traffic(600, 0, KNOWN, devices=3)
    rows = rows.with_columns(depth=pl.col("depth") + 9 * pl.col("device").rank("dense"))
    made = bench(
        audit(rows, tmp_path / "run", split="random"), "forest", task="device", features="all"
    )
    assert len(made.labels) == 3
    assert made.results[0].metrics["accuracy"] > 0.95


def test_a_sample_is_stated(lab_run):
    made = bench(lab_run, "logistic", sample=300)
    assert (made.rows["train"], made.rows["validation"]) == (210, 45)
    assert "210 of" in made.notes[0]


def test_an_estimator_keeps_its_own_decision_rule(lab_run):
    result = bench(lab_run, FixedThresholdClassifier(GaussianNB(), threshold=0)).results[0]
    assert [row[0] for row in result.confusion] == [0, 0]
    assert result.metrics["roc_auc"] > 0.99


def test_one_failure_keeps_the_other_results(lab_run):
    made = bench(lab_run, [KNeighborsClassifier(10**6), "logistic"])
    assert [result.model for result in made.results] == ["logistic"]
    assert "n_neighbors" in made.failures[0].message
    with pytest.raises(InputError, match="KNeighborsClassifier could not train"):
        bench(lab_run, KNeighborsClassifier(10**6))


def test_an_interrupted_bench_leaves_nothing(lab_run, monkeypatch):
    def half_write(lab, folder):
        (folder / "logistic-seed-9.parquet").touch()
        raise KeyboardInterrupt

    before = set(lab_run.path.glob("models/*"))
    monkeypatch.setattr(_Board, "write", half_write)
    with pytest.raises(KeyboardInterrupt):
        bench(lab_run, "logistic", seed=9)
    assert set(lab_run.path.glob("models/*")) == before


def test_runs_that_cannot_be_trained_on_say_what_to_do(tmp_path):
    rows, other = traffic(300, 0, KNOWN), traffic(100, 1, KNOWN)
    bare = audit(rows.drop("proto"), tmp_path / "bare", guards={"fdss": 0})
    with pytest.raises(InputError, match="retained no feature: train with --features all"):
        bench(bare, "logistic", features="retained")
    fallen_back = bench(bare, "logistic")
    assert (fallen_back.settings.features, len(fallen_back.features)) == ("all", 4)
    assert any("since the retained features fail feature_support" in n for n in fallen_back.notes)
    one_sided = check(
        train=rows.filter(label="flood"), validation=other, test=other, out=tmp_path / "one"
    )
    with pytest.raises(InputError, match="Train holds only attack rows"):
        bench(one_sided, "logistic")
    unvalidated = check(train=rows, test=other, out=tmp_path / "two")
    with pytest.raises(InputError, match=r"no validation rows.*--borrow-validation"):
        bench(unvalidated, "logistic")
    borrowed = bench(unvalidated, "logistic", borrow_validation=True)
    assert borrowed.rows["train"] + borrowed.rows["validation"] == 300


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "policy"}, "names no policy"),
        ({"task": "colour"}, "task cannot be 'colour'"),
        ({"seeds": 0}, "seeds cannot be 0"),
        ({"task": "class", "models": "autoencoder"}, "use --task binary"),
    ],
)
def test_bad_options_are_named(lab_run, options, message):
    with pytest.raises(InputError, match=message):
        bench(lab_run, **options)


def test_a_bench_from_a_newer_release_is_refused(binary_bench, tmp_path):
    (tmp_path / "bench.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="newer Splitproof"):
        load_result(Bench, tmp_path / "bench.json")


def test_the_command_prints_json_or_a_table_with_the_verdict(lab_run):
    words = ["bench", str(lab_run.path), "--model", "logistic"]
    printed = json.loads(CliRunner().invoke(build("bench"), [*words, "--json"]).stdout)
    [result] = printed["results"]
    assert (result["model"], result["seed"]) == ("logistic", 0)
    assert printed["baseline"]["roc_auc"] == 0.5
    assert {
        "source_file",
        "source_row",
        "truth",
        "predicted",
        "holdout",
        "score",
        "unknown_score",
    } <= set(pl.read_parquet_schema(result["predictions"]))
    table = CliRunner().invoke(build("bench"), words).stdout
    assert lab_run.verdict in table
    assert f"{result['metrics']['macro_f1']:.4f}" in table
    assert CliRunner().invoke(build("bench"), [*words, "--task", "x"]).exit_code == 2


def test_a_cluster_gives_the_same_result(lab_run):
    distributed = pytest.importorskip("distributed")
    local = bench(lab_run, ["logistic", "lightgbm"], sample=400)
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        shared = bench(
            lab_run, ["logistic", "lightgbm"], sample=400, scheduler=cluster.scheduler_address
        )
        assert cluster.workers[0].state.executed_count == 2
    assert shared.id == local.id


def test_rows_without_a_label_are_neither_learned_nor_scored(tmp_path):
    train, validation, test = (traffic(200, seed, KNOWN) for seed in range(3))
    blank = traffic(300, 3, ["benign"]).with_columns(label=pl.lit(None, pl.String))
    dirty = pl.concat([train, blank[:200]]), pl.concat([test, blank[200:]])
    run = check(*dirty, tmp_path / "run", validation=validation)
    x, y = run.arrays("test", "binary")
    assert len(x) == 200
    assert y.tolist() == (~run.rows("test").tags["benign"]).to_list()
    assert len(run.rows("test", where=pl.lit(True))) > 200
    assert any("a check leaves them in their splits" in note for note in run.card.notes)
    made = bench(run, "logistic")
    assert (made.rows["train"], made.rows["test"]) == (200, 200)
    assert made.results[0].metrics["accuracy"] > 0.95
    assert "300 rows without a label are left out." in made.notes


@pytest.mark.parametrize("name", ["bench.json", "logistic-seed-0.parquet"])
def test_an_edited_bench_is_not_shown_and_training_again_repairs_it(lab_run, tmp_path, name):
    run = shutil.copytree(lab_run.path, tmp_path / "run", ignore=shutil.ignore_patterns("models"))
    made = bench(run, "logistic", sample=300)
    file = made.path / name
    file.write_bytes(file.read_bytes().replace(b'"accuracy": 0.', b'"accuracy": 0.9') + b" ")
    assert bool(list_benches(run)) == (name != "bench.json")
    assert not verify(made.path).intact
    assert bench(run, "logistic", sample=300).standings == made.standings
    assert verify(run).intact
