"""Takes network addresses and local paths out of whatever is shown to other people."""

import hmac
import ipaddress
import re
import secrets
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import BaseModel

from splitproof.core.common.files import atomic_file
from splitproof.core.common.workspace import workspace

Value = TypeVar("Value")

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


@cache
def _secret(home: Path) -> bytes:
    """Addresses are few enough to guess, so a plain hash would give them away."""
    path = home / "alias.key"
    with FileLock(home / "alias.lock"):
        if not path.exists():
            with atomic_file(path) as draft:
                draft.touch(mode=0o600)
                draft.write_bytes(secrets.token_bytes(32))
    return path.read_bytes()


def _alias(kind: str, address: bytes) -> str:
    return f"{kind}-{hmac.digest(_secret(workspace()), address, 'sha256').hex()[:8]}"


def _mac(match: re.Match[str]) -> str:
    return _alias("mac", bytes.fromhex(re.sub("[:._-]", "", match[0])))


def _ipv4(match: re.Match[str]) -> str:
    parts = [int(part) for part in match[0].split(match[1])]
    return _alias("ip", bytes(parts)) if max(parts) < 256 else match[0]


def _ipv6(match: re.Match[str]) -> str:
    try:
        return _alias("ip", ipaddress.IPv6Address(match[0]).packed)
    except ValueError:
        return match[0]


def without_paths(text: str) -> str:
    """Cuts each absolute path down to its last name.

    >>> without_paths("Read /home/ada/My Data/flows.csv, 70/15/15.")
    'Read flows.csv, 70/15/15.'
    """
    return _PATH.sub(r"\1", text)


def alias_text(text: str) -> str:
    """The text without local paths, and with an alias for each MAC and IP address.

    An address has one alias throughout a workspace, however it is spelled.
    """
    text = _MAC.sub(_mac, without_paths(text))
    return _IPV6.sub(_ipv6, _IPV4.sub(_ipv4, text))


def aliased[Value](value: Value, *, keep_addresses: bool = False) -> Value:
    """A copy of a record, or of nested lists and dicts, with every text in it made safe."""
    clean = cache(without_paths if keep_addresses else alias_text)

    def walk(item: Any) -> Any:
        if isinstance(item, str):
            cleaned = clean(item)
            return item if cleaned == item else cleaned
        if isinstance(item, Path):
            return Path(clean(str(item)))
        if isinstance(item, BaseModel):
            return item.model_copy(update={name: walk(field) for name, field in item})
        if isinstance(item, dict):
            return {walk(key): walk(field) for key, field in item.items()}
        if type(item) in (list, tuple, set, frozenset):
            return type(item)(walk(member) for member in item)
        return item

    return walk(value)
