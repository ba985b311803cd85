import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from checkout import copy_checkout

PATIENCE = 3600
INHERITED_FROM_MAKE = "MAKEFLAGS", "ARGS", "LD_LIBRARY_PATH", "PYTHONPATH", "SPLITPROOF_RIVALS"


@dataclass(frozen=True)
class Shell:
    folder: Path

    def options(self, tools=None, **variables):
        """For a shell whose programs are those of `tools`, or of `.venv`."""
        inherited = {k: v for k, v in os.environ.items() if k not in INHERITED_FROM_MAKE}
        path = [tools or self.folder / ".venv/bin", Path(sys.executable).parent, os.environ["PATH"]]
        environment = inherited | {"PATH": os.pathsep.join(map(str, path))} | variables
        return {"shell": True, "cwd": self.folder, "env": environment, "text": True}

    def run(self, line, tools=None, succeeds=True, **variables):
        """What the line prints, on either stream."""
        done = subprocess.run(
            line,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=PATIENCE,
            **self.options(tools, **variables),
        )
        assert (done.returncode == 0) == succeeds, done.stdout[-8000:]
        return done.stdout


@pytest.fixture
def shell_in():
    return Shell


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    # Without these, .ci/run would install system packages.
    if subprocess.run("command -v chromium && kpsewhich booktabs.sty", shell=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this needs Chromium and LaTeX")
    folder = copy_checkout(tmp_path_factory.mktemp("fresh") / "clone")
    yield Shell(folder)
    shutil.rmtree(folder.parent)


@pytest.fixture
def samples(clone, real):
    (link := clone.folder.with_name("shared")).symlink_to(real.parent)
    yield
    link.unlink()
