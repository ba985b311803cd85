"""Choices that can change a verdict stand beside it."""

import json

from engine import ROLES, traffic
from typer.testing import CliRunner

from splitproof.core import audit, load_run, verify
from splitproof.core.cli.main import build

ROWS = traffic(6, 60).with_columns(dst_port=80, ttl=64)


def test_defaults_and_tighter_guards_need_no_word(tmp_path):
    run = audit(ROWS, tmp_path / "run", guards={"dfdi": 0.05}, **ROLES)
    assert run.judgement.disclosures == ()


def test_each_choice_is_disclosed(tmp_path):
    (file := tmp_path / "rows.csv").write_text(ROWS.write_csv() + "1,2,3,4,5,6,7,8\n")
    words = ["audit", str(file), "--out", str(out := tmp_path / "run"), "--guard", "fdss=0.5"]
    shown = CliRunner().invoke(build("audit"), [*words, "--drop", "ttl", "--keep", "dst_port"])
    expected = (
        "Feature guards were loosened: fdss 0.5 (default 0.02).",
        "Columns were dropped by hand: ttl.",
        "Roles were set by hand: dst_port as feature.",
        "1 malformed row was left out; `splitproof inspect` gives the line numbers.",
    )
    run = load_run(out)
    assert run.judgement.disclosures == verify(run).disclosures == expected
    assert json.loads(json.dumps(run.as_json()))["disclosures"] == list(expected)
    after_verdict = shown.output.partition("The paper's verdict")[2].splitlines()[1:5]
    assert tuple(after_verdict) == expected
    assert expected[0] in (out / "reports/preprocessing_summary.md").read_text()
