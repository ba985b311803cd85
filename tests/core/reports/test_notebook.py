"""Results draw themselves, and text from the data stays text."""

from xml.etree import ElementTree

import pytest
from engine import ROLES, traffic

from splitproof.core import audit, bench, cross, evaluate, probe, verify

HOSTILE = "<script>alert(1)</script>"
ROWS = traffic(6, 90, classes=("benign", HOSTILE)).rename({"size": "<img src=x>"})
TAGS = {"div", "p", "span", "table", "tr", "th", "td", "details", "summary"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    file = tmp_path_factory.mktemp("notebook") / "<b>rows.csv"
    ROWS.write_csv(file)
    return audit(file, file.with_name("run"), guards={"fdss": 1}, **ROLES)


def text_of(result):
    """Parsing fails on markup that is not escaped."""
    root = ElementTree.fromstring(result._repr_html_())
    assert {element.tag for element in root.iter()} <= TAGS
    assert len(repr(result)) < 200 and str(result) == repr(result)
    return " ".join(root.itertext())


def test_a_run_leads_with_its_answers(run):
    text = text_of(run)
    assert text.index("Leakage PASS") < text.index(run.verdict) < text.index("guards were loosened")
    assert "<b>rows" in text


def test_an_evaluation_shows_its_headline_and_claims(run):
    result = evaluate(run, "logistic", levels=["strictest"], folds=2)
    score, text = f"{result.headline().metrics['macro_f1']:.3f}", text_of(result)
    assert all(one in text for one in (score, HOSTILE, *result.claims))
    assert score in repr(result)


def test_a_bench_shows_its_baseline_and_verdict(run):
    result = bench(run, "logistic")
    assert all(one in text_of(result) for one in ("Always", result.headline))


def test_probes_show_every_finding_and_the_run_then_shows_the_price(run):
    result = probe(run)
    assert all(one.message in text_of(result) for one in result.findings)
    assert result["inflation"].message in text_of(run)


def test_a_study_shows_its_matrix(tmp_path):
    files = [tmp_path / "<i>a.csv", tmp_path / "b.csv"]
    for seed, file in enumerate(files):
        traffic(6, 90, seed=seed).write_csv(file)
    result = cross(files, "logistic", features="columns", adapt=False, out=tmp_path / "study")
    text = text_of(result)
    assert all(f"{pair.metrics['macro_f1']:.3f}" in text for pair in result.pairs)


def test_only_an_intact_run_has_answers(tmp_path):
    run = audit(ROWS, tmp_path / "run", **ROLES)
    assert "Leakage PASS" in text_of(verify(run))
    (run.path / "reports/dataset_card.md").write_text("Edited")
    text = text_of(verify(run))
    assert "NOT INTACT" in text and "Leakage" not in text
