"""The three answers, each with a planted fault, a clean control and missing input."""

import polars as pl
import pytest
from engine import ROLES, previewed, traffic

from splitproof.core import check
from splitproof.core.gates.verdict import GATES, PARTS, Judgement, judge, part_reason

DEVICE = pl.col("device").str.slice(1).cast(float)
CLEAN = traffic(rows=2000, classes=("benign", "dos", "scan"))
TRAIN, TEST = CLEAN.filter(DEVICE < 12), CLEAN.filter(DEVICE >= 12)
PASSING = dict.fromkeys(PARTS, "PASS")
TWINS = pl.concat([TEST, TRAIN.head(300).with_columns(device=pl.lit("d19"))])
THIN = TEST.filter(pl.col("label") != "scan")


def test_every_gate_belongs_to_one_part():
    assert sorted(gate for part in PARTS.values() for gate in part.gates) == sorted(GATES)


def test_a_clean_split_passes_each(tmp_path):
    run = check(TRAIN, TEST, tmp_path / "run", **ROLES)
    assert run.as_json()["summary"] == PASSING
    assert run.summary["leakage"] == run.summary.coverage == run.summary.features == "PASS"
    assert part_reason(run.judgement, "features") == "Passes all 4 gates."
    assert part_reason(run.judgement, "leakage") == "Passes 4 gates, and no other applies."


@pytest.mark.parametrize(
    ("part", "test", "gate"),
    [
        ("leakage", TWINS, "twin_share"),
        ("coverage", THIN, "class_support"),
        ("features", TEST.with_columns(pl.col("noise") + 0.2 + 0.5 / len(CLEAN)), "fdss"),
    ],
)
def test_a_planted_fault_fails_its_part(tmp_path, part, test, gate):
    run = check(TRAIN, test, tmp_path / "run", **ROLES)
    assert run.summary[part] == "FAIL"
    assert (run.summary.leakage == "PASS") == (part != "leakage")
    assert gate in part_reason(run.judgement, part)


def test_without_devices_neither_leakage_nor_features_pass():
    judgement = previewed(CLEAN.drop("device"), device=None).judgement
    assert dict(judgement.summary) == PASSING | dict.fromkeys(
        ["leakage", "features"], "NOT_CHECKED"
    )
    assert (
        part_reason(judgement, "leakage")
        == "Could not check device_overlap (no row names its device)."
    )


@pytest.mark.parametrize("part", PARTS)
def test_a_part_passes_only_if_all_that_applies_was_checked(part):
    stored = previewed(CLEAN).judgement.model_dump(exclude={"summary"})

    def with_status(status, gates):
        changed = {name: stored["gates"][name] | {"status": status} for name in gates}
        return Judgement.model_validate(stored | {"gates": stored["gates"] | changed})

    assert dict(with_status("PASS", []).summary) == PASSING
    for gate in PARTS[part].gates:
        judgement = with_status("NOT_CHECKED", [gate])
        assert dict(judgement.summary) == PASSING | {part: "NOT_CHECKED"}
        assert gate in part_reason(judgement, part)
    idle = with_status("NOT_APPLICABLE", PARTS[part].gates)
    assert (idle.summary[part], part_reason(idle, part)) == (
        "NOT_CHECKED",
        "None of its gates applies.",
    )


def test_a_looser_threshold_changes_the_verdict_but_no_answer(tmp_path):
    loose = {"twin_share": 100, "signature_jaccard": 1, "fdss": 1}
    run = check(TRAIN, TWINS, tmp_path / "run", thresholds=loose, **ROLES)
    assert (run.verdict, dict(run.judgement.summary)) == ("ACCEPTED", PASSING | {"leakage": "FAIL"})
    assert "twin_share (at its default threshold)" in part_reason(run.judgement, "leakage")
    assert judge(run.measurements, {"fdss": 0}).summary.features == "FAIL"


def test_a_waived_gate_still_fails_its_part():
    measured = previewed(CLEAN.filter(DEVICE < 4)).measurements
    judgement = judge(measured, {"fdss": 0.5}, {"ratio_drift": "four devices"})
    assert (judgement.verdict, judgement.summary.coverage) == ("ACCEPTED_WITH_WAIVERS", "FAIL")
    assert part_reason(judgement, "coverage") == "Fails ratio_drift (waived)."
