from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pytest
from desk import class_numbers, host_numbers, sealed, traffic
from sklearn.metrics import confusion_matrix, f1_score, roc_auc_score
from sklearn.utils import compute_sample_weight

from splitproof.core import check, probe
from splitproof.core.measures.sampling import cap_classes
from splitproof.core.probes.forest import even_macro_f1
from splitproof.core.probes.probe import PROBES, context_of

RNG = np.random.default_rng
FEATURES = ["f0", "f1", "f2", "f3", "frame_length"]


def noise(frame, seed=1):
    return RNG(seed).standard_normal(len(frame))


def without_signal(frame):
    return frame.with_columns(**{f"f{i}": noise(frame, 10 + i) for i in range(4)})


def fingerprinted():
    """The class can be read only on a device that has been seen."""
    frame = without_signal(traffic())
    cell = host_numbers(frame) * 3 + class_numbers(frame)
    return frame.with_columns(f0=RNG(2).permutation(30)[cell] + noise(frame) / 20)


def scores(finding):
    return {step.code: step.score for step in finding.steps}


def test_inflation_blames_devices_for_a_fingerprint(ask):
    finding = ask("inflation", fingerprinted())
    score = scores(finding)
    assert finding.status == "FLAG"
    assert score["random"] > 0.9 > 0.6 > score["device"] == score["twins"]
    assert finding.value == pytest.approx(score["random"] - score["twins"])


@pytest.mark.parametrize("columns", [[], ["host"]])
def test_inflation_blames_twins_for_copies(ask, columns):
    frame = without_signal(traffic())
    copied = frame.drop("host")[np.r_[np.arange(1200), RNG(0).integers(200, size=1200)]]
    finding = ask("inflation", copied.with_columns(frame["host"]).drop(columns))
    score = scores(finding)
    assert finding.status == "FLAG"
    assert score.get("device", score["random"]) > score["twins"] + 0.2


def test_inflation_blames_time_when_behaviour_changes(ask):
    frame = traffic().with_row_index("at").with_columns(pl.col("at") + 1.6e9)
    late = pl.col("at") > 1.6e9 + 0.75 * len(frame)
    frame = frame.with_columns(
        pl.when(late).then(1 - pl.col(f)).otherwise(f).alias(f) for f in FEATURES[:4]
    )
    finding = ask("inflation", frame, time="at")
    assert finding.status == "FLAG"
    assert scores(finding)["time"] < scores(finding)["device"] - 0.2


def test_inflation_does_not_clear_rows_too_few_to_show_a_fall(ask):
    frame = traffic(rows=90)
    finding = ask(
        "inflation",
        frame.with_columns(pl.col(f) + noise(frame, 40 + n) for n, f in enumerate(FEATURES[:4])),
    )
    assert finding.status == "NOT_CHECKED"
    assert "too few test rows to tell" in finding.message


def test_inflation_clears_nothing_when_most_classes_cannot_be_compared(ask):
    frame = traffic()
    own = pl.when((pl.col("label") == "scan") & pl.col("host").str.ends_with("0"))
    frame = frame.with_columns(
        label=own.then("lone" + (pl.int_range(pl.len()) % 4).cast(str)).otherwise("label")
    )
    finding = ask("inflation", frame)
    assert finding.status == "NOT_CHECKED"
    assert "7 of 7 known classes (3 on unseen devices)" in finding.message


def test_frontier_flags_signal_that_only_device_bound_features_carry(ask):
    frame = traffic()
    frame = without_signal(frame).with_columns(
        f0=20 * class_numbers(frame) + host_numbers(frame) + noise(frame) / 20
    )
    finding = ask("frontier", frame)
    (current,) = [point for point in finding.frontier if point.is_current]
    assert finding.status == "FLAG"
    assert (current.features, finding.frontier[-1].features) == (4, 5)
    assert current.score < 0.5 < 0.9 < finding.frontier[-1].score


def test_device_probe_finds_a_fingerprint_that_no_single_feature_shows(ask):
    frame = traffic(rows=4000)
    first = RNG(3).integers(10, size=len(frame))
    frame = frame.select("host", "label", a=first, b=(host_numbers(frame) - first) % 10)
    finding = ask("device_probe", frame)
    assert (finding.status, set(finding.columns)) == ("FLAG", {"a", "b"})


def test_shortcut_names_a_feature_that_gives_the_class(ask):
    frame = traffic()
    finding = ask("shortcut", frame.with_columns(tell=class_numbers(frame) + noise(frame) / 20))
    assert (finding.status, finding.columns) == ("FLAG", ("tell",))


def test_shortcut_finds_a_threshold_the_identifiers_and_the_order(ask):
    frame = traffic()
    y = class_numbers(frame)
    threshold = ask("shortcut", frame.with_columns(tell=9 * (y > 0) + noise(frame)))
    ports = ask(
        "shortcut", frame.with_columns(dst_port=80 + 10 * y + RNG(0).integers(9, size=len(y)))
    )
    order = ask("shortcut", frame.sort("label"))
    assert threshold.message.startswith("One threshold on tell tells attack from benign")
    assert ports.columns[0] == "dst_port"
    assert order.message.startswith("Row order alone")
    assert {threshold.status, ports.status, order.status} == {"FLAG"}


def test_the_auc_of_an_isolated_class_is_scikit_learns(ask):
    frame = traffic()
    is_scan = class_numbers(frame) == 2
    tell = (noise(frame) - 3 * is_scan).round()
    details = {d.subject: d.note for d in ask("shortcut", frame.with_columns(tell=tell)).details}
    assert f"AUC {roc_auc_score(is_scan, -tell):.3f}" in details["scan"]


def test_clock_finds_dates_and_counters_but_not_large_counts(ask):
    frame, rng = traffic(), RNG(0)
    rows = len(frame)
    frame = frame.with_columns(
        gap=np.where(rng.random(rows) < 0.05, 1.5e9 + rng.random(rows) * 1e5, rng.random(rows)),
        age=np.cumsum(rng.random(rows)),
        volume=rng.lognormal(21, 1, rows),
        mask=rng.integers(2**32, size=rows),
    )
    finding = ask("clock", frame)
    assert (finding.status, finding.columns) == ("FLAG", ("gap", "age"))


def test_clock_finds_a_feature_that_follows_the_time_column(ask):
    frame = traffic()
    at = RNG(0).random(len(frame)) * 1e4
    assert ask("clock", frame.with_columns(at=1.6e9 + at, wear=at**2), time="at").columns == (
        "wear",
    )


def test_twins_and_conflicts_equal_a_count_by_hand(ask):
    frame = traffic().with_columns(pl.col(FEATURES[:4]).round(), frame_length=1)
    labels = defaultdict(Counter)
    for *row, label in frame.select(*FEATURES, "label").iter_rows():
        labels[tuple(row)][label] += 1
    conflict, twins = ask("label_conflict", frame), ask("twins", frame)
    assert (conflict.status, twins.status) == ("FLAG", "FLAG")
    assert conflict.value == pytest.approx(sum(max(c.values()) for c in labels.values()) / 2400)
    assert twins.value == sum(c.total() for c in labels.values() if c.total() > 1) / 2400


def test_near_twins_finds_test_rows_that_are_nudged_copies(tmp_path):
    train, fresh = traffic(), traffic(1, rows=400)
    nudged = train.head(150).with_columns(pl.col("f0") + 1e-3)
    test = pl.concat([fresh, nudged]).with_columns(host=pl.lit("10.9.9.9"))
    result = probe(check(train, test, tmp_path / "run", label="label", device="host"))
    assert result["twins"].status == "CLEAR"
    assert result["near_twins"].status == "FLAG"
    assert result["near_twins"].value == pytest.approx(150 / 550, abs=0.06)
    assert "own" in scores(result["inflation"])


def test_near_twins_is_not_fooled_by_one_dominant_device(ask):
    frame = traffic(rows=6000)
    busy = pl.when(pl.int_range(pl.len()) < 4000).then(pl.lit("10.0.0.1")).otherwise("host")
    assert ask("near_twins", frame.with_columns(host=busy)).status == "CLEAR"


def test_confounding_names_the_one_sender_of_a_class(ask):
    sender = pl.when(pl.col("label") == "scan").then(pl.lit("10.6.6.6")).otherwise("host")
    finding = ask("confounding", traffic().with_columns(host=sender))
    assert (finding.status, finding.value) == ("FLAG", 1)
    assert "10.6.6.6 alone sends 1" in finding.message


def requests():
    frame = traffic(rows=600).rename({"host": "src_ip"})
    return frame.with_columns(
        dst_ip="10.8" + pl.col("src_ip").str.slice(4),
        src_port=pl.int_range(pl.len()) + 2000,
        dst_port=pl.lit("443"),
    )


def sessions(train, test, out):
    run = check(train, test, out, label="label", device="src_ip")
    return PROBES["confounding"](context_of(run))


@pytest.mark.parametrize("later_port", ["443", "other"])
def test_confounding_finds_a_session_whose_reply_is_in_test(tmp_path, later_port):
    """Words among the ports make one side's column text, while the other stays numeric."""
    frame = requests()
    swap = {"src_ip": "dst_ip", "dst_ip": "src_ip", "src_port": "dst_port", "dst_port": "src_port"}
    replies = frame.head(200).rename(swap).select(frame.columns).with_columns(pl.col("f0") + 1)
    train = pl.concat([frame[:300], frame[300:].with_columns(dst_port=pl.lit(later_port))])
    train.write_csv(tmp_path / "train.csv")
    replies.write_csv(tmp_path / "test.csv")
    finding = sessions(tmp_path / "train.csv", tmp_path / "test.csv", tmp_path / "run")
    assert finding.message.startswith("100.0% of the sampled test rows")


def test_rows_without_a_sender_form_no_session_with_their_server(tmp_path):
    frame = requests().with_columns(src_ip=pl.when(pl.col("src_port") % 4 > 0).then("src_ip"))
    assert sessions(frame[:400], frame[400:], tmp_path / "run").status == "CLEAR"


def test_time_order_counts_the_training_rows_after_the_first_test_row(tmp_path):
    frame = traffic().with_columns(at=1.6e9 + pl.int_range(pl.len()))
    run = sealed(frame, tmp_path / "run", time="at")
    first_test = run.rows("test").tags["time"].min()
    finding = probe(run)["time_order"]
    assert finding.status == "FLAG"
    assert finding.value == (run.rows("train").tags["time"] > first_test).mean()


def test_validity_finds_negative_lengths_and_infinities_but_not_sentinels(ask):
    row = pl.int_range(pl.len())
    frame = traffic().with_columns(
        frame_length=pl.when(row < 3).then(-32768).otherwise("frame_length"),
        icmp_size=pl.when(row < 99).then(-1).otherwise("frame_length"),
        f1=pl.when(row == 7).then(float("inf")).otherwise("f1"),
    )
    finding = ask("validity", frame)
    assert (finding.status, finding.columns) == ("FLAG", ("f1", "frame_length"))


@pytest.mark.parametrize("seed", range(5))
def test_the_even_score_is_scikit_learns_with_balanced_weights(seed):
    truth = RNG(seed).choice(4, 300, p=[0.7, 0.1, 0.1, 0.1])
    guess = np.where(RNG(seed + 9).random(300) < 0.6, truth, RNG(seed + 5).integers(4, size=300))
    weights = compute_sample_weight("balanced", truth)
    expected = f1_score(truth, guess, average="macro", sample_weight=weights)
    assert even_macro_f1(confusion_matrix(truth, guess)) == pytest.approx(expected)


def test_thinning_spares_rare_classes():
    y = np.repeat([0, 1, 2], [1000, 3, 200])
    assert np.bincount(y[cap_classes(np.arange(len(y)), y, 103, seed=0)]).tolist() == [50, 3, 50]


def test_confounding_clears_nothing_when_a_class_names_no_device(ask):
    frame = traffic(rows=600).with_columns(host=pl.when(pl.col("label") != "scan").then("host"))
    finding = ask("confounding", frame)
    assert (finding.status, finding.message) == ("NOT_CHECKED", "No row names a device in: scan.")


def test_a_perfect_shortcut_on_too_few_rows_is_not_cleared(ask):
    frame = traffic(rows=300).filter(pl.col("label") != "scan")
    frame = frame.filter(pl.int_range(pl.len()).over("label") < 22)
    telling = pl.when(pl.col("label") == "flood").then(pl.col("f0") + 50).otherwise(0)
    finding = ask("shortcut", frame.with_columns(f0=telling))
    assert finding.status == "NOT_CHECKED"
    assert "f0 tells the class with a balanced accuracy of 100.0%" in finding.message


def test_rows_without_a_label_are_no_class(tmp_path):
    frame, test = traffic(rows=600), traffic(1, rows=300)
    blank = frame.head(2).with_columns(label=pl.lit(None, pl.String))
    run = check(pl.concat([frame, blank]), test, tmp_path / "run", label="label", device="host")
    context = context_of(run)
    conflict = PROBES["label_conflict"](context)
    assert (conflict.status, conflict.value, conflict.rows) == ("CLEAR", 1, 900)
    assert PROBES["confounding"](context).status == "CLEAR"
    assert context.classes == ["benign", "flood", "scan"]
