"""Profiles and reading options: what can be said about a dataset, and where profiles are kept."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

from pydantic import Field, field_validator

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.files import atomic_file
from splitproof.core.common.record import Record
from splitproof.core.common.workspace import workspace
from splitproof.core.reading.roots import confine

Role = Literal["feature", "identifier", "label", "device", "time", "ignored"]
NONE = "none"
"""As a profile, device or time: use none, even where one would be recognised."""
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
BUILT_IN = Path(__file__).with_name("profiles")


class Concept(Record):
    """A quantity that several datasets share, and how this one's columns give it."""

    formula: str
    unit: str = ""
    fidelity: Literal["exact", "derived", "proxy"] = "derived"
    note: str = ""


class KnownClass(Record):
    family: str
    policy: str | None = None
    benign: bool = False
    aliases: tuple[str, ...] = ()
    """Other labels of this class. `*` stands for any text."""


class Layout(Record):
    """One release of a dataset, told from the others by its columns."""

    name: str
    has: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    """Every name in order, for files that have no header."""
    looks: dict[str, str] = {}
    """A pattern per column that the first row must fit, where names alone do not tell."""

    @field_validator("looks")
    @classmethod
    def _compiles(cls, looks: dict[str, str]) -> dict[str, str]:
        return {name: _check_pattern(pattern) for name, pattern in looks.items()}


class VendorSide(Record):
    """On rows where `address` equals the device, `vendor` names its maker."""

    address: str
    vendor: str


class Profile(Record):
    name: str
    title: str = ""
    captures: str | None = None
    """Datasets made from the same captures share this."""
    layouts: tuple[Layout, ...] = ()

    label: tuple[str, ...] = ()
    """The first of these that is present holds the class. `@path` is the file's path."""
    sublabel: tuple[str, ...] = ()
    """A column that refines the label, as `subcategory` does `category`."""
    blank_label: str | None = None
    path_noise: str = ""
    """What to remove from file and folder names before they are read as a class."""
    classes: dict[str, KnownClass] = {}
    other_labels: Literal["quarantine", "keep"] = "quarantine"
    holdouts: tuple[str, ...] = ()

    device: tuple[str, ...] = ()
    """The first that is present holds the device. `@path` and `@folder` come from the path."""
    device_pattern: str = ""
    device_names: dict[str, str] = {}
    unknown_devices: tuple[str, ...] = ()
    vendor_sides: tuple[VendorSide, ...] = ()

    time: tuple[str, ...] = ()
    day_first: bool | None = None
    office_hours: (
        bool | tuple[Annotated[str, Field(pattern=r"^[12]\d{3}-(0[1-9]|1[0-2])$")], ...]
    ) = False
    """On a 12-hour clock without AM or PM, times before 8:00 are in the afternoon: always, or in
    the months listed."""

    label_copies: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()
    clocks: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    roles: dict[str, Role] = {}
    """By exact name. These win over the lists above."""
    text: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    packed: tuple[str, ...] = ()
    """Archives that hold part of the data, and must be unpacked."""

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    concepts: dict[str, Concept] = {}

    @field_validator("label", "sublabel", "device", "time", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("path_noise", "device_pattern")
    @classmethod
    def _compiles(cls, value: str) -> str:
        return _check_pattern(value)


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}.") from None
    return pattern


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
    all_features: bool = Field(default=False, exclude_if=lambda is_set: not is_set)
    """Whether every column without a chosen role is a feature, as those of a model's X are."""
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


def list_profiles() -> list[Profile]:
    """The user's profiles first, since they win over those that ship."""
    return [read_profile(path) for path in profile_files(ReadOptions())]


def profile_files(options: ReadOptions) -> list[Path]:
    """Every file that can decide how these options read a dataset."""
    shipped = sorted(BUILT_IN.glob("*.toml"))
    if options.definition or (options.profile and is_built_in(options.profile)):
        return shipped
    if options.profile == NONE:
        return []
    if options.profile and options.profile.lower().endswith(".toml"):
        path = confine(Path(options.profile).expanduser())
        if not path.is_file():
            raise InputError(f"There is no profile at {options.profile}.")
        return [path, *shipped]
    return sorted(workspace("profiles").glob("[!.]*.toml")) + shipped


def chosen_profile(options: ReadOptions) -> Profile | None:
    """The profile that the options name, if they name one."""
    if options.definition or options.profile in (None, NONE):
        return options.definition
    profiles = [read_profile(path) for path in profile_files(options)]
    name = str(options.profile)
    for profile in profiles:
        if name.lower().endswith(".toml") or profile.name == name:
            return profile
    known = [profile.name for profile in profiles]
    raise InputError(f"There is no profile named {name!r}: {choices(name, known)}")


@lru_cache
def is_built_in(name: str) -> bool:
    return name in {path.stem for path in BUILT_IN.glob("*.toml")}


def read_profile(path: Path) -> Profile:
    try:
        return _parse(path.read_bytes(), path.stem)
    except ValueError as error:
        raise InputError(f"The profile {path} cannot be used. {error}") from None


@lru_cache(maxsize=64)
def _parse(content: bytes, name: str) -> Profile:
    return Profile.from_user({"name": name, **tomllib.loads(content.decode("utf-8-sig"))})


def store_profile(profile: Profile, *, replace: bool = False) -> Path:
    import tomli_w

    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", profile.name):
        raise InputError(
            f"{profile.name!r} cannot name a profile: use up to 64 small letters, digits, - and _."
        )
    if is_built_in(profile.name) or profile.name == NONE:
        raise InputError(f"The name {profile.name!r} belongs to Splitproof: choose another.")
    path = workspace("profiles") / f"{profile.name}.toml"
    if path.exists() and not replace:
        raise InputError(f"You already have a profile named {profile.name!r}: choose another name.")
    with atomic_file(path) as draft:
        draft.write_bytes(tomli_w.dumps(profile.model_dump(exclude_defaults=True)).encode())
    return path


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
    all_features: bool
    definition: Profile | Mapping[str, Any]
