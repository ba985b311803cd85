"""The dataset index: counts, twins and a sample, made in one pass and stored by content."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
import xxhash
from filelock import FileLock
from numpy.lib import format as npy

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import fingerprint
from splitproof.core.common.parallel import each, stream
from splitproof.core.common.parquet import write_rows
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record
from splitproof.core.common.runtime import release_memory
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.card import ClassEntry, DatasetCard, Part, Table
from splitproof.core.datasets.columns import Encoded, join, positions_in, read_encoded, unify
from splitproof.core.datasets.loading import load_table
from splitproof.core.datasets.profile import ReadOptions
from splitproof.core.datasets.twins import (
    ALONE,
    TwinCounts,
    cell_words,
    count_twins,
    find_twins,
    sign,
)
from splitproof.core.reading.cache import load_entry, save_entry, sweep_indexes

NO_DEVICE = -1
SAMPLE_ROWS = 250_000
SAMPLE_CELLS = 36_000_000
LAYOUT_VERSION = 4


@dataclass(frozen=True)
class Cells:
    """The (device, class) pairs that occur, in an order that does not depend on the rows'."""

    device: np.ndarray
    """Per cell, a position in `devices`, or NO_DEVICE."""
    label: np.ndarray
    """Per cell, a position in `classes`."""
    rows: np.ndarray
    devices: pl.Series
    classes: tuple[ClassEntry, ...]
    vendors: dict[str, str]

    @classmethod
    def of(cls, counts: pl.DataFrame, table: Table) -> Cells:
        """From `device`, `class` and `rows`, sorted by device and class, with nulls first."""
        names = [entry.name for entry in table.card.classes]
        devices = counts["device"]
        return cls(
            device=devices.rle_id().cast(pl.Int64).to_numpy() - (devices.null_count() > 0),
            label=positions_in(names, counts["class"]).to_numpy().astype(np.int64),
            rows=counts["rows"].to_numpy().astype(np.int64),
            devices=devices.drop_nulls().unique(maintain_order=True),
            classes=table.card.classes,
            vendors=table.vendors,
        )

    def frame(self) -> pl.DataFrame:
        """The `device`, `class` and `rows` of each cell."""
        names = pl.Series([entry.name for entry in self.classes])
        devices = self.devices.clone().extend_constant(None, 1).gather(self.device)
        return pl.DataFrame({"device": devices, "class": names[self.label], "rows": self.rows})

    @cached_property
    def family(self) -> np.ndarray:
        """Per class, the number of its family."""
        return np.unique([entry.family for entry in self.classes], return_inverse=True)[1]

    @cached_property
    def vendor(self) -> np.ndarray:
        """Per device, the number of its vendor, from 1; 0 where it is unknown."""
        numbers = {name: n for n, name in enumerate(sorted(set(self.vendors.values())), 1)}
        by_device = {device: numbers[vendor] for device, vendor in self.vendors.items()}
        return self.devices.replace_strict(by_device, default=0, return_dtype=pl.Int64).to_numpy()


@dataclass(frozen=True)
class RowIndex:
    """One entry per row, in source order."""

    cell: np.ndarray
    twin: np.ndarray
    key: np.ndarray
    """The high word of the signature."""

    def __len__(self) -> int:
        return len(self.cell)

    def take(self, rows: np.ndarray) -> RowIndex:
        return RowIndex(*(getattr(self, field.name)[rows] for field in fields(self)))


def number_cells(table: Table) -> tuple[pl.DataFrame, np.ndarray]:
    """The rows of each (device, class) pair, sorted, and each row's position in that list."""
    pair = ["device", "class"]

    def positions(rows: pl.DataFrame, distinct: pl.DataFrame) -> np.ndarray:
        numbered = distinct.select(pair).with_row_index()
        joined = rows.join(numbered, on=pair, how="left", nulls_equal=True, maintain_order="left")
        return joined["index"].to_numpy()

    def count(part: Part) -> tuple[pl.DataFrame, np.ndarray]:
        tags = pl.read_parquet(part.tags, columns=pair, glob=False).cast(pl.String)
        counts = tags.group_by(pair).len("rows")
        return counts, positions(tags, counts)

    counted = each(count, table.parts)
    stacked = pl.concat([counts for counts, _ in counted])
    totals = stacked.group_by(pair).agg(pl.col("rows").sum()).sort(pair, nulls_last=False)
    cell_of_stacked = positions(stacked, totals).astype(np.int32)
    offsets = np.cumsum([0, *(len(counts) for counts, _ in counted)])
    pieces = [cell_of_stacked[offsets[n] :][local] for n, (_, local) in enumerate(counted)]
    return totals, np.concatenate(pieces)


@dataclass(frozen=True)
class Sample:
    rows: np.ndarray
    """Ascending positions in the dataset."""
    group: np.ndarray
    """Each row's twin group in the whole dataset."""
    time: np.ndarray
    file: np.ndarray
    values: np.ndarray
    """One line per name in `sampled_names`."""


def sampled_names(card: DatasetCard) -> list[str]:
    """The candidates, and the numeric identifiers that a naive pipeline would train on too."""
    return [
        column.name
        for column in card.columns
        if column.role == "feature" or (column.role == "identifier" and column.kind == "number")
    ]


def choose_rows(rows: int, columns: int) -> np.ndarray:
    size = min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, columns))
    if rows <= size:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


class SampleReader:
    """Reads a column of the sample, or of every `stride`-th row of it."""

    def __init__(self, sample: Sample, card: DatasetCard, stride: int = 1) -> None:
        self._values = dict(zip(sampled_names(card), sample.values[:, ::stride], strict=True))

    def __call__(self, name: str) -> Encoded:
        return Encoded(np.ascontiguousarray(self._values[name]))


@dataclass(frozen=True)
class DatasetIndex:
    table: Table
    cells: Cells
    index: RowIndex
    twins: TwinCounts
    sample: Sample
    constant: tuple[str, ...]
    """Candidates with one value on every row of the dataset."""
    signatures_sha256: str

    @property
    def is_sample_whole(self) -> bool:
        return len(self.sample.rows) == len(self.index)


def part_spans(table: Table) -> list[tuple[Part, slice]]:
    """Each part with the positions of its rows in the dataset."""
    ends = np.cumsum([part.rows for part in table.parts]).tolist()
    return [(p, slice(end - p.rows, end)) for p, end in zip(table.parts, ends, strict=True)]


def within(rows: np.ndarray, span: slice) -> np.ndarray:
    """Of ascending dataset positions, those in the span, counted from its start."""
    first, last = rows.searchsorted([span.start, span.stop])
    return rows[first:last] - span.start


def read_tag(table: Table, name: Literal["time", "source_file"]) -> np.ndarray:
    """Every row's time, or the rank of its file's name."""
    pieces = (piece for part in table.parts for piece in read_encoded(part.tags, [name]))
    return join(pieces, sum(part.rows for part in table.parts)).values


@dataclass(frozen=True)
class _PartIndex:
    signatures: np.ndarray
    sampled: list[Encoded]
    """The sample's rows of each sampled column, then of the time and of the file."""
    lone_values: dict[str, int]
    """The candidates that have one value throughout the part, with that value's word."""


def build_index(table: Table, progress: Progress = silent) -> DatasetIndex:
    card, spans = table.card, part_spans(table)
    rows, names = spans[-1][1].stop, sampled_names(card)
    chosen = choose_rows(rows, len(names))
    high, low = np.empty(rows, np.uint64), np.empty(rows, np.uint64)
    sampled = np.empty((len(names) + 2, len(chosen)))
    vocabularies: list[list[tuple[slice, pl.Series]]] = [[] for _ in sampled]
    digest, lone_values = hashlib.sha256(), []
    work = partial(_index_part, card.names("feature"), names)
    tasks = [(part, within(chosen, span)) for part, span in spans]
    outcomes = stream(work, tasks, "Signing rows", progress, portable=True)
    for outcome, (_, span) in zip(outcomes, spans, strict=True):
        high[span], low[span] = outcome.signatures.T
        digest.update(outcome.signatures.astype("<u8", copy=False).data)
        lone_values.append(outcome.lone_values.items())
        in_sample = slice(*chosen.searchsorted([span.start, span.stop]))
        for line, piece in enumerate(outcome.sampled):
            sampled[line, in_sample] = piece.values
            if piece.categories is not None:
                vocabularies[line].append((in_sample, piece.categories))
    each(lambda line: unify(sampled[line], vocabularies[line]), range(len(sampled)))

    progress("Finding twins", 0, 1)
    release_memory()
    twin = find_twins(high, low)
    del low
    cell_counts, cell = number_cells(table)
    twins, group_of_twin = count_twins(twin, cell)
    group = np.append(group_of_twin, ALONE)[twin[chosen]]
    release_memory()
    return DatasetIndex(
        table=table,
        cells=Cells.of(cell_counts, table),
        index=RowIndex(cell, twin, high),
        twins=twins,
        sample=Sample(chosen, group, time=sampled[-2], file=sampled[-1], values=sampled[:-2]),
        constant=tuple(sorted(name for name, _ in set(lone_values[0]).intersection(*lone_values))),
        signatures_sha256=digest.hexdigest(),
    )


def _index_part(
    candidates: list[str], names: list[str], task: tuple[Part, np.ndarray]
) -> _PartIndex:
    part, chosen = task
    signed, sampled, lone_values = {}, [], {}
    columns = chain(
        read_encoded(part.values, names), read_encoded(part.tags, ["time", "source_file"])
    )
    for name, column in zip([*names, None, None], columns, strict=True):
        sampled.append(
            column if len(chosen) == part.rows else replace(column, values=column.values[chosen])
        )
        if name in candidates:
            signed[str(name)] = column
            bits = column.values.view(np.uint64)
            if (bits[:100] == bits[0]).all() and (bits == bits[0]).all():
                lone_values[str(name)] = int(
                    cell_words(replace(column, values=column.values[:1]))[0]
                )
    return _PartIndex(sign(signed, part.rows), sampled, lone_values)


GROUPS = {"index": RowIndex, "twins": TwinCounts, "sample": Sample}


class _Contents(Record):
    """Written last, so its presence says that the rest is whole."""

    table: Table
    constant: tuple[str, ...]
    signatures_sha256: str
    checksums: dict[str, str]


def load_index(
    source: Any, options: ReadOptions | None = None, progress: Progress = silent
) -> DatasetIndex:
    """The index of a file, a folder or a frame."""
    return index_of(load_table(source, options or ReadOptions(), progress), progress)


def index_of(
    table: Table, progress: Progress = silent, check: Callable[[], object] = lambda: None
) -> DatasetIndex:
    """`check` can keep a new index from being stored, by raising."""
    folder = _folder(table.key)
    with FileLock(folder.with_suffix(".lock")):
        try:
            return _read(folder, table)
        except OSError, ValueError, EOFError, pl.exceptions.PolarsError:
            try:
                indexed = build_index(table, progress)
            finally:
                check()
            _write(folder, indexed)
            del indexed
            release_memory()
        # Mapped from disk, what an audit does not touch takes no memory.
        return replace(_read(folder, None), table=table)


def open_index(key: str) -> DatasetIndex:
    """A stored index by its table's key, for previews. It reads no source file."""
    try:
        return _read(_folder(key), None)
    except OSError, ValueError, EOFError, pl.exceptions.PolarsError:
        raise InputError("This dataset's index is not in the workspace: open it again.") from None


def _folder(key: str) -> Path:
    return workspace("counts") / fingerprint(key, LAYOUT_VERSION)


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_64).hexdigest()


def _save(path: Path, array: np.ndarray) -> None:
    """`np.save` would report a full disk without saying so."""
    with path.open("wb") as stream:
        npy.write_array_header_1_0(stream, npy.header_data_from_array_1_0(array))
        stream.write(array.reshape(-1).data)


def _write(folder: Path, indexed: DatasetIndex) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    sweep_indexes(folder.parent.glob("*/contents"))
    folder.mkdir()
    for name, kind in GROUPS.items():
        for field in fields(kind):
            _save(folder / f"{name}.{field.name}.npy", getattr(getattr(indexed, name), field.name))
    write_rows(indexed.cells.frame(), folder / "cells.parquet")
    contents = _Contents(
        table=indexed.table,
        constant=indexed.constant,
        signatures_sha256=indexed.signatures_sha256,
        checksums={path.name: _checksum(path) for path in folder.iterdir()},
    )
    save_entry(folder / "contents", contents.model_dump(mode="json"))


def _read(folder: Path, table: Table | None) -> DatasetIndex:
    """With the table at hand this may end in a sealed run, so every byte is checked first."""
    contents = _Contents.model_validate(load_entry(folder / "contents"))
    if table and any(_checksum(folder / n) != value for n, value in contents.checksums.items()):
        raise ValueError("the stored index is damaged")
    table = table or contents.table

    def arrays(name: str) -> list[np.ndarray]:
        paths = [folder / f"{name}.{field.name}.npy" for field in fields(GROUPS[name])]
        return [np.asarray(np.load(path, mmap_mode="r")) for path in paths]

    return DatasetIndex(
        table=table,
        cells=Cells.of(pl.read_parquet(folder / "cells.parquet", glob=False), table),
        index=RowIndex(*arrays("index")),
        twins=TwinCounts(*arrays("twins")),
        sample=Sample(*arrays("sample")),
        constant=contents.constant,
        signatures_sha256=contents.signatures_sha256,
    )
