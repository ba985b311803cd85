"""Everything that is known about a dataset apart from its rows. Runs store this card."""

from typing import Literal

from splitproof.core.common.record import Record

Role = Literal["feature", "identifier", "label", "device", "time", "ignored"]


class Column(Record):
    name: str
    kind: Literal["number", "text"]
    role: Role
    """Candidates are the features. Copies of the label have the role `label`."""
    reason: str


class SourceFile(Record):
    path: str
    """Relative to the dataset, with forward slashes."""
    sha256: str
    rows: int
    malformed_rows: int = 0
    malformed_lines: tuple[int, ...] = ()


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

    def names(self, *roles: Role) -> list[str]:
        return [column.name for column in self.columns if column.role in roles]
