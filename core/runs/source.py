"""Compares a run with its raw files."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import file_sha256
from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress
from splitproof.core.common.text import listing
from splitproof.core.datasets.card import DatasetCard, Table
from splitproof.core.datasets.columns import read_part
from splitproof.core.datasets.index import DatasetIndex, build_index, number_cells, read_tag
from splitproof.core.datasets.loading import load_table, load_tables
from splitproof.core.runs.audit import governed_assignment
from splitproof.core.runs.contracts import DAMAGE, Contract, differences
from splitproof.core.runs.derived import assignment_digest
from splitproof.core.runs.manifest import has_same_reader, may_split_otherwise
from splitproof.core.runs.records import RunFiles
from splitproof.core.splits.settings import SPLITS


def read_otherwise(software: Mapping[str, str], findings: Iterable[str]) -> Contract:
    return Contract.not_checked(
        "The files are byte for byte the sealed ones, but this Splitproof reads them differently "
        f"from the one that sealed them ({listing(findings, 3)}). So the sealed result could not "
        f"be checked against them: verify with Splitproof {software.get('splitproof')}, or audit "
        "the files again to get today's reading."
    )


def drawn_otherwise(software: Mapping[str, str]) -> Contract:
    return Contract.not_checked(
        "The files are the sealed ones and give the same rows, but the seed gives another split "
        "here. Up to Splitproof 0.3.0 the draw could depend on numpy's version. To settle it, "
        f"verify with Splitproof {software.get('splitproof')} and numpy {software.get('numpy')}."
    )


def files_by_hash(source: Path, progress: Progress) -> dict[str, list[Path]]:
    walked = (Path(top, n) for top, _, names in os.walk(source, followlinks=True) for n in names)
    files = [source] if source.is_file() else sorted(filter(Path.is_file, walked))
    found: dict[str, list[Path]] = {}
    for path, sha256 in zip(files, each(file_sha256, files, "Hashing", progress), strict=True):
        found.setdefault(sha256, []).append(path)
    return found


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


def source_contract(run: RunFiles, source: Path, progress: Progress) -> Contract:
    """Other bytes fail. The same bytes with another result fail unless other code explains it."""
    software, sealed = run.manifest.software, {f.sha256: f.path for f in run.card.sources}
    found: dict[str, str] = {}
    try:
        table = reread(run.card, source, progress)
        found = {file.sha256: file.path for file in table.card.sources}
        indexed = build_index(table, progress)
        misread = list(_reading_faults(run, indexed))
    except DAMAGE as error:
        misread = [str(error).partition("\n")[0].rstrip(".")]

    # A sealed file may be there although today's reader skips or refuses it.
    present = found if sealed.keys() <= found.keys() else files_by_hash(source, progress)
    changed = [f"{n} is absent or has changed" for key, n in sealed.items() if key not in present]
    changed += [
        f"{name} is no source of this run"
        for key, name in found.items()
        if key not in sealed and name not in run.card.skipped
    ]
    if misread and not changed and not has_same_reader(software):
        return read_otherwise(software, misread)
    contract = Contract.of({"raw files": lambda: changed, "rows and labels": lambda: misread})
    if contract.status == "FAIL" or run.kind == "check":
        return contract

    def split_faults() -> Iterator[str]:
        if (
            assignment_digest(governed_assignment(run.config, indexed)[0].split_code)
            != run.proof.assignment_sha256
        ):
            yield "splitting the source again gives another assignment"

    contract = Contract.of({"raw files": list, "rows and labels": list, "split": split_faults})
    is_open = contract.status == "FAIL" and may_split_otherwise(software, run.config.split)
    return drawn_otherwise(software) if is_open else contract


def _reading_faults(run: RunFiles, indexed: DatasetIndex) -> Iterator[str]:
    ours, theirs = run.table, indexed.table
    if indexed.signatures_sha256 != run.proof.signatures_sha256:
        yield "the source's rows are not the run's"
    for name in "classes", "columns":
        yield from differences(getattr(ours.card, name), getattr(theirs.card, name), name)
    cells, cell = number_cells(ours)
    if cells.rows() != indexed.cells.frame().rows() or not np.array_equal(cell, indexed.index.cell):
        yield "the source's devices or labels are not the run's"
    if not np.array_equal(read_tag(ours, "time"), read_tag(theirs, "time"), equal_nan=True):
        yield "the source's times are not the run's"
    if [part.sha256 for part in ours.parts] != [part.sha256 for part in theirs.parts]:
        # Signatures cover the features alone, and a given split is judged on other columns too.
        names = [c.name for c in ours.card.columns if c.role not in ("feature", "label")]
        for name in filter({c.name for c in theirs.card.columns}.__contains__, names):
            if not _column(ours, name).equals(_column(theirs, name)):
                yield f"the source's column {name} is not the run's"


def _column(table: Table, name: str) -> pl.DataFrame:
    return pl.concat([read_part(part, [name]) for part in table.parts]).fill_nan(None)
