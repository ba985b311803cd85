"""Background jobs: long commands that outlive a rerun, a refresh and the server itself."""

import json
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from splitproof.cache.worker import CANCEL, EVENTS, LOCK, LOG, OUTCOME, REQUEST
from splitproof.core.common.files import atomic_file, fingerprint
from splitproof.core.common.record import Record
from splitproof.core.common.workspace import workspace

Command = Sequence[str | Path | int | float]
"""What follows `splitproof` on a command line."""
State = Literal["running", "done", "failed", "cancelled"]
JOBS_KEPT = 100


class Request(Record):
    title: str
    topic: str
    """What a page looks its job up by."""
    commands: tuple[tuple[str, ...], ...]
    opens: dict[str, str] = {}
    """The URL state that shows the job's result."""
    started: float


@dataclass(frozen=True)
class Job:
    id: str
    request: Request
    state: State
    stage: str = "Starting"
    fraction: float = 0.0
    seconds_left: float | None = None
    """In this stage."""
    result: dict[str, Any] = field(default_factory=dict)
    """What the last command prints under --json."""
    message: str = ""
    early_results: tuple[dict[str, Any], ...] = ()
    """What a running command has announced so far."""


def start(title: str, topic: str, *commands: Command, opens: dict[str, str] | None = None) -> Job:
    """Runs the commands in turn, unless a job that ends in the same command is running."""
    lines = tuple(tuple(str(word) for word in command) for command in commands)
    request = Request(
        title=title, topic=topic, commands=lines, opens=opens or {}, started=time.time()
    )
    folder = workspace("jobs") / fingerprint(lines[-1])
    with _jobs_lock():
        if not _is_locked(folder):
            shutil.rmtree(folder, ignore_errors=True)
            _forget_old_jobs()
            folder.mkdir()
            with atomic_file(folder / REQUEST) as draft:
                draft.write_text(request.model_dump_json())
            _launch(folder)
    return _read(folder, request)


def latest(topic: str) -> Job | None:
    """The job on this topic that was started last."""
    found = (_read(*entry) for entry in _requests() if entry[1].topic == topic)
    return next(found, None)


def find(name: str) -> Job | None:
    return next((_read(*entry) for entry in _requests() if entry[0].name == name), None)


def running() -> list[Job]:
    unfinished = (_read(*entry) for entry in _requests() if not (entry[0] / OUTCOME).exists())
    return [job for job in unfinished if job.state == "running"]


def cancel(job: Job) -> None:
    """Leaves alone a job that has ended, and a later job of the same command, which has its id."""
    now = find(job.id)
    if now and now.request == job.request and now.state == "running":
        (workspace("jobs", job.id) / CANCEL).touch()


def _launch(folder: Path) -> None:
    with (folder / LOG).open("a") as log:
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", "splitproof.cache.worker", str(folder)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        )
    assert worker.stdout
    with worker.stdout:
        worker.stdout.readline()  # Once it speaks, it holds the lock.
    threading.Thread(target=worker.wait, daemon=True).start()


def _jobs_lock() -> FileLock:
    """Testing a job's lock takes it for a moment, so only one thread at a time may test."""
    return FileLock(workspace("jobs") / "board.lock", poll_interval=0.01)


def _is_locked(folder: Path) -> bool:
    if not folder.exists():
        return False
    try:
        with FileLock(folder / LOCK, blocking=False):
            return False
    except Timeout:
        return True


def _requests() -> list[tuple[Path, Request]]:
    found = []
    for path in workspace("jobs").glob(f"*/{REQUEST}"):
        with suppress(OSError, ValueError):
            found.append((path.parent, Request.model_validate_json(path.read_text())))
    return sorted(found, key=lambda entry: -entry[1].started)


def _forget_old_jobs() -> None:
    for folder, _ in _requests()[JOBS_KEPT:]:
        if not _is_locked(folder):
            shutil.rmtree(folder, ignore_errors=True)


def _read(folder: Path, request: Request) -> Job:
    with _jobs_lock():
        is_running = _is_locked(folder)
    # The last line may be half written.
    events = [json.loads(line) for line in _text(folder / EVENTS).split("\n")[:-1]]
    if is_running:
        job = _running_job(folder.name, request, [e for e in events if e["event"] == "progress"])
        early = tuple(event["result"] for event in events if event["event"] == "result")
        return replace(job, early_results=early)
    last: dict[str, Any] = events[-1] if events else {"event": None}
    status = json.loads(_text(folder / OUTCOME) or "null")
    # Status 1 is a verdict of "not accepted", which is a result like any other.
    if last["event"] == "done" and status in (0, 1) and not (folder / CANCEL).exists():
        return Job(folder.name, request, "done", result=last["result"])
    if (folder / CANCEL).exists():
        return Job(folder.name, request, "cancelled")
    message = last["message"] if last["event"] == "failed" else _cause(folder, status)
    return Job(folder.name, request, "failed", message=message)


def _running_job(name: str, request: Request, steps: list[dict[str, Any]]) -> Job:
    if not steps:
        return Job(name, request, "running")
    last = steps[-1]
    first = next(step for step in steps if step["stage"] == last["stage"])
    made, seconds_left = last["done"] - first["done"], None
    if made > 0:
        seconds_left = (last["total"] - last["done"]) * (last["time"] - first["time"]) / made
    fraction = min(1.0, last["done"] / last["total"]) if last["total"] else 0.0
    return Job(name, request, "running", last["stage"], fraction, seconds_left)


def _cause(folder: Path, status: int | None) -> str:
    if status is None or status < 0:
        return (
            "The worker was killed before it finished, as happens when memory runs out or the "
            "machine restarts. Nothing was sealed; start it again."
        )
    last_line = _text(folder / LOG).strip().rpartition("\n")[2]
    return f"The worker stopped with status {status}. {last_line}".strip()


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except FileNotFoundError:
        return ""
