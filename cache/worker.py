"""Runs one job's commands in turn, each in a fresh process, while holding the job's lock.

The system frees the lock however this process ends, so a free lock with no outcome means failure.
"""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from splitproof.core.common.files import atomic_file

REQUEST, EVENTS, LOG, OUTCOME = "request.json", "events.jsonl", "log.txt", "outcome.json"
LOCK, CANCEL = "running.lock", "cancel"
GRACE_SECONDS = 3


def work(folder: Path) -> None:
    with FileLock(folder / LOCK):
        print("locked", flush=True)
        status = 0
        for command in json.loads((folder / REQUEST).read_text())["commands"]:
            status = _run(command, folder)
            if status != 0 or (folder / CANCEL).exists():
                break
        with atomic_file(folder / OUTCOME) as draft:
            draft.write_text(json.dumps(status))


def _run(command: list[str], folder: Path) -> int:
    name, *arguments = command
    events = folder / EVENTS
    events.write_text("")
    line = [sys.executable, "-P", "-m", "splitproof.core.cli", name, "--events", str(events)]
    with (folder / LOG).open("a") as log:
        process = subprocess.Popen([*line, *arguments], stdout=subprocess.DEVNULL, stderr=log)
    while not (folder / CANCEL).exists():
        with suppress(subprocess.TimeoutExpired):
            return process.wait(0.1)
    # An interrupt lets the command remove its drafts.
    process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        return process.wait(GRACE_SECONDS)
    process.kill()
    return process.wait()


if __name__ == "__main__":
    work(Path(sys.argv[1]))
