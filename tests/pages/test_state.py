"""That a page shows the run, the results and the settings which were chosen."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from engine import ROLES, traffic
from headless import opened

from splitproof.cache import jobs, previews, runs
from splitproof.cache.results import stored_benches
from splitproof.core import audit, bench
from splitproof.core.models.results import BENCH_FILE
from splitproof.pages.parts.whatif import View


def test_each_of_two_runs_with_one_folder_name_can_be_chosen(run, work):
    shutil.copytree(run.path, work / "run")
    app, chosen = opened("overview"), set()
    for position in 1, 0:
        chosen.add(app.sidebar.selectbox[0].select_index(position).run().sidebar.selectbox[0].value)
    assert chosen == set(runs.listed()) and len(chosen) == 2


def test_a_browser_that_is_a_step_behind_does_not_undo_a_setting(run):
    app = opened("split", run="run")
    app.number_input[0].set_value(7).run()
    app.query_params = {"run": "run"}
    app.run()
    assert app.number_input[0].value == 7
    assert "--seed 7" in app.code[0].value


def test_one_sessions_preview_does_not_wait_for_anothers(run, monkeypatch):
    both_at_work = Barrier(2, timeout=10)
    monkeypatch.setattr(previews, "measurements", lambda *_: both_at_work.wait())
    views = [View(None, run.card, run.index_key, run.config) for _ in range(2)]
    with ThreadPoolExecutor(2) as sessions:
        assert set(sessions.map(lambda view: view.measured, views)) == {0, 1}


def test_a_damaged_bench_shows_once_it_is_trained_again(run):
    first = bench(run, "logistic", features="all")
    (first.path / BENCH_FILE).write_text("damaged")
    assert stored_benches(run.path) == []
    bench(run, "logistic", features="all")
    assert [one.id for one in stored_benches(run.path)] == [first.id]


def test_either_of_two_namesakes_can_be_compared(run, work):
    for place in "copy", "runs/copy":
        shutil.copytree(run.path, work / place)
    app = opened("runs", run="run")
    app.session_state["tabs:Hand over"] = "Compare"
    assert len(set(app.run().main.selectbox[0].options)) == 2


def test_a_refusal_to_delete_leaves_the_page_in_place(run, monkeypatch):
    request = jobs.Request(title="Busy", topic="", commands=((str(run.path),),), started=0)
    monkeypatch.setattr(jobs, "running", lambda: [jobs.Job("id", request, "running")])
    app = opened("runs", run="run")
    app.session_state["tabs:Hand over"] = "History"
    app.run().button[0].click()
    app.session_state["tabs:Hand over"] = "History"
    assert "is using this run" in app.run().exception[0].message
    assert app.title[0].value == "Runs"


def test_a_feature_named_like_a_part_of_a_chart_keeps_its_name(work):
    audit(traffic(9, 90).rename({"size": "view_7"}), work / "runs/run", **ROLES)
    app = opened("features", run="run")
    app.session_state["tabs:Selection"] = "Drift"
    (chart,) = app.run().get("vega_lite_chart")
    assert "view_7" in chart.proto.spec
