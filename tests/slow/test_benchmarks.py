"""The documented benchmarks, each as written but at a small size. No timing is judged."""

import re

import pytest

from docs import ROOT, documented, each

pytestmark = pytest.mark.slow
SMALL = {"SPLITPROOF_BENCH_SIZE": "0.01"}
NAMES = re.findall(r'^    "(\w+)",$', (ROOT / "benchmarks/run.py").read_text(), re.MULTILINE)
RIVALS = "Vigía", "splitkit", "Evidently", "IDS2Eval"
NEED_SAMPLES = {"small", "splitters", "models", "findings", "rivals"}
FIGURES = re.compile(r"^(?!Skipped).+: .* \d", re.MULTILINE)


def sections(printed):
    return dict(re.findall(r"^== (\w+)\n(.*?)(?=^== |\Z)", printed, re.MULTILINE | re.DOTALL))


@each("bench")
def test_without_samples_only_the_benchmarks_that_need_them_give_no_figures(command, clone):
    asked = [name for word in command.words[2:] for name in word.removeprefix("ARGS=").split()]
    found = sections(clone.run(command.text, **SMALL))
    assert list(found) == (asked or NAMES)
    silent = {name for name, text in found.items() if not FIGURES.search(text)}
    assert silent == NEED_SAMPLES & found.keys()
    assert all(found[name].startswith("Skipped: this needs") for name in silent)


def test_with_samples_and_rivals_none_is_skipped(clone, samples):
    install, bench = documented("rivals")
    clone.run(install.text)
    found = sections(printed := clone.run(bench.text, **SMALL))
    assert [name for name, text in found.items() if FIGURES.search(text)] == NAMES
    assert all(rival in printed for rival in RIVALS)
    assert not re.search("Skipped|ended with", printed), printed


@each("script")
def test_a_benchmark_runs_by_itself(command, clone, samples):
    clone.run("make .venv/.ready")
    printed = clone.run(command.text, **SMALL)
    assert FIGURES.search(printed) and "Skipped" not in printed, printed
