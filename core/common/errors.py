"""The one error that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input or usage. The message names the cause and, where there is one, the fix."""


def listing(names: Iterable[object], limit: int = 6) -> str:
    """Names for a sentence, cut short when there are many.

    >>> listing("abc", limit=2)
    'a, b and 1 more'
    """
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def choices(wrong: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown name: the nearest name, or all of them."""
    names = list(known)
    nearest = get_close_matches(wrong, names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {listing(names, 30)}."


def first_line(error: BaseException) -> str:
    """Libraries follow the cause of an error with pages of advice."""
    return str(error).strip().partition("\n")[0]
