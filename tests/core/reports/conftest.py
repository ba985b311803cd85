import os
import shutil
import subprocess

import pytest
from desk import awkward_run


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("private-place")


@pytest.fixture(scope="package")
def run(folder):
    return awkward_run(folder)


@pytest.fixture
def pdflatex():
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pdflatex is not installed")

    def compile_(source):
        words = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", source.name]
        done = subprocess.run(words, cwd=source.parent, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout[-1500:]
        return done.stdout

    return compile_
