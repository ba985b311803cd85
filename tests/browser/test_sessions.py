import pytest
from dashboard import slider
from engine import ROLES, traffic
from playwright.sync_api import expect

from splitproof.cache import jobs
from splitproof.core import audit

SESSIONS = 10


@pytest.mark.slow
def test_ten_sessions_keep_their_own_settings_while_a_job_runs(server, page, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(server.home))
    audit(traffic(), server.home / "runs/run", **ROLES)
    tabs = [page.context.new_page() for _ in range(SESSIONS)]  # Each tab is a session.
    for number, tab in enumerate(tabs):
        tab.goto(server.url("gates", run="run", seed=number, **{"t.ais": (2 + number) / 20}))
        tab.locator("h1").wait_for()

    job = jobs.start("Writing", "demo", ["demo", server.folder / "demo"])
    assert job.state == "running"
    for tab in tabs:
        slider(tab, "Threshold of Family balance").press("ArrowRight")
    for number, tab in enumerate(tabs):
        own = f"ais {0.105 + number / 20:g} (default 0.8)"
        expect(tab.get_by_test_id("stAlert")).to_contain_text(own)
        assert f"seed={number}" in tab.url
    while jobs.find(job.id).state == "running":
        page.wait_for_timeout(100)
    assert jobs.find(job.id).state == "done"
    assert "Traceback" not in (server.home / f"server-{server.port}.log").read_text()
