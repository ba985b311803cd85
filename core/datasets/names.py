"""Comparing names that people spell in many ways."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from splitproof.core.common.errors import InputError, choices
from splitproof.core.reading.base import tidy

UNNAMED = re.compile(r"column_\d+")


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
