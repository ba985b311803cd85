import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from docs import ROOT

PATIENCE = 3600
INHERITED_FROM_MAKE = "MAKEFLAGS", "ARGS", "LD_LIBRARY_PATH", "PYTHONPATH", "SPLITPROOF_RIVALS"


@dataclass(frozen=True)
class Clone:
    folder: Path

    def run(self, line, tools=None, succeeds=True, **variables):
        """What a line prints in a shell whose programs are those of `tools`, or of `.venv`."""
        inherited = {k: v for k, v in os.environ.items() if k not in INHERITED_FROM_MAKE}
        path = [tools or self.folder / ".venv/bin", Path(sys.executable).parent, os.environ["PATH"]]
        done = subprocess.run(
            line,
            shell=True,
            cwd=self.folder,
            env=inherited | {"PATH": os.pathsep.join(map(str, path))} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE,
        )
        assert (done.returncode == 0) == succeeds, done.stdout[-8000:]
        return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree as git would hand it out: no environment, and no samples beside it."""
    # Without these, .ci/run would install system packages.
    if subprocess.run("command -v chromium && kpsewhich booktabs.sty", shell=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this needs Chromium and LaTeX")
    folder = tmp_path_factory.mktemp("fresh") / "clone"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    yield Clone(folder)
    shutil.rmtree(folder.parent)


@pytest.fixture
def samples(clone, real):
    (link := clone.folder.with_name("shared")).symlink_to(real.parent)
    yield
    link.unlink()
