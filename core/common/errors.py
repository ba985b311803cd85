"""The one error that users see."""

from collections.abc import Iterable
from difflib import get_close_matches

from splitproof.core.common.text import listing


class InputError(ValueError):
    """Bad input or usage. The message names the cause and, where there is one, the fix."""


def choices(wrong: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown name: the nearest name, or all of them."""
    names = list(known)
    nearest = get_close_matches(wrong, names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {listing(names, 30)}."


def first_line(error: BaseException) -> str:
    """Libraries follow the cause of an error with pages of advice."""
    return str(error).strip().partition("\n")[0]
