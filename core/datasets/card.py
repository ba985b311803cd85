"""A dataset once it is read: its card, which runs store, and its Parquet parts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field

from splitproof.core.common.files import fingerprint
from splitproof.core.common.record import Record
from splitproof.core.datasets.profile import Concept, ReadOptions, Role


class Column(Record):
    name: str
    kind: Literal["number", "text"]
    role: Role
    """Candidates are the features. Copies of the label have the role `label`."""
    reason: str
    junk_cells: int = 0
    """Cells of a numeric column that hold something else. They are read as missing."""
    looks_like_identifier: bool = Field(default=False, exclude_if=lambda is_set: not is_set)
    """Of a column that is a feature only because a model saw it. Gates count it as one."""


class SourceFile(Record):
    path: str
    """Relative to the dataset, with forward slashes."""
    sha256: str
    rows: int
    malformed_rows: int = 0
    malformed_lines: tuple[int, ...] = ()
    """The first hundred, counted from 1. Malformed rows are not among `rows`."""


class ClassEntry(Record):
    name: str
    family: str
    policy: str | None = None
    benign: bool = False
    resolved: bool = True
    """False for a label that the profile does not know. Its rows are quarantined."""


class DatasetCard(Record):
    name: str
    profile: str | None
    synthetic: bool
    columns: tuple[Column, ...]
    sources: tuple[SourceFile, ...]
    classes: tuple[ClassEntry, ...]
    """The classes that occur, sorted by name."""
    default_holdouts: tuple[str, ...] = ()
    skipped: dict[str, str] = {}
    """Files that are not data, each with the reason."""
    layout: str | None = None
    label: str | None = None
    """The column that gives the class, or `@path`, `@file` or `@folder`. So too for `device`."""
    device: str | None = None
    time: str | None = None
    """Other columns with the role `time` are only kept out of the features."""
    notes: tuple[str, ...] = ()
    """What a user should know about how the files were read."""
    captures: str | None = None
    concepts: dict[str, Concept] = {}
    options: ReadOptions = ReadOptions()
    """These repeat the reading on any machine, whatever profiles its workspace holds."""

    def names(self, *roles: Role) -> list[str]:
        return [column.name for column in self.columns if column.role in roles]


@dataclass(frozen=True)
class Part:
    """Consecutive rows of the dataset, few enough to hold in memory."""

    values: Path
    """Every column of the card: numbers as Float64, text as String, missing as null or NaN."""
    sha256: str
    """Of the `values` file."""
    tags: Path
    """Per row: `source_file`, `source_row` (from 0), `class` (a name in the card), `device`
    (null if unknown) and `time` (Float64 seconds, null if unknown)."""
    tags_sha256: str
    rows: int


@dataclass(frozen=True)
class Table:
    card: DatasetCard
    parts: tuple[Part, ...]
    """In order of source path, then of row."""
    vendors: dict[str, str]
    """Device to vendor, for the devices whose vendor is known."""

    @cached_property
    def key(self) -> str:
        """Names the content, so a run's copy of a table has the key of the original."""
        contents = [(part.sha256, part.tags_sha256) for part in self.parts]
        return fingerprint(self.card.model_dump(mode="json"), contents, self.vendors)
