"""Writes a run."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from splitproof.core.common.errors import InputError
from splitproof.core.common.parallel import beside, each
from splitproof.core.common.progress import Progress
from splitproof.core.common.record import Record
from splitproof.core.common.sheets import csv_text
from splitproof.core.datasets.card import Table
from splitproof.core.datasets.index import DatasetIndex, SampleReader, index_of
from splitproof.core.datasets.twins import ALONE
from splitproof.core.features.preprocessing import Health, feature_health
from splitproof.core.gates.verdict import judge
from splitproof.core.runs import derived as documents
from splitproof.core.runs import records
from splitproof.core.runs.baselines import compare
from splitproof.core.runs.config import Config
from splitproof.core.runs.contracts import check_contracts, report_files
from splitproof.core.runs.derived import Derived, derive
from splitproof.core.runs.figures import stored_figures
from splitproof.core.runs.manifest import (
    ADDED_LATER,
    file_stamps,
    sealed_folder,
    software_marks,
    write_receipt,
)
from splitproof.core.runs.preview import class_roles
from splitproof.core.runs.records import RunFiles, StoredDataset, StoredPart, tags_file, values_file
from splitproof.core.runs.rows import ShardBuilder, write_shards
from splitproof.core.runs.run import Run
from splitproof.core.splits.assignment import Assignment
from splitproof.core.splits.settings import SPLITS

BLOCK = 1 << 20
Splitter = Callable[[DatasetIndex], tuple[Assignment, Config, str]]
"""Gives each row's split, the settings with their defaults filled in, and the kind of split."""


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


def seal(
    table: Table, split: Splitter, kind: records.RunKind, out: Path, progress: Progress
) -> Run:
    sources = {source.path: source.sha256 for source in table.card.sources}
    hashed: dict[str, str] = {}
    log = _Log(progress)
    with sealed_folder(out, kind, sources, hashed, software_marks(table)) as draft:
        # Copying mostly waits for the disk, and finds any damage before the index is stored.
        with beside(partial(copy_data, table, draft, hashed)) as copied:
            indexed = index_of(table, log, check=copied)
            log("Copying the data", 0, 1)
            dataset = copied()
        log("Assigning rows", 0, 1)
        assignment, config, split_kind = split(indexed)
        config = config.model_copy(update={"read": table.card.options})
        # From here on, rows come from the run's own copy, whose hashes were just checked.
        _write(draft, records.DATASET, dataset)
        indexed = replace(indexed, table=RunFiles(draft).table)
        derived = derive(indexed, assignment, config, split_kind, log)
        judgement = judge(derived.measurements, config.thresholds, config.waivers)
        summary = records.Summary(
            run_id=records.run_id(kind, sources, config.toml(), judgement.rules),
            judgement=judgement,
            measurements=derived.measurements,
        )
        builder = ShardBuilder.of(
            indexed, assignment.split_code, config.holdout or (), derived.preprocessor
        )
        roles = class_roles(table.card, config, split_kind)
        with beside(
            partial(compare, indexed, assignment.split_code, roles, config, judgement)
        ) as naive:
            twin_shares = write_shards(draft, builder, hashed, log)
            health = _health(builder)
            log("Comparing with baselines", 0, 1)
            context = records.Context(
                baselines=naive(), health=health, retained_twin_share=twin_shares
            )
        for name, content in {
            records.CONFIG: config.toml(),
            records.SUMMARY: summary,
            records.PROOF: derived.proof,
            records.PREPROCESSOR: derived.preprocessor,
            records.DEVICES: derived.device_table,
            records.CONTEXT: context,
        }.items():
            _write(draft, name, content)
        log("Sealing", 0, 1)
        _write_documents(RunFiles(draft), derived)
        _write(draft, "logs/stages.json", log.stages)
        for folder in ADDED_LATER:
            (draft / folder).mkdir()
    write_receipt(out, file_stamps(out))
    return Run(out.resolve())


class _Log:
    """Passes progress on, noting the second at which each stage began."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._start = progress, time.perf_counter()
        self.stages: dict[str, float] = {}

    def __call__(self, stage: str, done: int, total: int) -> None:
        self.stages.setdefault(stage, round(time.perf_counter() - self._start, 2))
        self._progress(stage, done, total)


def _write(draft: Path, name: str, content: object) -> None:
    if isinstance(content, Record):
        content = content.model_dump_json(indent=1)
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=1, ensure_ascii=False)
    (draft / name).parent.mkdir(parents=True, exist_ok=True)
    (draft / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def _health(builder: ShardBuilder) -> Health:
    indexed, split_code = builder.indexed, builder.split_code
    duplicates: dict[str, float] = {}
    for split, name in enumerate(SPLITS):
        if len(twin := indexed.index.twin[split_code == split]):
            twins = twin[twin != ALONE]
            duplicates[name] = (len(twins) - int(np.count_nonzero(np.bincount(twins)))) / len(twin)
    read = SampleReader(indexed.sample, indexed.table.card)
    return feature_health(read, builder.preprocessor, split_code[indexed.sample.rows], duplicates)


def _write_documents(run: RunFiles, derived: Derived) -> None:
    files = {
        **{name: make(run) for name, make in documents.CARDS.items()},
        **{name: csv_text(make(run)) for name, make in documents.TABLES.items()},
        documents.SUMMARY: documents.preprocessing_summary(run),
        documents.CARD: documents.dataset_card(run),
        **stored_figures(run),
    }
    for name, content in files.items():
        _write(run.path, name, content)
    contracts = check_contracts(run, derived)
    if broken := [contract.reason for contract in contracts.values() if contract.status != "PASS"]:
        raise RuntimeError(f"The new run fails its own harness: {broken}")
    for name, content in report_files(run, contracts).items():
        _write(run.path, name, content)
