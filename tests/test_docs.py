"""Every example in the docs runs, page by page, no command goes untested, and links resolve."""

import itertools
import re
import shutil

import pytest
from engine import splitproof
from typer.testing import CliRunner

from docs import (
    FENCE,
    PAGES,
    ROOT,
    SUBCOMMANDS,
    block_commands,
    blocks,
    commands,
    documented,
)
from splitproof.core import demo
from splitproof.core.cli.main import build
from splitproof.core.gates.verdict import GATES
from splitproof.core.runs.config import Config

USUAL_AUDIT = ["audit", "demo/diad", "--out"]
# Appended to the long trainings, which are those in text blocks. The last of an option counts.
SHRINKING = {"bench": ["--sample", "300", "--epochs", "1"], "cross": ["--sample", "1000"]}
LONG_PAGES = "commands", "handover", "models"
# An example that judges one of these sources is not accepted. Every other must be.
NOT_ACCEPTED = {
    "demo/bot-iot",
    "demo/n-baiot",
    "data/ciciomt2024/train",
    "data/n_baiot/pooled_no_device.parquet",
    "data/ton_iot",
    "runs/theirs",
}


def steps(page, on_real_data):
    """Python source, or the words after `splitproof`. Blocks on the real samples run apart."""
    for language, body in FENCE.findall(page.read_text()):
        if bool(re.search(r"\bdata/", body)) != on_real_data:
            continue
        if language == "python":
            yield body
        for command in block_commands(language, body):
            if command.kind == "example":
                words = command.words[1:]
                yield words + (SHRINKING.get(words[0], []) if language == "text" else [])


def trains_networks(step):
    return step[0] == "bench" and "paper" in step


def expected_status(step):
    return int(step[0] in ("audit", "check", "verify") and not NOT_ACCEPTED.isdisjoint(step))


def examples():
    for page, is_real in itertools.product(PAGES, (False, True)):
        if found := list(steps(page, is_real)):
            is_long = any(trains_networks(one) or (is_real and one[0] == "cross") for one in found)
            marks = [pytest.mark.slow] * (is_long or page.stem in LONG_PAGES)
            yield pytest.param(page, is_real, id=page.stem + "-real" * is_real, marks=marks)


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    demo(folder := tmp_path_factory.mktemp("docs") / "demo")
    return folder


@pytest.fixture(scope="module")
def usual_run(corpora):
    """Many pages start with this audit. It runs once, and each gets a copy."""
    status, printed = run([*USUAL_AUDIT, str(folder := corpora.with_name("run"))], False)
    assert status == 0, printed
    return folder


def run(words, in_own_process):
    if in_own_process:
        done = splitproof(*words)
        return done.returncode, done.stdout + done.stderr
    done = CliRunner().invoke(build(words[0]), words, catch_exceptions=False)
    return done.exit_code, done.output


@pytest.mark.parametrize(("page", "on_real_data"), list(examples()))
def test_the_examples_run(page, on_real_data, corpora, tmp_path, request, monkeypatch):
    """The README's start as a new user's do. The others share this process and one workspace."""
    found, is_readme = list(steps(page, on_real_data)), page == ROOT / "README.md"
    monkeypatch.chdir(tmp_path)
    is_apart = is_readme or any("--save-profile" in step for step in found)
    monkeypatch.setenv("SPLITPROOF_HOME", str((tmp_path if is_apart else corpora.parent) / "home"))
    if ["demo", "demo"] not in [step[:2] for step in found]:
        (tmp_path / "demo").symlink_to(corpora)
    if on_real_data:
        (tmp_path / "data").symlink_to(request.getfixturevalue("real"))
    for step in found:
        if isinstance(step, str):
            exec(step, {})
            continue
        if step[:-1] == USUAL_AUDIT and not is_readme:
            shutil.copytree(request.getfixturevalue("usual_run"), step[-1])
            continue
        if trains_networks(step):
            request.getfixturevalue("quick_compilation")
        status, printed = run(step, is_readme)
        assert status == expected_status(step), (step, printed)
        assert not re.search("Traceback|NOT INTACT|^Failed: ", printed, re.MULTILINE), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_command_has_a_test(page):
    untested = [command.text for command in commands(page.read_text()) if not command.kind]
    assert not untested, "Write a test that runs these, and list it in tests/support/docs.py."


@pytest.mark.parametrize(
    "text",
    ["```bash\nrm -r runs\n```", "```text\nmake docs  # new\n```", "Run `pip install\nsomething`."],
)
def test_a_new_command_is_noticed(text):
    assert [command.kind for command in commands(text)] == [None]


@pytest.mark.parametrize("synopsis", documented("synopsis"), ids=lambda command: command.text)
def test_an_example_runs_each_synopsis_with_its_options(synopsis):
    """Such as `verify RUN [--source PATH]`, which names no file to run it on."""
    options = set(re.findall(r"--[\w-]+", synopsis.text))
    examples = [command.words for command in documented("example")]
    assert any(words[1] == synopsis.words[1] and options <= set(words) for words in examples)


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_each_command_has_its_help(name):
    (command,) = documented("help")
    status, printed = run([word.replace("COMMAND", name) for word in command.words[1:]], False)
    assert status == 0
    assert re.match(rf"Usage: \S+ {name} .*Options:", printed, re.DOTALL)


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
    (tmp_path / "example.toml").write_text(
        blocks((ROOT / "docs/commands.md").read_text(), "toml")[0]
    )
    assert Config.load(tmp_path / "example.toml").thresholds == {"ais": 0.9}
