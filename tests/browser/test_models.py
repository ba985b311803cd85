import re

import pytest
from dashboard import choose, open_tab, settle, text_of, visit
from models import OPEN_GUARDS, traffic
from playwright.sync_api import expect

from splitproof.core import audit
from splitproof.core.models.results import list_benches

ODD_NAME = "![x](u)"


@pytest.fixture(scope="module")
def run(server):
    rows = traffic(2000).rename({"size": ODD_NAME})
    return audit(rows, server.folder / "run", holdout=["distant"], guards=OPEN_GUARDS)


def confusion_on(page):
    cells = page.locator("[role=tabpanel]:visible .mark-text.role-mark text")
    expect(cells).to_have_count(4)
    numbers = [int(text.replace(",", "")) for text in cells.all_text_contents()]
    return tuple(numbers[:2]), tuple(numbers[2:])


def test_train_read_the_confusion_matrix_and_move_the_threshold(server, run, page):
    visit(page, server.url("models"))
    page.get_by_role("button", name="Train models").click()
    page.get_by_role("tab", name="Leaderboard").wait_for()
    [bench] = list_benches(run.path)
    assert len(bench.results) == 5
    expect(page.get_by_test_id("stMetric").filter(has_text="verdict")).to_contain_text(
        re.compile(run.verdict.replace("_", " "), re.IGNORECASE)
    )

    open_tab(page, "Confusion")
    choose(page, re.compile(r"\bModel$"), "Random forest")
    forest = next(result for result in bench.results if result.model == "forest")
    assert confusion_on(page) == forest.confusion

    open_tab(page, "Operating point")
    page.get_by_role("slider", name="Alert above this score").press("End")
    expect(page.get_by_test_id("stMetric").filter(has_text="Precision")).to_contain_text(
        "No alerts"
    )
    benign, attacks = map(sum, forest.confusion)
    settle(page)
    assert confusion_on(page) == ((benign, 0), (attacks, 0))

    for name, words in [
        ("Curves", "False-positive rate"),
        ("Classes and devices", "Device (rows)"),
        ("Open set", "(unknown)"),
        ("Training", "Train a deep model"),
        ("Importance", ODD_NAME),
    ]:
        open_tab(page, name)
        expect(page.locator("[role=tabpanel]:visible")).to_contain_text(words)
        assert "Something went wrong" not in text_of(page)
