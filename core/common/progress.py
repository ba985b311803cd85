"""How long work says where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage's name, the steps done and the steps in that stage."""


def silent(stage: str, done: int, total: int) -> None:
    """The default: nobody is listening."""
