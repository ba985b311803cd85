"""What a run records about the code that sealed it, to tell a forgery from a change in the code."""

from collections.abc import Mapping

from splitproof.core.census.store import engine_version
from splitproof.core.census.table import Table
from splitproof.core.common.files import file_sha256, fingerprint
from splitproof.core.datasets.catalog import profile_files
from splitproof.core.datasets.options import ReadOptions
from splitproof.core.evidence.manifest import MANIFEST, read_manifest
from splitproof.core.measures.information import sample_chances

# Keys in the manifest's `software`. Runs up to 0.3.0 have neither.
READER, DRAWS = "reader", "draws"


def software_marks(table: Table) -> dict[str, str]:
    """Data that comes from another run was read by that run's reader."""
    origin = table.parts[0].values.parents[1]
    is_from_run = (origin / MANIFEST).is_file()
    reader = read_manifest(origin).software.get(READER) if is_from_run else _reader()
    return {DRAWS: _draws()} | ({READER: reader} if reader else {})


def has_same_reader(software: Mapping[str, str]) -> bool:
    """If not, the same bytes may honestly give other rows or labels."""
    return software.get(READER) == _reader()


def has_same_chance(software: Mapping[str, str]) -> bool:
    """Whether chance levels that are drawn here must equal the stored ones."""
    return software.get(DRAWS) == _draws()


def may_split_otherwise(software: Mapping[str, str], split: str | None) -> bool:
    """Up to 0.3.0, these splits were drawn from a stream that differs between some numpys."""
    return DRAWS not in software and split in ("device", "file", "random")


def _draws() -> str:
    return fingerprint(sample_chances())[:8]


def _reader() -> str:
    profiles = [file_sha256(path) for path in profile_files(ReadOptions())]
    return fingerprint(engine_version(), profiles)[:8]
