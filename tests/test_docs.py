"""Every command and Python example in the docs runs, page by page, and every link resolves."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from engine import splitproof

from splitproof.core import demo
from splitproof.core.gates.catalog import GATES
from splitproof.core.planning.config import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, body) for language, body in found if language in languages]


def steps(page):
    for language, body in blocks(page, "bash", "python"):
        if language == "python":
            yield body
            continue
        for line in body.replace("\\\n", " ").splitlines():
            if (words := shlex.split(line, comments=True)) and words[0].endswith("splitproof"):
                yield words[1:]


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    demo(folder := tmp_path_factory.mktemp("demo"))
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if any(steps(p))], ids=lambda p: p.stem)
def test_the_examples_run(page, corpora, tmp_path, request, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))
    commands = [step for step in steps(page) if isinstance(step, list)]
    if ["demo", "demo"] not in [words[:2] for words in commands]:
        (tmp_path / "demo").symlink_to(corpora)
    if any(re.search(r"\bdata/", str(step)) for step in steps(page)):
        (tmp_path / "data").symlink_to(request.getfixturevalue("real"))
    for step in steps(page):
        if isinstance(step, str):
            done = subprocess.run(
                [sys.executable, "-c", step], cwd=tmp_path, capture_output=True, text=True
            )
        else:
            done = splitproof(*step, cwd=tmp_path)
        may_reject = step[0] in ("audit", "check", "verify") and "NOT INTACT" not in done.stdout
        assert done.returncode <= may_reject, (step, done.stderr)
        assert "Traceback" not in done.stderr, (step, done.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_resolve(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_gates_page_states_each_gate_as_it_is():
    text = (ROOT / "docs/gates.md").read_text()
    stated = re.findall(
        r"^\| `(\w+)` \|.*\| [≤≥ ]*([\d.]+) \| (hard|advisory) \|$", text, re.MULTILINE
    )
    assert stated == [(name, f"{gate.default:g}", gate.kind) for name, gate in GATES.items()]


def test_the_example_settings_file_loads(tmp_path):
    (tmp_path / "example.toml").write_text(blocks(ROOT / "docs/commands.md", "toml")[0][1])
    assert Config.load(tmp_path / "example.toml").thresholds == {"ais": 0.9}
