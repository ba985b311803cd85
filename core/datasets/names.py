"""Comparing names that people spell in many ways."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from splitproof.core.common.errors import InputError, choices

_INVISIBLE = str.maketrans("", "", "\0\ufeff")
UNNAMED = re.compile(r"column_\d+")


def tidy(text: str) -> str:
    """One Unicode form, without padding or runs of spaces."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


@lru_cache(maxsize=20_000)
def snake(name: str) -> str:
    """
    >>> snake(" Flow Bytes/s")
    'flow_bytes_s'
    """
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def squash(name: str) -> str:
    """Letters and digits alone, so that `SlowLoris` meets `slow_loris`."""
    return snake(name).replace("_", "")


def words(name: str) -> list[str]:
    """
    >>> words("srcIPAddr2")
    ['src', 'ip', 'addr2']
    """
    return snake(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name)).split(
        "_"
    )


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a column fits one of a profile's snake_case patterns, where `*` is any text."""
    key = snake(name)
    return any(fnmatchcase(key, one) if "*" in one else key == snake(one) for one in patterns)


def first_present(wanted: Iterable[str], columns: Sequence[str]) -> str | None:
    for name in wanted:
        if name in columns:
            return name
        if found := [column for column in columns if snake(column) == snake(name) != ""]:
            return min(found)
    return None


def find_column(wanted: str, columns: Sequence[str], purpose: str) -> str:
    if found := first_present([tidy(wanted)], columns):
        return found
    raise InputError(f"There is no column named {wanted!r} {purpose}: {choices(wanted, columns)}")


def column_names(cells: Iterable[str]) -> tuple[str, ...]:
    """A header's names, trimmed and made unique.

    >>> column_names([" Label", "a", "a", ""])
    ('Label', 'a', 'a.1', 'column_4')
    """
    typed = [tidy(cell) or f"column_{place}" for place, cell in enumerate(cells, 1)]
    # polars would take these for patterns that select other columns.
    typed = [f"({name})" if re.fullmatch(r"\*|\^.*\$", name) else name for name in typed]
    reserved = set(typed)
    names: dict[str, None] = {}
    for name in typed:
        unique, copy = name, 0
        while unique in names or (copy and unique in reserved):
            copy += 1
            unique = f"{name}.{copy}"
        names[unique] = None
    return tuple(names)
