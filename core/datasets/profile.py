"""What a profile's TOML file can say about a dataset."""

import re
from typing import Annotated, Literal

from pydantic import Field, field_validator

from splitproof.core.common.record import Record

Role = Literal["feature", "identifier", "label", "device", "time", "ignored"]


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
