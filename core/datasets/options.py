"""What a user can say about how their files are read."""

from typing import Literal

from pydantic import field_validator

from splitproof.core.common.record import Record
from splitproof.core.datasets.profile import Profile, Role

NONE = "none"
"""As a profile, device or time: use none, even where one would be recognised."""
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


class ReadOptions(Record):
    """Each option wins over a recognised profile. A run stores them in its configuration."""

    profile: str | None = None
    """A profile's name, or the path of its TOML file."""
    label: str | None = None
    """A column, or `@file` or `@folder` for that part of the path. So too for `device`."""
    device: str | None = None
    time: str | None = None
    drop: tuple[str, ...] = ()
    oui: str | None = None
    layout: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None
    day_first: bool | None = None
    benign: str | None = None
    roles: dict[str, Role] = {}
    families: dict[str, str] = {}
    """Label or class to family."""
    definition: Profile | None = None
    """A profile in full, so that a run does not depend on its author's workspace."""

    @field_validator("drop", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("profile", "oui", mode="before")
    @classmethod
    def _path_as_text(cls, value: object) -> object:
        return str(value) if hasattr(value, "__fspath__") else value

    @field_validator("separator")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        mark = SEPARATOR_NAMES.get(value or "", value)
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n\0'):
            raise ValueError(f"The separator must be one character or `tab`, not {value!r}.")
        return mark

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "a".encode("utf-8" if value is None else value)
        except LookupError, ValueError:
            raise ValueError(
                f"There is no encoding named {value!r}: try utf-8 or cp1252."
            ) from None
        return value
