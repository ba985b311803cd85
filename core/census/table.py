"""A dataset as typed Parquet: what reading ends in and every later stage starts from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from splitproof.core.common.files import fingerprint
from splitproof.core.datasets.card import DatasetCard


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
