"""The reading options as keyword arguments, for editors to offer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from splitproof.core.datasets.profile import Profile, Role


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions`. `help(audit)` explains each."""

    profile: str | Path
    layout: str
    label: str
    device: str
    time: str
    benign: str
    drop: str | Sequence[str]
    roles: Mapping[str, Role]
    families: Mapping[str, str]
    oui: str | Path
    separator: str
    decimal: Literal[".", ","]
    encoding: str
    sheet: str
    day_first: bool
    definition: Profile | Mapping[str, Any]
