"""Finds the commands in the docs, and says which test runs each."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SUBCOMMANDS = sorted(file.stem for file in (ROOT / "core/cli/commands").glob("[!_]*.py"))
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
SHELLS = "bash", "sh", "shell", "console"
PROGRAMS = "splitproof|make|pip|python3?|dask|pytest|streamlit|git|uvx?|ruff|mypy|ssh|curl|cd|sudo"
COMMAND = re.compile(rf"(\w+=\S+ )*(\S*/)?({PROGRAMS}) \S.*|\.ci/run")
SYNOPSIS = re.compile(rf"({'|'.join(SUBCOMMANDS)}) \S.*")
# The first pattern that fits decides. Each kind has a test in test_docs*.py or in slow/, and
# `streamlit` in pages/test_access.py.
KINDS = {
    "dashboard": r"splitproof ui\b.*|make run\b.*",
    "streamlit": r"streamlit run app\.py",
    "cluster": r"dask (scheduler|worker)\b.*|splitproof .*--scheduler .*",
    "help": r"splitproof COMMAND --help",
    "example": r"splitproof .*",
    "check": r"make lint|make test(-slow| ARGS=--slow)?|\.ci/run",
    "pip": r"pip install (\.|'\.\[cluster\]')",
    "pictures": r"SPLITPROOF_PICTURES=docs/images pytest tests/browser --slow",
    "bench": r'make bench( ARGS="[\w ]+")?',
    "rivals": r"python -m venv RIVALS && RIVALS/bin/pip install .*|\w+=RIVALS make bench",
    "script": r"python benchmarks/\w+\.py\b.*",
}


@dataclass(frozen=True)
class Command:
    text: str
    is_inline: bool = False

    @property
    def words(self):
        return shlex.split(self.text)

    @property
    def kind(self):
        """None where no test would run it."""
        kind = next((k for k, pattern in KINDS.items() if re.fullmatch(pattern, self.text)), None)
        return "synopsis" if kind == "example" and self.is_inline else kind


def blocks(text, *languages):
    return [body for language, body in FENCE.findall(text) if language in languages]


def block_commands(language, body):
    """Every line of a shell block, and of any other the lines that start with a program."""
    lines = (re.sub(r"(^|\s)#.*", "", line) for line in body.replace("\\\n", " ").splitlines())
    texts = [" ".join(line.split()).removeprefix(".venv/bin/") for line in lines if line.strip()]
    return [Command(text) for text in texts if language in SHELLS or COMMAND.fullmatch(text)]


def commands(text):
    found = [command for block in FENCE.findall(text) for command in block_commands(*block)]
    for span in re.findall(r"`([^`]+)`", FENCE.sub("", text)):
        span = " ".join(span.split()).removeprefix(".venv/bin/")
        if SYNOPSIS.fullmatch(span):
            span = f"splitproof {span}"
        if COMMAND.fullmatch(span):
            found.append(Command(span, is_inline=True))
    return found


def documented(kind):
    """The distinct commands of one kind, in the order of the pages."""
    found = (command for page in PAGES for command in commands(page.read_text()))
    return list({command.text: command for command in found if command.kind == kind}.values())


def each(kind):
    return pytest.mark.parametrize("command", documented(kind), ids=lambda command: command.text)
