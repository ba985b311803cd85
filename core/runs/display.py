"""Lets a result show itself in a notebook."""

from importlib import import_module
from types import ModuleType


def _notebook() -> ModuleType:
    # It knows every kind of result, so it lies in a layer above and is loaded only when needed.
    return import_module("splitproof.core.reports.notebook")


class Displayed:
    def _repr_html_(self) -> str:
        return str(_notebook().as_html(self))

    def __repr__(self) -> str:
        return str(_notebook().as_line(self))

    def __str__(self) -> str:
        return repr(self)
