"""The three jobs of docs/guides, step by step."""

import zipfile

import polars as pl
import pytest
from dashboard import (
    choose,
    gate_on,
    go_to,
    open_tab,
    press,
    serving,
    settle,
    slider,
    text_of,
    verdict_on,
    visit,
    wait_for_run,
)
from playwright.sync_api import expect

from splitproof.core import audit, demo, load_run, preview


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).click()
    return started.value.path()


def values_on_gates_page(page):
    go_to(page, "Gates")
    return page.locator("[class*=st-key-gate-] strong").all_inner_texts()


@pytest.fixture(scope="module")
def diad(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    return demo(folder, 6000, only="diad", format="parquet")["diad"]


def test_a_researcher_goes_from_a_download_to_tables_and_figures(real, page, picture, tmp_path):
    with serving(tmp_path, tmp_path / "home", "--data", real) as server:
        visit(page, server.url())
        press(page, "Open a dataset")
        choose(page, "Dataset", "data/ton_iot")
        page.get_by_role("button", name="Open the dataset").click()
        expect(page.get_by_text("211,043")).to_be_visible()
        press(page, "Choose holdouts and split")
        choose(page, "Holdout classes", "xss")
        expect(verdict_on(page)).to_contain_text("Preview: Rejected")
        picture(page, "researcher-split", 820)
        page.get_by_role("button", name="Seal this run").click()
        first = wait_for_run(page)
        assert "Why it is not accepted" in text_of(page)
        assert "What to try: Train and validation suggest" in text_of(page)

        press(page, "Next: evaluate a model")
        choose(page, "Task", "Binary")
        for level in "Strictest", "Random rows":
            choose(page, "Levels", level)
        page.get_by_role("button", name="Evaluate", exact=True).click()
        page.get_by_role("tab", name="Levels").wait_for()
        settle(page)
        usual, honest = map(float, page.get_by_test_id("stMetricValue").all_inner_texts()[:2])
        assert usual - honest > 0.05
        picture(page, "evaluate", 1150)
        open_tab(page, "Export")
        tables = zipfile.ZipFile(download(page, "LaTeX tables"))
        assert any(b"LightGBM" in tables.read(name) for name in tables.namelist())

        go_to(page, "Features")
        page.get_by_role("button", name="of the signal").last.click()
        expect(verdict_on(page)).to_contain_text("Preview")
        settle(page)
        picture(page, "researcher-features", 925)
        go_to(page, "Gates")
        reason = page.get_by_role("textbox", name="Waive Quarantine rate")
        reason.fill("The data repeats itself")
        reason.press("Enter")
        expect(gate_on(page, "quarantine_rate")).to_contain_text("Waived")
        previewed = values_on_gates_page(page)
        page.get_by_role("button", name="Seal this run").click()
        second = wait_for_run(page, other_than=first)
        assert values_on_gates_page(page) == previewed
        before, after = (load_run(server.home / "runs" / name) for name in (first, second))
        assert after.holdouts == ("xss",)
        assert len(after.retained) > len(before.retained)
        assert after.config.waivers == {"quarantine_rate": "The data repeats itself"}

        go_to(page, "Models")
        page.get_by_role("button", name="Clear all").click()
        choose(page, "Models", "LightGBM")
        page.get_by_role("button", name="Train models").click()
        page.get_by_role("tab", name="Leaderboard").wait_for()
        go_to(page, "Runs")
        tables = zipfile.ZipFile(download(page, "LaTeX tables"))
        assert any(b"LightGBM" in tables.read(name) for name in tables.namelist())
        figures = zipfile.ZipFile(download(page, "Figures")).namelist()
        assert {name.rpartition(".")[2] for name in figures} >= {"svg", "png"}
        open_tab(page, "Compare")
        assert f"Other run: {first}" in text_of(page)


@pytest.mark.slow
def test_a_reviewer_prices_the_leaks_in_two_files(diad, page, picture, tmp_path):
    rows = pl.read_parquet(diad / "**/*.parquet").sample(fraction=1, shuffle=True, seed=0)
    rows[:4500].write_parquet(tmp_path / "train.parquet")
    rows[4000:].write_parquet(tmp_path / "test.parquet")
    (tmp_path / "SYNTHETIC.txt").write_text("Synthetic data.")
    with serving(tmp_path, tmp_path / "home") as server:
        visit(page, server.url())
        press(page, "Check a split")
        choose(page, "Train files", "train.parquet")
        choose(page, "Test files", "test.parquet")
        page.get_by_role("button", name="Check this split").click()
        given = wait_for_run(page)
        expect(verdict_on(page)).to_contain_text("Rejected")
        twins = load_run(server.home / "runs" / given).measurements.test_twin_share
        assert twins >= 500 / 2000
        expect(page.get_by_test_id("stMetric").filter(has_text="Twins")).to_contain_text(
            f"{twins:.1%}"
        )
        picture(page, "reviewer-verdict", 900)

        go_to(page, "Leakage")
        page.get_by_role("button", name="Run the probes").click()
        page.get_by_role("heading", name="Where the score goes").wait_for()
        settle(page)
        picture(page, "reviewer-leakage", 800)
        go_to(page, "Runs")
        report = download(page, "Report").read_text("utf-8")
        assert "REJECTED" in report.upper() and "Random split" in report

        go_to(page, "Overview")
        page.get_by_role("button", name="Build the governed split").click()
        governed = load_run(server.home / "runs" / wait_for_run(page, other_than=given))
        assert governed.measurements.split.rows.total == 6500
        assert governed.judgement.gates["twin_share"].value == 0


@pytest.mark.slow
def test_an_author_answers_what_if_in_the_shared_view(diad, page, picture, tmp_path, home):
    run = audit(diad, tmp_path / "run")
    with serving(tmp_path, home, "--share") as server:
        visit(page, server.visitor_link)
        go_to(page, "Gates")
        expect(gate_on(page, "ais")).to_contain_text("Pass")
        slider(page, "Threshold of Family balance").press("End")
        expect(gate_on(page, "ais")).to_contain_text("Fail")
        expect(verdict_on(page)).to_contain_text("Preview: Rejected")
        open_tab(page, "Sweeps")
        expect(page.get_by_text("✓ Both pass")).to_be_visible()
        picture(page, "author-sweeps", 1225)
        press(page, "Discard")

        open_tab(page, "Holdout choices")
        choose(page, "Holdout classes", "sql_injection")
        go_to(page, "Split")
        expected = preview(diad, holdout=[*run.holdouts, "sql_injection"]).measurements.split
        assert expected.rows != run.measurements.split.rows
        sizes = page.get_by_test_id("stMetricValue")
        expect(sizes).to_have_text([f"{rows:,}" for _, rows in expected.rows])
        expect(page.get_by_role("button", name="Seal this run")).to_have_count(0)
