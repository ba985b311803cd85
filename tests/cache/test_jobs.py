import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from splitproof.cache import jobs


@pytest.fixture(autouse=True)
def board(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))
    yield
    for job in jobs.running():
        jobs.cancel(job)
        ended(job.request.topic)


def demo(folder, rows=500):
    return ["demo", folder, "--only", "diad", "--rows", rows]


def until(topic, condition):
    deadline = time.monotonic() + 120
    while not condition(job := jobs.latest(topic)):
        assert time.monotonic() < deadline, job
        time.sleep(0.05)
    return job


def ended(topic):
    return until(topic, lambda job: job.state != "running")


def long_job(folder):
    jobs.start("Long", "long", demo(folder, 2_000_000))
    job = until("long", lambda job: job.stage != "Starting" or job.state != "running")
    assert job.state == "running", job
    return job


def workers(job):
    return [child for child in psutil.Process().children() if job.id in " ".join(child.cmdline())]


def test_commands_run_in_turn_and_the_last_gives_the_result(tmp_path):
    jobs.start("Two", "two", demo(tmp_path / "a"), demo(tmp_path / "b"))
    job = ended("two")
    assert (job.state, job.result["corpora"]) == ("done", {"diad": str(tmp_path / "b/diad")})
    assert (tmp_path / "a/diad").is_dir()
    assert jobs.find(job.id) == job


def test_bad_input_fails_with_its_message_and_stops_the_rest(tmp_path):
    jobs.start("Bad", "bad", demo(tmp_path / "a", rows=1), demo(tmp_path / "b"))
    job = ended("bad")
    assert job.state == "failed"
    assert job.message.startswith("--rows must be from")
    assert not (tmp_path / "b").exists()


def test_a_late_cancel_reaches_neither_a_finished_job_nor_its_successor(tmp_path):
    first = jobs.start("Short", "short", demo(tmp_path / "a"))
    ended("short")
    jobs.cancel(first)
    assert jobs.find(first.id).state == "done"
    shutil.rmtree(tmp_path / "a")
    assert jobs.start("Short", "short", demo(tmp_path / "a")).id == first.id
    jobs.cancel(first)
    assert ended("short").state == "done"


def test_a_job_started_from_many_tabs_runs_once_and_can_be_cancelled(tmp_path):
    with ThreadPoolExecutor(4) as tabs:
        started = list(tabs.map(lambda _: long_job(tmp_path / "out"), range(4)))
    assert len(workers(started[0])) == 1
    assert [job.id for job in jobs.running()] == [started[0].id]

    jobs.cancel(started[0])
    assert ended("long").state == "cancelled"
    assert not (tmp_path / "out/diad").exists()


@pytest.mark.parametrize("victims", ["command", "worker and command"])
def test_a_dead_worker_shows_as_failed(tmp_path, victims):
    (worker,) = workers(long_job(tmp_path / "out"))
    (command,) = worker.children()
    if victims != "command":
        worker.kill()
    command.kill()
    job = ended("long")
    assert job.state == "failed"
    assert "killed" in job.message


def test_time_left_comes_from_the_pace_of_the_current_stage():
    request = jobs.Request(title="", topic="", commands=(), started=0)
    steps = [
        {"stage": "Reading", "done": 0, "total": 5, "time": 0},
        {"stage": "Signing", "done": 0, "total": 10, "time": 100},
        {"stage": "Signing", "done": 2, "total": 10, "time": 106},
    ]
    job = jobs._running_job("id", request, steps)
    assert (job.stage, job.fraction, job.seconds_left) == ("Signing", 0.2, 24)
