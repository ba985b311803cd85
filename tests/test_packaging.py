"""Installed elsewhere, from a wheel and from git, the commands and the dashboard work."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
import tomllib
import urllib.request
import venv
from pathlib import Path

import pytest
from dashboard import free_port

ROOT = Path(__file__).parents[1]
SOURCE = [
    "app.py",
    ".streamlit",
    "cache",
    "core",
    "pages",
    "pyproject.toml",
    "README.md",
    "LICENSE",
]
PIP = [sys.executable, "-m", "pip", "--quiet"]
FIRST_PAGE = """
from streamlit.testing.v1 import AppTest
page = AppTest.from_string("from splitproof.app import main; main()", default_timeout=60).run()
assert not page.exception and not page.error and page.button, page
import splitproof.app; print(splitproof.app.__file__)
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_package_list_is_complete():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {p.parent for top in ("cache", "core", "pages") for p in (ROOT / top).rglob("*.py")}
    assert set(listed) == {
        "splitproof",
        *(".".join(["splitproof", *f.relative_to(ROOT).parts]) for f in folders),
    }


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_works(tmp_path, origin):
    (clone := tmp_path / "clone").mkdir()
    for name in SOURCE:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, clone / name)
    if origin == "wheel":
        run(*PIP, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, clone)
        requirement = next(tmp_path.glob("*.whl"))
    else:
        git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in ["init"], ["add", "."], ["commit", "-m", "Test"]:
            run(*git, *step)
        requirement = f"git+{clone.as_uri()}"

    # The new environment borrows the libraries. A path in a .pth file brings no editable install.
    venv.create(home := tmp_path / "venv")
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    run(
        *PIP,
        "--python",
        home / "bin/python",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--ignore-installed",
        requirement,
    )
    shutil.rmtree(clone)

    (work := tmp_path / "work/core").mkdir(parents=True)
    (work / "__init__.py").write_text("raise SystemExit('the working folder was imported')")
    splitproof = home / "bin/splitproof"
    place = {"cwd": work.parent, "env": os.environ | {"SPLITPROOF_HOME": str(tmp_path / "home")}}
    assert str(home) in run(home / "bin/python", "-c", FIRST_PAGE, **place)
    run(splitproof, "demo", "demo", "--only", "diad", **place)
    assert (
        json.loads(run(splitproof, "audit", "demo/diad", "--out", "run", "--json", **place))[
            "verdict"
        ]
        == "ACCEPTED"
    )

    port = free_port()
    with subprocess.Popen(
        [splitproof, "ui", "--port", str(port)], stdout=subprocess.DEVNULL, **place
    ) as server:
        try:
            assert b"<html" in wait_for(f"http://127.0.0.1:{port}/")
        finally:
            server.terminate()


def wait_for(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(300):
        try:
            return direct.open(url).read()
        except OSError:
            time.sleep(0.2)
    return b""
