"""The documented commands that install, check and test, each as written, in a fresh clone."""

import json
import re
import venv

import pytest

from docs import ROOT, documented, each

pytestmark = pytest.mark.slow
# The clone's suite would otherwise run these tests again, without end.
FEW_TESTS = "tests/core/measures"
SLOW_TEST = """from pathlib import Path

import pytest


@pytest.mark.slow
def test_it():
    Path("ran").touch()
"""
PLANTED = {
    "ruff": ("core/planted.py", "import os\n", "F401"),
    "mypy": ("core/planted.py", 'rows: int = "many"\n', "Incompatible types"),
    "layers": ("core/common/planted.py", "import splitproof.core.gates  # noqa: F401\n", "BROKEN"),
    "test": (f"{FEW_TESTS}/test_planted.py", "def test_it():\n    assert 1 > 2\n", "1 failed"),
}


@each("check")
def test_the_checks_pass(command, clone):
    (slow := clone.folder / FEW_TESTS / "test_slow.py").write_text(SLOW_TEST)
    printed = clone.run(command.text, PYTEST_ADDOPTS=FEW_TESTS)
    assert (clone.folder / "ran").exists() == ("slow" in command.text)
    (clone.folder / "ran").unlink(missing_ok=True)
    slow.unlink()
    assert bool(re.search(r"\d+ passed in", printed)) == ("lint" not in command.text)
    assert ("Success: no issues" in printed) == ("test" not in command.text)


@pytest.mark.parametrize("fault", PLANTED)
def test_ci_fails_on_a_planted_fault(fault, clone):
    name, source, sign = PLANTED[fault]
    (planted := clone.folder / name).write_text(source)
    try:
        assert sign in clone.run(".ci/run", succeeds=False, PYTEST_ADDOPTS=FEW_TESTS)
    finally:
        planted.unlink()


def test_the_screenshots_are_renewed(clone, samples):
    """Every picture that the docs have, and no other."""
    (command,) = documented("pictures")
    pictures = sorted((clone.folder / "docs/images").iterdir())
    for picture in pictures:
        picture.unlink()
    clone.run("make .venv/.ready")
    clone.run(command.text)
    assert sorted((clone.folder / "docs/images").iterdir()) == pictures


def test_pip_installs_all_that_the_commands_need(clone):
    """Into an empty environment, so a dependency that pyproject.toml leaves out is missed."""
    venv.create(home := clone.folder.with_name("plain"), with_pip=True, symlinks=True)
    pins = re.findall(r"^\w.*", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    (constraints := home / "constraints.txt").write_text("\n".join(pins))

    def run(line, **options):
        return clone.run(line, home / "bin", PIP_CONSTRAINT=str(constraints), **options)

    plain, with_cluster = documented("pip")
    run(plain.text)
    assert run("command -v splitproof").startswith(str(home))
    run("splitproof demo demo --only diad --only bot-iot --rows 3000")
    run("splitproof audit demo/diad --out runs/one || test -d runs/one")
    run("splitproof probe runs/one && splitproof cross demo/diad demo/bot-iot")
    assert not json.loads(run("splitproof bench runs/one --features all --json 2>/dev/null"))[
        "failures"
    ]
    run("splitproof report runs/one --out runs/one.html")
    run("splitproof export runs/one --out runs/paper")
    run("python -P -c 'import splitproof.app'")
    assert "[deep]" in run("splitproof bench runs/one --features all --model cnn", succeeds=False)

    run("python -c 'import distributed'", succeeds=False)
    run(with_cluster.text)
    run("python -c 'import distributed'")
