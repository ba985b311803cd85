"""The examples in docstrings give what they say."""

import doctest
from importlib import import_module

import pytest

from docs import ROOT

MODULES = [
    ".".join(["splitproof", *file.relative_to(ROOT).with_suffix("").parts])
    for top in ("cache", "core", "pages")
    for file in sorted((ROOT / top).rglob("*.py"))
    if ">>> " in file.read_text()
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_hold(name):
    failed, tried = doctest.testmod(import_module(name), verbose=False)
    assert tried and not failed
