"""On the newest Python, which some libraries have no build for, Splitproof installs and works."""

import json
import shutil
import subprocess

import pytest
from checkout import copy_checkout
from dashboard import free_port
from servers import working_links

pytestmark = pytest.mark.slow
NEWEST = "3.15"
VERSION = "python -c 'import sysconfig; print(sysconfig.get_python_version())'"
GIT = "git -c user.name=test -c user.email=test@example.org"
FIRST_PAGE = """
from streamlit.testing.v1 import AppTest
page = AppTest.from_string("from splitproof.app import main; main()", default_timeout=120).run()
assert not page.exception and not page.error and page.button, page
import splitproof.app; print(splitproof.app.__file__)
"""
WRONG_CALL = "from splitproof.core import load_run, nothing\nload_run()\n"


@pytest.fixture(scope="module")
def newest():
    if not shutil.which(name := f"python{NEWEST}"):
        pytest.skip(f"this needs {name}")
    command = [name, "-c", "import sys; print(sys.executable)"]
    return subprocess.check_output(command, cwd="/", text=True).strip()


@pytest.fixture(scope="module")
def tools(newest, tmp_path_factory):
    """The programs of an environment that starts empty."""
    subprocess.run([newest, "-m", "venv", home := tmp_path_factory.mktemp("venv")], check=True)
    return home / "bin"


@pytest.fixture(autouse=True)
def empty_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))


def test_make_takes_the_python_that_the_project_names(newest, clone):
    clone.run(f"make .venv/.ready PYTHON={newest}")
    assert clone.run(VERSION) == (clone.folder / ".python-version").read_text()
    clone.run("KERAS_BACKEND=jax python -c 'import keras'")

    (clone.folder / "core/added").mkdir()
    (clone.folder / "core/added/__init__.py").touch()
    clone.run("python -P -c 'import splitproof.core.added'")


def test_with_no_other_python_all_but_the_deep_models_work(newest, shell_in, tmp_path):
    clone = shell_in(copy_checkout(tmp_path / "clone"))
    (only := tmp_path / "bin").mkdir()
    (only / "python3").symlink_to(newest)
    hidden = {"UV_PYTHON_SEARCH_PATH": str(only), "UV_PYTHON_INSTALL_DIR": str(tmp_path / "none")}
    clone.run(f"make .venv/.ready PYTHON={newest}", UV_PYTHON_DOWNLOADS="never", **hidden)
    assert clone.run(VERSION).strip() == NEWEST

    port = free_port()
    assert working_links(f"make run ARGS='--port {port}'", clone.options(), port)
    clone.run("splitproof demo demo --only diad && splitproof audit demo/diad --out run")
    refusal = clone.run("splitproof bench run --model cnn", succeeds=False)
    assert len(refusal.splitlines()) == 1 and "Keras" in refusal


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_works(origin, tools, shell_in, tmp_path):
    clone = shell_in(copy_checkout(tmp_path / "clone"))
    clone.run("pip uninstall --yes splitproof", tools)
    if origin == "wheel":
        clone.run("pip wheel --no-deps --wheel-dir dist . && pip install dist/*.whl", tools)
    else:
        clone.run(f"git init && git add . && {GIT} commit -m Test", tools)
        clone.run(f"pip install 'splitproof[deep] @ git+{clone.folder.as_uri()}'", tools)
    shutil.rmtree(clone.folder)

    work = shell_in(tmp_path / "work")
    (work.folder / "core").mkdir(parents=True)
    (work.folder / "core/__init__.py").write_text("raise SystemExit('this folder was imported')")
    assert str(tools.parent) in work.run('python -c "$CODE"', tools, CODE=FIRST_PAGE)
    work.run("splitproof demo demo --only diad", tools)
    # Standard error is mixed in, so any warning would break the JSON.
    audit = "splitproof audit demo/diad --out run --json"
    assert json.loads(work.run(audit, tools, PYTHONWARNINGS="default"))["verdict"] == "ACCEPTED"

    port = free_port()
    assert working_links(f"splitproof ui --port {port}", work.options(tools), port)


def test_mypy_knows_the_installed_functions(tools, shell_in, tmp_path):
    clone = shell_in(copy_checkout(tmp_path / "clone"))
    clone.run("pip install .", tools)
    (tmp_path / "use.py").write_text(WRONG_CALL)
    line = f"mypy --python-executable {tools}/python use.py"
    printed = shell_in(tmp_path).run(line, succeeds=False)
    assert 'has no attribute "nothing"' in printed
    assert 'in call to "load_run"' in printed
