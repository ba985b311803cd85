"""The commands in the docs that start a server.

They get a free port, and listen on loopback only, whatever address the docs give.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from dashboard import free_port
from engine import traffic
from servers import LOOPBACK, PATIENCE, started, working_links

from docs import ROOT, documented, each

BIN = Path(sys.executable).parent
# Never builds the environment: that needs the network, and these tests run in it.
MAKE = "make --old-file=.venv/.ready"


@pytest.fixture
def shell(tmp_path):
    """Options that run a line as a user's shell would, in an empty folder that is also home."""
    inherited = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "ARGS")}
    own = {
        "HOME": str(tmp_path),
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "SPLITPROOF_HOME": str(tmp_path / "home"),
    }
    return {"shell": True, "cwd": tmp_path, "env": inherited | own, "text": True}


@each("dashboard")
def test_the_dashboard_answers_each_link_that_it_prints(command, shell, tmp_path):
    for folder in "datasets", "FOLDER", ".venv/bin":
        (tmp_path / folder).mkdir(parents=True)
    line, port = command.text.replace("0.0.0.0", LOOPBACK), free_port()
    if line.startswith("make"):
        shutil.copy(ROOT / "Makefile", tmp_path)
        (tmp_path / ".venv/bin/splitproof").symlink_to(BIN / "splitproof")
        given = "".join(word.removeprefix("ARGS=") for word in command.words[2:])
        line = f"{MAKE} run ARGS='{given} --port {port}'"
    else:
        line += f" --port {port}"
    assert len(working_links(line, shell, port)) == 1 + ("--share" in line)


def test_an_audit_runs_on_the_documented_cluster(shell, tmp_path):
    distributed = pytest.importorskip("distributed")
    port = free_port()
    address = f"tcp://{LOOPBACK}:{port}"
    local = f"--host {LOOPBACK} --no-dashboard --dashboard-address {LOOPBACK}:0"
    lines = [one.text.replace("tcp://SCHEDULER:8786", address) for one in documented("cluster")]
    scheduler, worker, *uses = lines
    traffic(rows=60).write_csv(tmp_path / "DATA")
    with ExitStack() as servers:
        for line, sign in [
            (f"{scheduler} {local} --port {port}", "Scheduler at"),
            (f"{worker} {local}", "Registered to"),
        ]:
            servers.enter_context(started(line, shell, lambda log, sign=sign: sign in log))
        for line in uses:
            done = subprocess.run(f"{line} --json", capture_output=True, timeout=PATIENCE, **shell)
            assert done.returncode == 0, done.stdout + done.stderr
            assert json.loads(done.stdout)["rows"]["input"] == 1200
        with distributed.Client(address) as client:
            (tasks,) = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert tasks > 0
