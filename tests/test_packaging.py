"""What a wheel holds. Installing one is tested in slow/."""

import re
import subprocess
import sys
import tomllib
import zipfile

from checkout import copy_checkout

from docs import ROOT

SHIPPED = "app.py", ".streamlit", "cache", "core", "pages"
BUILD = "from setuptools import build_meta; build_meta.build_wheel('dist')"


def test_the_wheel_holds_the_package_whole_and_nothing_else(tmp_path):
    clone = copy_checkout(tmp_path / "clone")
    (clone / "core/new/deeper").mkdir(parents=True)
    for name in "__init__.py", "deeper/__init__.py", "deeper/table.csv":
        (clone / "core/new" / name).touch()
    files = [file.relative_to(clone) for file in clone.rglob("*") if file.is_file()]
    expected = {f"splitproof/{file.as_posix()}" for file in files if file.parts[0] in SHIPPED}
    (clone / "core/new/__pycache__").mkdir()
    (clone / "core/new/__pycache__/stale.pyc").touch()

    subprocess.run([sys.executable, "-P", "-c", BUILD], cwd=clone, check=True)
    with zipfile.ZipFile(*clone.glob("dist/*.whl")) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert "splitproof/core/py.typed" in expected


def test_the_citation_names_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.findall(r"(?m)^version: (.*)", (ROOT / "CITATION.cff").read_text()) == [version]
