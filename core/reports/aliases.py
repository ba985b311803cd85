"""Takes device names, identifiers, addresses and local paths out of what other people see.

Addresses and paths are known by their form. Any other name is known by where it stands in the
dataset: as a device, or in a column of identifiers.
"""

import hmac
import ipaddress
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock
from pydantic import BaseModel

from splitproof.core.common.files import atomic_file
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.card import Table
from splitproof.core.runs.run import Run

MOST_VALUES = 100_000
"""Of each identifier column, the commonest. A column of row ids can hold millions."""
LEAST_CHARACTERS, LEAST_DIGITS = 3, 7
"""A shorter name, such as `A` or `17`, cannot be told from a word or a figure in a sentence."""
MOST_WORDS = 16
NOT_NAMES = frozenset(
    {"train", "validation", "test", "quarantine", "benign", "normal", "attack", "device", "mac"}
    | {"none", "unknown", "other", "true", "false", "yes", "nan", "null"}
)
"""Words of our own pages, which datasets also use as placeholders and file names."""
CHART_TEXTS = frozenset({"datasets", "values", "domain", "sort", "title", "subtitle", "text"})
"""The parts of a Vega-Lite chart that hold names. Its other words, such as `bar`, are syntax."""

ALIAS = re.compile(r"(device|id|ip|mac)-[0-9a-f]{8}")
_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"[-+]?\d*[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)
_HEX = "[0-9a-f]"
_MAC = re.compile(
    rf"(?<!{_HEX})(?<!:{_HEX}{{2}}:)"
    rf"(?:{_HEX}{{2}}([:_-])(?:{_HEX}{{2}}\1){{4}}{_HEX}{{2}}|(?:{_HEX}{{4}}\.){{2}}{_HEX}{{4}})"
    rf"(?!{_HEX})",
    re.IGNORECASE,
)
# Underscores too, since a class or column that was named after an address is normalised so.
_IPV4 = re.compile(r"(?<!\d)(?<!\d\.)\d{1,3}([._])\d{1,3}\1\d{1,3}\1\d{1,3}(?!\d)")
_IPV6 = re.compile(
    rf"(?<![0-9a-z])(?:{_HEX}{{0,4}}:){{2,7}}(?:{_HEX}{{1,4}}|(?<=::))(?![0-9a-z])", re.IGNORECASE
)
_STEP = r"[^\s/\\'\"<>|,;()]+"
# A folder's name may hold spaces; the next separator shows that the path goes on.
_FOLDER = rf"{_STEP}(?: {_STEP}){{0,3}}"
_PATH = re.compile(
    rf"(?:(?<![\w/.)\]}}%:*<])~?/|(?<!\w)[A-Za-z]:[\\/]|file:///|\\\\)"
    rf"(?:{_FOLDER}[\\/]+)+({_STEP})"
)


@dataclass(frozen=True, eq=False)
class PrivateNames:
    """The names of one or more datasets that other people must not see."""

    devices: frozenset[str] = field(default_factory=frozenset)
    identifiers: frozenset[str] = field(default_factory=frozenset)

    @classmethod
    def of(cls, table: Table) -> PrivateNames:
        """The table's devices, and the text in its columns of devices and identifiers."""
        card = table.card
        is_text = {column.name for column in card.columns if column.kind == "text"}
        columns = [name for name in card.names("device", "identifier") if name in is_text]
        devices: set[str] = set()
        values: set[str] = set()
        for part in table.parts:
            tags = pl.read_parquet(part.tags, columns=["device"], glob=False)
            devices.update(tags["device"].drop_nulls().unique())
        for column in columns:
            values.update(_commonest_values(table, column))
        # An identifier that only repeats a class or a column's name tells nothing about a device.
        public = [name for entry in card.classes for name in (entry.name, entry.family)]
        known = set(map(_plain_words, [*public, *(column.name for column in card.columns)]))
        return cls(frozenset(devices), frozenset(v for v in values if _plain_words(v) not in known))

    @classmethod
    def union(cls, many: Iterable[PrivateNames]) -> PrivateNames:
        given = list(many)
        return cls(
            frozenset().union(*(names.devices for names in given)),
            frozenset().union(*(names.identifiers for names in given)),
        )

    @cached_property
    def _by_words(self) -> dict[str, str]:
        """Each name under the words of its spellings. Of two that share them, a device wins."""
        found = {}
        for name in [*sorted(self.identifiers), *sorted(self.devices)]:
            found[words := _plain_words(name)] = name
            if _MAC.fullmatch(name):
                found[words.replace(" ", "")] = name
            elif (host := name.partition(".")[0]) != name and re.search(r"\d", host):
                found.setdefault(_plain_words(host), name)  # A host name without its domain.
        return {words: name for words, name in found.items() if _is_distinct(words, name)}

    def replaced(self, text: str, *, in_syntax: bool = False) -> str:
        """The text with an alias for each name, the longest first."""
        if not self._by_words:
            return text
        words = list(_WORD.finditer(text))
        pieces, done = [], 0
        for first, word in enumerate(words):
            if word.start() < done:
                continue
            joined, ends = "", []
            for last in words[first : first + MOST_WORDS]:
                joined = f"{joined} {last[0].casefold()}".lstrip()
                if joined in self._by_words:
                    ends.append((last.end(), self._by_words[joined]))
            for end, name in reversed(ends):
                if self._is_meant(name, text, word.start(), end, in_syntax):
                    pieces += [
                        text[done : word.start()],
                        self._alias(text[word.start() : end], name),
                    ]
                    done = end
                    break
        return "".join(pieces) + text[done:]

    def _is_meant(self, name: str, text: str, start: int, end: int, in_syntax: bool) -> bool:
        spelled, around = text[start:end], text[max(0, start - 2) : start] + text[end : end + 2]
        if spelled not in name and re.search(r"[^\w.:\- ]|\W\W|\d \d", spelled):
            return False  # The same words by chance, as in a list of numbers.
        if spelled[-1].isdigit() and re.match(r"[.,]\d", text[end:]) and spelled[0].isdigit():
            return False  # Part of a longer number or address.
        if spelled[0].isdigit() and re.search(r"\d[.,]$", text[max(0, start - 2) : start]):
            return False
        if not spelled.replace(" ", "").isalpha():
            return True
        # Identifier columns also hold ordinary words, so in a sentence only a device's name counts.
        return not in_syntax and (name in self.devices or (spelled == name and " " not in around))

    def _alias(self, spelled: str, name: str) -> str:
        if _is_address(spelled) or spelled in self.devices:
            name = spelled
        if name in self.devices or _is_address(name):
            return device_alias(name)
        return _alias("id", name.encode())


NO_NAMES = PrivateNames()


def aliased[Value](
    value: Value, names: PrivateNames = NO_NAMES, *, keep_addresses: bool = False
) -> Value:
    """A copy of a record, or of nested lists and dicts, with every text in it made safe."""

    @cache
    def clean(text: str, in_syntax: bool) -> str:
        return (
            without_paths(text) if keep_addresses else alias_text(text, names, in_syntax=in_syntax)
        )

    def walk(item: Any, in_syntax: bool = False) -> Any:
        if isinstance(item, str):
            cleaned = clean(item, in_syntax)
            return item if cleaned == item else cleaned
        if isinstance(item, Path):
            return Path(clean(str(item), False))
        if isinstance(item, BaseModel):
            return item.model_copy(update={name: walk(member) for name, member in item})
        if isinstance(item, dict):
            in_chart = in_syntax or "$schema" in item
            return {
                walk(key, True): walk(member, in_chart and key not in CHART_TEXTS)
                for key, member in item.items()
            } | {key: item[key] for key in item.keys() & {"$schema"}}
        if type(item) in (list, tuple, set, frozenset):
            return type(item)(walk(member, in_syntax) for member in item)
        return item

    return walk(value)


def alias_text(text: str, names: PrivateNames = NO_NAMES, *, in_syntax: bool = False) -> str:
    """The text without local paths, and with an alias for each address and each of `names`.

    A name has one alias throughout a workspace, however it is spelled. With `in_syntax`, names
    that are plain words stay, since the text is a key or a keyword.
    """
    return _alias_addresses(names.replaced(without_paths(text), in_syntax=in_syntax))


def device_alias(name: str) -> str:
    """For a place that holds nothing but a device's name, however short that is."""
    return _alias_addresses(name) if _is_address(name) else _alias("device", name.encode())


@lru_cache(maxsize=1)
def names_in(run: Run) -> PrivateNames:
    """Kept for the last run, since a bundle needs them for its report and for its claim."""
    return PrivateNames.of(run.table)


def without_paths(text: str) -> str:
    """Cuts each absolute path down to its last name.

    >>> without_paths("Read /home/ada/My Data/flows.csv, 70/15/15.")
    'Read flows.csv, 70/15/15.'
    """
    return _PATH.sub(r"\1", text)


@cache
def _alias_key(home: Path) -> bytes:
    """Addresses are few enough to guess, so a plain hash would give them away."""
    path = home / "alias.key"
    with FileLock(home / "alias.lock"):
        if not path.exists():
            with atomic_file(path) as draft:
                draft.touch(mode=0o600)
                draft.write_bytes(secrets.token_bytes(32))
    return path.read_bytes()


def _alias(kind: str, address: bytes) -> str:
    return f"{kind}-{hmac.digest(_alias_key(workspace()), address, 'sha256').hex()[:8]}"


def _mac_alias(match: re.Match[str]) -> str:
    return _alias("mac", bytes.fromhex(re.sub("[:._-]", "", match[0])))


def _ipv4_alias(match: re.Match[str]) -> str:
    parts = [int(part) for part in match[0].split(match[1])]
    return _alias("ip", bytes(parts)) if max(parts) < 256 else match[0]


def _ipv6_alias(match: re.Match[str]) -> str:
    try:
        return _alias("ip", ipaddress.IPv6Address(match[0]).packed)
    except ValueError:
        return match[0]


def _alias_addresses(text: str) -> str:
    return _IPV6.sub(_ipv6_alias, _IPV4.sub(_ipv4_alias, _MAC.sub(_mac_alias, text)))


def _is_address(name: str) -> bool:
    return re.fullmatch(r"(ip|mac)-\w{8}", _alias_addresses(name)) is not None


def _plain_words(text: str) -> str:
    """What the spellings of a name share: `Cam-1`, `cam_1` and `CAM 1` all give `cam 1`."""
    return " ".join(_WORD.findall(text)).casefold()


def _commonest_values(table: Table, column: str) -> list[str]:
    counts = pl.DataFrame(schema={"value": pl.String, "count": pl.UInt32})
    for part in table.parts:
        values = pl.read_parquet(part.values, glob=False, columns=[column]).to_series().drop_nulls()
        found = values.rename("value").value_counts()
        counts = pl.concat([counts, found], how="vertical_relaxed").group_by("value").sum()
        counts = counts.top_k(MOST_VALUES, by=["count", "value"])
    return counts["value"].to_list()


def _is_distinct(words: str, name: str) -> bool:
    """Whether these words, wherever they stand, can be taken for the name."""
    letters = words.replace(" ", "")
    if letters.isdigit():
        is_address = words.count(" ") >= 3
        return (is_address or len(letters) >= LEAST_DIGITS) and not _NUMBER.fullmatch(name)
    return len(letters) >= LEAST_CHARACTERS and words not in NOT_NAMES
