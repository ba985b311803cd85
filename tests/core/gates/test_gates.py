"""Each gate with a planted fault, a clean control and missing input."""

import polars as pl
import pytest
from engine import ROLES, from_counts, gates_of, previewed, traffic

from splitproof.core import InputError, check
from splitproof.core.features.measures import Estimate
from splitproof.core.gates.verdict import GATES, judge

CLASSES = ("benign", "dos", "scan", "xss")
FAMILIES = {"dos": "Flood", "scan": "Flood"}
DEVICE = pl.col("device").str.slice(1).cast(float)
POSITION = pl.int_range(pl.len())
CLEAN = traffic(rows=2000, classes=CLASSES).filter(
    (pl.col("label") != "xss") | (POSITION % 400 == 3)
)
TRAIN, TEST = CLEAN.filter(DEVICE < 12, pl.col("label") != "xss"), CLEAN.filter(DEVICE >= 12)


def checked(folder, train=TRAIN, test=TEST, **options):
    options = {**ROLES, "holdout": "xss", "families": FAMILIES, **options}
    return check(train, test, folder / "run", **options)


def test_clean_data_passes_every_gate():
    judgement = previewed(CLEAN, holdout="xss").judgement
    assert {result.status for result in judgement.gates.values()} == {"PASS"}
    assert (list(judgement.gates), judgement.headline) == (list(GATES), "ACCEPTED")


def test_a_clean_split_of_someone_elses_is_accepted(tmp_path):
    run = checked(tmp_path)
    assert (run.verdict, run.judgement.gates["ratio_drift"].status) == (
        "ACCEPTED",
        "NOT_APPLICABLE",
    )


def both(change):
    return {"train": TRAIN.with_columns(change), "test": TEST.with_columns(change)}


COPIES = TRAIN.head(300).with_columns(device=pl.lit("d19"))
FAULTS = {
    "device_overlap": ({"test": TEST.with_columns(pl.col("device").replace("d19", "d00"))}, "d00"),
    "zero_day_purity": ({"train": CLEAN.filter(DEVICE < 12)}, "xss"),
    "signature_jaccard": ({"test": pl.concat([TEST, COPIES])}, "dos"),
    "twin_share": ({"test": pl.concat([TEST, COPIES])}, "dos"),
    "fdss": ({"test": TEST.with_columns(pl.col("noise") + 0.2)}, "noise"),
    "dfdi": (both((DEVICE % 4).alias("ttl")), "ttl"),
    "fls": (both((POSITION % 7).alias("src_port")), "src_port"),
    "ais": ({"test": TEST.filter((pl.col("label") != "benign") | (POSITION % 10 == 0))}, "Flood"),
    "ascs": (
        {
            "train": TRAIN.filter(pl.col("label") != "dos"),
            "test": TEST.filter(pl.col("label") != "scan"),
        },
        "Flood",
    ),
    "class_support": ({"test": TEST.filter(pl.col("label") != "scan")}, "scan"),
}


@pytest.mark.parametrize("gate", FAULTS)
def test_a_planted_fault_fails_its_gate_and_names_the_culprit(tmp_path, gate):
    files, culprit = FAULTS[gate]
    run = checked(tmp_path, **files)
    result = run.judgement.gates[gate]
    assert (result.status, run.verdict) == ("FAIL", "REJECTED")
    assert culprit in result.culprits
    assert culprit in result.reason
    assert result.advice


def test_with_nothing_retained_the_feature_gates_do_not_pass():
    gates = gates_of(
        CLEAN.with_columns(size=pl.col("size") + DEVICE, noise=pl.col("noise") + DEVICE)
    )
    assert [gates[name].status for name in ("feature_support", "signal_retention")] == ["FAIL"] * 2
    assert [gates[name].status for name in ("fdss", "dfdi", "fls")] == ["NOT_CHECKED"] * 3


def test_without_devices_the_device_gates_are_unchecked():
    judgement = previewed(CLEAN.drop("device"), device=None).judgement
    assert [judgement.gates[name].status for name in ("device_overlap", "dfdi")] == [
        "NOT_CHECKED"
    ] * 2
    assert judgement.gates["zero_day_purity"].status == "NOT_APPLICABLE"
    assert judgement.headline == "INCOMPLETE; closed-set"


def test_when_quarantine_empties_the_evaluation_splits_nothing_passes_on_no_rows():
    gates = gates_of(CLEAN.drop("noise"))
    for name in "signature_jaccard", "twin_share", "fdss", "ais", "ascs":
        assert (gates[name].status, gates[name].value) == ("NOT_CHECKED", None)
        assert "have a twin" in gates[name].reason
    assert gates["quarantine_rate"].status == "FAIL"


def test_with_one_class_there_is_no_signal_to_retain():
    frame = from_counts({(f"d{n}", "benign"): 30 for n in range(3)})
    assert gates_of(frame)["signal_retention"].status == "NOT_CHECKED"


def test_unknown_devices_are_quarantined_and_never_earn_a_pass():
    frame = CLEAN.with_columns(pl.when(DEVICE >= 2).then("device"))
    assert gates_of(frame)["quarantine_rate"].value == pytest.approx(10)
    overlap = gates_of(frame, unknown_devices="test")["device_overlap"]
    assert (overlap.status, overlap.value) == ("NOT_CHECKED", 0)


def test_a_train_set_without_devices_earns_no_pass_either(tmp_path):
    run = checked(tmp_path, train=TRAIN.with_columns(pl.when(DEVICE == 0).then("device")))
    assert run.judgement.gates["device_overlap"].status == "NOT_CHECKED"


def test_twins_that_jaccard_misses_fail_twin_share(tmp_path):
    copies = pl.concat([TRAIN.head(1)] * 18_000).with_columns(device=pl.lit("d19"))
    gates = checked(tmp_path, test=pl.concat([TEST, copies])).judgement.gates
    assert gates["signature_jaccard"].status == "PASS"
    assert (gates["twin_share"].status, gates["twin_share"].value) == ("FAIL", pytest.approx(60))


def test_a_dfdi_that_only_chance_puts_over_the_threshold_is_unchecked():
    result = gates_of(traffic(devices=500, rows=20), guards={"fdss": 1})["dfdi"]
    assert result.status == "NOT_CHECKED"
    assert result.value == pytest.approx(result.chance, abs=0.01) and result.value > 0.2


def test_the_papers_twelve_drifts_average_to_its_fdss():
    drifts = [0, 12, 12, 12, 15, 19, 38, 38, 47, 105, 155, 169]
    measured = previewed(CLEAN).measurements
    feature, choice = measured.features[0], measured.selection[0]
    sides = [dict.fromkeys(["validation", "test"], Estimate(value=d / 1e4)) for d in drifts]
    paper = {
        "features": [
            feature.model_copy(update={"name": str(n), "emitted_drift": s})
            for n, s in enumerate(sides)
        ],
        "selection": [choice.model_copy(update={"name": str(n)}) for n in range(12)],
    }
    assert round(judge(measured.model_copy(update=paper)).gates["fdss"].value, 5) == 0.00518


def test_waivers_and_loosened_thresholds_show_beside_the_verdict():
    measured = previewed(CLEAN.filter(DEVICE < 4, pl.col("label") != "xss")).measurements
    assert judge(measured, {"fdss": 0.5}).verdict == "REJECTED"
    waived = judge(
        measured,
        {"fdss": 0.5, "ais": 0.9},
        {"ratio_drift": "four devices", "class_support": "unused"},
    )
    assert (
        waived.headline
        == "ACCEPTED_WITH_WAIVERS; closed-set; loosened: fdss 0.5 (default 0.02); waived: "
        "ratio_drift"
    )
    assert judge(measured, {"fdss": 0.5, "ratio_drift": 20}).verdict == "ACCEPTED"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"waivers": {"fdss": "please"}}, "hard gate"),
        ({"waivers": {"ratio_drift": " "}}, "needs a reason"),
        ({"thresholds": {"fdsss": 1}}, "did you mean 'fdss'"),
        ({"thresholds": {"fdss": "nan"}}, "from 0 up"),
        ({"guards": {"dfdi": -1}}, "guards.dfdi cannot be -1"),
        ({"ratios": (70, 20, 20)}, "add up to"),
        ({"holdouts": "xss"}, "no setting named 'holdouts'"),
    ],
)
def test_bad_settings_get_one_sentence(options, cause):
    with pytest.raises(InputError, match=cause):
        previewed(CLEAN, **options)
