"""A run's own copy of the typed data, checked against its hashes on the way."""

import hashlib
from pathlib import Path

from splitproof.core.census.table import Table
from splitproof.core.common.errors import InputError
from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress
from splitproof.core.evidence.records import StoredDataset, StoredPart, tags_file, values_file

BLOCK = 1 << 20


class DamagedTableError(InputError):
    """The typed copy of a dataset no longer matches its hash."""


def copy_data(
    table: Table, draft: Path, hashed: dict[str, str], progress: Progress
) -> StoredDataset:
    """Copies rather than links, so that an edit to one run reaches no other, nor the cache."""

    def copy(source: Path, name: str, sha256: str) -> None:
        digest = hashlib.sha256()
        with source.open("rb") as original, (draft / name).open("wb") as duplicate:
            while block := original.read(BLOCK):
                digest.update(block)
                duplicate.write(block)
        if digest.hexdigest() != sha256:
            raise DamagedTableError(f"{source} has changed since it was written.")
        hashed[name] = sha256

    def store(number: int) -> StoredPart:
        part = table.parts[number]
        copy(part.values, values_file(number), part.sha256)
        copy(part.tags, tags_file(number), part.tags_sha256)
        return StoredPart(rows=part.rows, values_sha256=part.sha256, tags_sha256=part.tags_sha256)

    (draft / "data").mkdir()
    parts = each(store, range(len(table.parts)), progress=progress)
    return StoredDataset(card=table.card, parts=tuple(parts), vendors=table.vendors)
