import polars as pl
import pytest
from dashboard import choose, open_tab, settle, text_of, visit
from models import flows
from playwright.sync_api import expect

from splitproof.core.transfer.results import load_cross


def map_duration(page, dataset, formula):
    choose(page, "Dataset to map", dataset)
    page.get_by_role("button", name="Read its columns").click()
    page.get_by_role("textbox", name="Duration (s)").fill(formula)
    page.get_by_role("button", name="Save the map").click()


@pytest.mark.slow
def test_map_datasets_build_a_matrix_and_click_a_cell(server, page):
    flows().write_csv(server.folder / "ours.csv")
    theirs = flows(seed=1, scale=3).select("label", ms=pl.col("secs") * 1000)
    theirs.write_csv(server.folder / "theirs.csv")
    visit(page, server.url("cross"))
    for name in "ours.csv", "theirs.csv":
        choose(page, "Datasets", name)
    page.get_by_text("Map a dataset's columns").click()
    map_duration(page, "ours.csv", "seconds")
    expect(page.get_by_role("alert")).to_contain_text("did you mean")
    page.get_by_role("textbox", name="Duration (s)").fill("secs")
    page.get_by_role("button", name="Save the map").click()
    page.get_by_text("Saved. This dataset has duration").wait_for()
    map_duration(page, "theirs.csv", "ms / 1000")
    page.get_by_text("Saved. This dataset has duration").wait_for()
    settle(page)

    page.get_by_role("button", name="Build the matrix").click()
    cell = page.locator(
        ".mark-rect [aria-label*='Trained on: ours.csv'][aria-label*='on: theirs.csv']"
    )
    cell.first.click(force=True)  # The number lies on top of the tile.
    page.get_by_text("Trained on ours.csv, tested on theirs.csv").wait_for()
    made = load_cross(next((server.home / "cross").iterdir()))
    pair = next(p for p in made.pairs if (p.train, p.test) == ("ours.csv", "theirs.csv"))
    counts = page.locator(".mark-text.role-mark text[aria-label*='Truth']")
    expect(counts).to_have_text([str(count) for row in pair.confusion for count in row])

    visit(page, server.url("cross"))
    for name, words in (
        ("Why it fails", "Balanced accuracy"),
        ("What helps", "CORAL"),
        ("Mapping", "ms / 1000"),
    ):
        open_tab(page, name)
        expect(page.locator("[role=tabpanel]:visible")).to_contain_text(words)
        assert "Something went wrong" not in text_of(page)
