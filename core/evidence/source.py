"""Holds a run against the raw files that it claims to come from."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from splitproof.core.census.index import number_cells
from splitproof.core.census.loading import load_table, load_tables
from splitproof.core.census.survey import survey
from splitproof.core.census.table import Table
from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.evidence.audit import govern
from splitproof.core.evidence.comparing import differences
from splitproof.core.evidence.derivation import assignment_digest
from splitproof.core.evidence.run import Run
from splitproof.core.splits.places import SPLITS


def reread(card: DatasetCard, source: Path, progress: Progress) -> Table:
    """Reads `source` as the card's dataset was read.

    For a split that was handed in, `source` is a folder that holds its files, at any depth.
    """
    groups: dict[str, list[Path]] = {}
    for file in card.sources:
        group, _, name = file.path.partition("/")
        if group not in SPLITS or (source / file.path).exists():
            return _read_whole(card, source, progress)
        found = [p for p in sorted(source.rglob("*")) if p.as_posix().endswith(f"/{name}")]
        if not found:
            raise InputError(f"{source} holds no {name}, which was part of the {group} data.")
        groups.setdefault(group, []).append(found[0])
    return load_tables(groups, card.options, progress)


def _read_whole(card: DatasetCard, source: Path, progress: Progress) -> Table:
    groups = {file.path.partition("/")[0] for file in card.sources}
    if groups <= set(SPLITS) and source.is_dir():
        return load_tables({name: source / name for name in groups}, card.options, progress)
    return load_table(source, card.options, progress)


def source_faults(run: Run, source: Path, progress: Progress) -> Iterator[str]:
    table = reread(run.card, source, progress)
    sealed, found = ({f.sha256: f.path for f in card.sources} for card in (run.card, table.card))
    yield from (
        f"{name} is absent or has changed" for key, name in sealed.items() if key not in found
    )
    yield from (
        f"{name} is no source of this run" for key, name in found.items() if key not in sealed
    )
    census = survey(table, progress)
    if census.signatures_sha256 != run.proof.signatures_sha256:
        yield "the source's rows are not the run's"
    for name in "classes", "columns":
        stored, fresh = (card.model_dump(include={name}) for card in (run.card, table.card))
        yield from differences(stored, fresh, "dataset")
    cells, cell = number_cells(run.table)
    if cells.rows() != census.cells.frame().rows() or not np.array_equal(cell, census.index.cell):
        yield "the source's devices or labels are not the run's"
    if run.kind == "audit":
        place = govern(run.config, census)[0].place
        if assignment_digest(place) != run.proof.assignment_sha256:
            yield "splitting the source again gives another assignment"
