from dashboard import gate_on, slider, text_of, visit
from engine import ROLES, traffic
from playwright.sync_api import expect

from splitproof.cache import jobs
from splitproof.core import audit

SESSIONS = 10


def test_ten_sessions_keep_their_own_settings_while_a_job_runs(server, new_page, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(server.home))
    audit(traffic(), server.home / "runs/run", **ROLES)
    pages = [new_page() for _ in range(SESSIONS)]
    for number, page in enumerate(pages):
        page.goto(server.url("gates", run="run", **{"t.ais": (2 + number) / 20, "seed": number}))
    for page in pages:
        slider(page, "Threshold of Family balance").wait_for()

    command = ["demo", server.folder / "large", "--only", "diad", "--rows", 3_000_000]
    job = jobs.start("A long job", "long", [*command, "--format", "parquet"])
    try:
        for page in pages:
            slider(page, "Threshold of Family balance").press("ArrowRight")
        visit(pages[0], pages[0].url)
        assert "A long job" in text_of(pages[0])
        for number, page in enumerate(pages):
            own = f"ais {0.105 + number / 20:g} (default 0.8)"
            expect(page.get_by_test_id("stAlert")).to_contain_text(own)
            expect(gate_on(page, "ais")).to_contain_text("Pass")
            assert f"seed={number}" in page.url
    finally:
        jobs.cancel(job)
    assert "Traceback" not in (server.home / f"server-{server.port}.log").read_text()
