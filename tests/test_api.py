"""Importing the engine leaves the user's process alone, and shows the API."""

import ast
import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import splitproof.core
from splitproof.core.common.runtime import IS_GLIBC

# Libraries set variables of their own, so this notes only what Splitproof's code does.
WATCH = """
import atexit, gc, json, os, sys
touched, threshold = [], gc.get_threshold()

def note(event, arguments):
    if event in ("os.putenv", "os.unsetenv", "ctypes.dlsym"):
        frame = sys._getframe(1)
        while frame.f_globals["__name__"] in ("os", "collections.abc", "ctypes"):
            frame = frame.f_back
        if frame.f_globals["__name__"].startswith("splitproof"):
            touched.append(os.fsdecode(arguments[event == "ctypes.dlsym"]))

sys.addaudithook(note)
atexit.register(lambda: print(json.dumps(touched + ["gc"] * (gc.get_threshold() != threshold))))
"""
IMPORT_THE_ENGINE = """
import importlib, pkgutil, splitproof.core as core
for module in pkgutil.walk_packages(core.__path__, "splitproof.core."):
    # The first would run a command. The second loads Keras, and only to train a network.
    if not module.name.endswith((".__main__", ".deep")):
        importlib.import_module(module.name)
"""
RUN_A_COMMAND = """
from splitproof.core.cli.main import main
sys.argv = ["splitproof", "audit", "--help"]
main()
"""


def touched_by(code, **variables):
    tuning = "NPY_", "_RJEM_", "ARROW_", "MALLOC_", "GLIBC_", "OMP_"
    plain = {name: value for name, value in os.environ.items() if not name.startswith(tuning)}
    command = [sys.executable, "-P", "-c", WATCH + code]
    printed = subprocess.check_output(command, env=plain | variables, text=True)
    return set(json.loads(printed.splitlines()[-1]))


def test_importing_the_engine_changes_no_setting_of_the_process():
    assert touched_by(IMPORT_THE_ENGINE) == set()


@pytest.mark.skipif(not IS_GLIBC, reason="the settings are for glibc")
def test_a_command_tunes_its_process_except_where_the_user_has():
    allocators = {"mallopt", "_RJEM_MALLOC_CONF", "ARROW_DEFAULT_MEMORY_POOL"}
    assert touched_by(RUN_A_COMMAND) >= allocators | {"gc"}
    own = {"MALLOC_ARENA_MAX": "2", "_RJEM_MALLOC_CONF": "", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    assert touched_by(RUN_A_COMMAND, NPY_DISABLE_CPU_FEATURES="", **own) == {"gc"}


def test_dir_lists_the_api_without_loading_it():
    code = "import sys, splitproof.core as core; print(*dir(core)); print(*sys.modules)"
    listed, loaded = subprocess.check_output([sys.executable, "-P", "-c", code]).splitlines()
    assert set(listed.split()) >= {b"audit", b"check", b"bench", b"InputError"}
    assert not {b"numpy", b"polars"} & set(loaded.split())


def test_editors_see_the_functions_that_python_loads():
    source = ast.parse(Path(splitproof.core.__file__).read_text())
    (branch,) = (node for node in source.body if isinstance(node, ast.If))
    seen = {name.name: line.module for line in branch.body for name in line.names}
    assert sorted(seen) == dir(splitproof.core)
    for name, module in seen.items():
        assert getattr(splitproof.core, name) is getattr(import_module(module), name)
