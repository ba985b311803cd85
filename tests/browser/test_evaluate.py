import re

import polars as pl
from dashboard import choose, open_tab, serving, settle, text_of, visit
from models import KNOWN, traffic
from playwright.sync_api import expect

from splitproof.core import audit
from splitproof.core.common.text import brief_score
from splitproof.core.evaluation.results import list_evaluations

# Once one level is announced, it fits no other until the test lets it.
PATIENT_MODEL = """
import time
from pathlib import Path

from sklearn.naive_bayes import GaussianNB


class Patient(GaussianNB):
    def fit(self, X, y):
        events = next(Path("home/jobs").glob("*/events.jsonl"))
        for _ in range(1200 * ('"result"' in events.read_text())):
            if Path("go on").exists():
                break
            time.sleep(0.1)
        return super().fit(X, y)
"""


def figure(page, label):
    return page.get_by_test_id("stMetric").filter(has_text=label).get_by_test_id("stMetricValue")


def test_the_headline_comes_early_and_a_visitor_sees_no_device(new_page, tmp_path):
    # Such short names cannot be told from other text, so the page must know them as devices.
    short = "q" + pl.col("device").str.slice(-1)
    rows = traffic(900, classes=KNOWN, devices=8).drop("proto").with_columns(device=short)
    run = audit(rows, tmp_path / "run")
    (tmp_path / "mine.py").write_text(PATIENT_MODEL)
    with serving(tmp_path, tmp_path / "home", "--share") as server:
        visit(page := new_page(), server.url("evaluate"))
        page.get_by_role("button", name="Clear all").first.click()
        settle(page)
        page.get_by_role("textbox", name="Your own model").fill("mine:Patient")
        page.keyboard.press("Enter")
        settle(page)
        page.get_by_role("button", name="Evaluate", exact=True).click()
        early = figure(page, "Honest figure").inner_text()
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        assert list_evaluations(run.path) == []

        (tmp_path / "go on").touch()
        page.get_by_role("tab", name="Levels").wait_for()
        settle(page)
        [stored] = list_evaluations(run.path)
        assert stored.models == ["mine:Patient"]
        assert early == brief_score(stored.headline().metrics["macro_f1"])
        expect(figure(page, "Honest figure")).to_have_text(early)

        open_tab(page, "Confusion")
        choose(page, re.compile(r"\bLevel$"), "Unseen devices")
        open_tab(page, "False alarms")
        page.reload()
        settle(page)
        expect(page.get_by_role("tab", selected=True)).to_have_text("False alarms")
        level = page.get_by_role("combobox", name=re.compile(r"\bLevel$"))
        expect(level).to_have_value("Unseen devices")
        expect(page.get_by_text("q0", exact=True)).to_be_visible()

        visit(visitor := new_page(), server.visitor_link.replace("/?", "/evaluate?"))
        expect(figure(visitor, "Honest figure")).to_have_text(early)
        assert visitor.get_by_role("button", name=re.compile("[Ee]valuate")).count() == 0
        for tab in "False alarms", "Folds":
            open_tab(visitor, tab)
            panel = visitor.locator("[role=tabpanel]:visible")
            expect(panel).to_contain_text(re.compile(r"device-\w{8}"))
            assert not re.search(r"q\d", panel.text_content() + text_of(visitor))
