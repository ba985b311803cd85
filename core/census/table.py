"""A dataset as typed Parquet: what reading ends in and every later stage starts from."""

from dataclasses import dataclass
from pathlib import Path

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
    key: str
    """Names the content: equal keys mean equal files, read the same way by the same engine."""
    card: DatasetCard
    parts: tuple[Part, ...]
    """In order of source path, then of row."""
    vendors: dict[str, str]
    """Device to vendor, for the devices whose vendor is known."""
