import re
from html.parser import HTMLParser

import polars as pl
import pytest
from desk import AWKWARD, sealed, traffic

from splitproof.core import InputError, bench, check, cross, demo, export, report
from splitproof.core.reports.aliases import alias_text
from splitproof.core.reports.report import build_document


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self.text = path.read_text("utf-8"), [], ""
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def page(run, folder):
    return Page(report(run, folder / "report.html"))


def test_it_states_the_verdict_with_all_that_qualifies_it(run, page):
    assert run.verdict in page.text
    assert "The fdss threshold was loosened from 0.02 to 0.5." in page.text
    assert "Feature guards were loosened: " in page.text.partition("Features retained")[0]
    assert "The class_support gate failed and was waived" in page.text
    assert f"{run.measurements.split.rows.train:,} training" in page.text
    assert "Logistic regression" in page.text
    assert "Hidden clock" in page.text


def test_the_three_answers_come_before_the_verdict(run, page):
    top = " ".join(page.text[page.text.index(run.run_id) :].split())
    answers = [
        re.search(rf"{part.title()} . {answer}", top) for part, answer in run.judgement.summary
    ]
    assert all(found.end() < top.index(run.verdict.replace("_", " ")) for found in answers)
    summary = next(table for table in build_document(run).tables() if table.name == "summary")
    assert [row[0] for row in summary.rows] == ["Leakage", "Coverage", "Features", "Verdict"]


@pytest.mark.parametrize("digits", [4, 7])
def test_a_failed_value_never_looks_equal_to_its_threshold(tmp_path, digits):
    frame = traffic(rows=600)
    value = sealed(frame, tmp_path / "first").judgement.gates["fdss"].value
    # The value rounded to four digits, or a threshold that itself rounds to that.
    near = float(f"{value:.4g}") if digits == 4 else value - 1e-7
    run = sealed(frame, tmp_path / "run", thresholds={"fdss": near})
    gates = next(table for table in build_document(run).tables() if table.name == "gates")
    _, _, shown, threshold, *_ = next(row for row in gates.rows if "FDSS" in row[0])
    assert (float(shown) > float(threshold[2:])) == (value > near)
    assert float(shown) != float(threshold[2:])


def test_it_needs_nothing_from_outside(page):
    names = {tag for tag, _ in page.tags}
    assert "svg" in names
    assert not names & {"script", "img", "iframe", "image"}
    links = [value for _, given in page.tags for key, value in given.items() if "href" in key]
    assert all(link.startswith(("#", "data:")) for link in links)


def test_names_stay_text(page):
    for name in AWKWARD:
        assert name in page.text
    assert "<b>x" not in page.source


def test_it_holds_no_address_path_or_row(run, page, folder):
    assert not re.search(r"10\.7\.7|dc:a6", page.source)
    assert alias_text("dc:a6:32:00:11:22") in page.text
    assert folder.name not in page.source
    values = run.rows("train", ["a_b%"]).values["a_b%"]
    assert not any(str(value)[:11] in page.source for value in values)


def test_addresses_stay_on_request_but_paths_never(run, folder, tmp_path):
    kept = Page(report(run, tmp_path / "kept.html", keep_addresses=True))
    assert "dc:a6:32:00:11:22" in kept.text
    assert folder.name not in kept.source


def test_its_size_does_not_follow_the_rows(tmp_path):
    small, large = (
        report(sealed(traffic(rows=n), tmp_path / str(n)), tmp_path / f"{n}.html").stat().st_size
        for n in (2000, 200_000)
    )
    assert large < 1.1 * small


def test_a_checked_split_is_not_called_repaired(tmp_path):
    frame = traffic()
    run = check(frame, frame.head(300), tmp_path / "run", label="label", device="host")
    text = Page(report(run, tmp_path / "report.html")).text
    assert "taken as given, with nothing repaired" in text
    assert "100.0% of the known-class test rows equal a training row" in text
    assert "probes were not run" in text


def test_a_cross_study_marks_its_proxies_and_its_synthetic_data_everywhere(tmp_path):
    corpora = demo(tmp_path, 1500, only=["bot-iot", "n-baiot"])
    study = cross(list(corpora.values()), "logistic", out=tmp_path / "study", sample=1000)
    text = Page(report(study.path, tmp_path / "report.html")).text
    assert "packet_rate (proxy)" in text
    assert f"We used {study.datasets[0].sampled:,} of the 1,500 rows of bot-iot" in text
    assert "Synthetic data: bot-iot, n-baiot." in text
    files = export(study.path, tmp_path / "paper", format=["latex", "svg", "csv"])
    marked = [file for file in files if file.suffix in (".tex", ".svg") or file.stem == "mapping"]
    assert len(marked) > 8
    assert all("proxy" in file.read_text("utf-8") for file in marked)
    pairs = (tmp_path / "paper/latex/pairs-1-governed.tex").read_text()
    assert "of the 1,500 rows of bot-iot" in pairs and "Seed 0." in pairs
    assert pl.read_csv(tmp_path / "paper/pairs.csv").select("Seed", "Sample").row(0) == (0, 1000)
    with pytest.raises(InputError, match="no splits"):
        export(study.path, tmp_path / "rows", format="numpy")


def test_an_edited_run_gets_no_report(tmp_path):
    run = sealed(traffic(rows=600), tmp_path / "run")
    summary = run.path / "meta/final_metric_summary.json"
    summary.write_text(summary.read_text().replace('"REJECTED"', '"ACCEPTED"'))
    with pytest.raises(InputError, match="has changed since"):
        report(run.path, tmp_path / "report.html")


def test_it_overwrites_nothing_and_breaks_no_seal(run, tmp_path):
    (tmp_path / "mine.html").write_text("my work")
    with pytest.raises(InputError, match="already exists"):
        report(run, tmp_path / "mine.html")
    with pytest.raises(InputError, match="sealed folder"):
        report(run, run.path / "report.html")
    assert (tmp_path / "mine.html").read_text() == "my work"


def test_a_few_twins_are_not_rounded_to_none(tmp_path):
    train = traffic(rows=300)
    test = pl.concat([train.head(1), traffic(1)])
    run = check(train, test, tmp_path / "run", label="label", device="host")
    assert "Under 0.1% of the known-class test rows equal" in build_document(run).methods


def test_a_benign_only_model_has_its_holdout_table(tmp_path):
    run = sealed(traffic(rows=600), tmp_path / "run", holdout="scan")
    bench(run, "isolation-forest", features="all")
    assert "models-1-holdouts" in [table.name for table in build_document(run).tables()]
