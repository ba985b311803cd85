"""Censuses in the workspace, stored by content so that none is repeated and none is stale."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xxhash
from filelock import FileLock
from numpy.lib import format as npy

from splitproof.core.census.index import Cells, RowIndex
from splitproof.core.census.loading import load_table
from splitproof.core.census.sample import Sample
from splitproof.core.census.store import load_note, save_note
from splitproof.core.census.survey import Census, survey
from splitproof.core.census.sweeping import sweep_censuses
from splitproof.core.census.table import Table
from splitproof.core.census.twins import TwinCounts
from splitproof.core.common.errors import InputError
from splitproof.core.common.files import fingerprint
from splitproof.core.common.parquet import write_rows
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record
from splitproof.core.common.runtime import release_memory
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.options import ReadOptions

LAYOUT_VERSION = 4
GROUPS = {"index": RowIndex, "twins": TwinCounts, "sample": Sample}


class _Contents(Record):
    """Written last, so its presence says that the rest is whole."""

    table: Table
    constant: tuple[str, ...]
    signatures_sha256: str
    checksums: dict[str, str]


def load_census(
    source: Any, options: ReadOptions | None = None, progress: Progress = silent
) -> Census:
    """The census of a file, a folder or a frame."""
    return census_of(load_table(source, options or ReadOptions(), progress), progress)


def census_of(
    table: Table, progress: Progress = silent, check: Callable[[], object] = lambda: None
) -> Census:
    """`check` can keep a new census from being stored, by raising."""
    folder = _folder(table.key)
    with FileLock(folder.with_suffix(".lock")):
        try:
            return _read(folder, table)
        except OSError, ValueError, EOFError, pl.exceptions.PolarsError:
            try:
                census = survey(table, progress)
            finally:
                check()
            _write(folder, census)
            del census
            release_memory()
        # Mapped from disk, what an audit does not touch takes no memory.
        return replace(_read(folder, None), table=table)


def open_census(key: str) -> Census:
    """A stored census by its table's key, for previews. It reads no source file."""
    try:
        return _read(_folder(key), None)
    except OSError, ValueError, EOFError, pl.exceptions.PolarsError:
        raise InputError("This dataset's census is not in the workspace: open it again.") from None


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


def _write(folder: Path, census: Census) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    sweep_censuses(folder.parent.glob("*/contents"))
    folder.mkdir()
    for name, kind in GROUPS.items():
        for field in fields(kind):
            _save(folder / f"{name}.{field.name}.npy", getattr(getattr(census, name), field.name))
    write_rows(census.cells.frame(), folder / "cells.parquet")
    contents = _Contents(
        table=census.table,
        constant=census.constant,
        signatures_sha256=census.signatures_sha256,
        checksums={path.name: _checksum(path) for path in folder.iterdir()},
    )
    save_note(folder / "contents", contents.model_dump(mode="json"))


def _read(folder: Path, table: Table | None) -> Census:
    """With the table at hand this may end in a sealed run, so every byte is checked first."""
    contents = _Contents.model_validate(load_note(folder / "contents"))
    if table and any(_checksum(folder / n) != value for n, value in contents.checksums.items()):
        raise ValueError("the stored census is damaged")
    table = table or contents.table

    def arrays(name: str) -> list[np.ndarray]:
        paths = [folder / f"{name}.{field.name}.npy" for field in fields(GROUPS[name])]
        return [np.asarray(np.load(path, mmap_mode="r")) for path in paths]

    return Census(
        table=table,
        cells=Cells.of(pl.read_parquet(folder / "cells.parquet", glob=False), table),
        index=RowIndex(*arrays("index")),
        twins=TwinCounts(*arrays("twins")),
        sample=Sample(*arrays("sample")),
        constant=contents.constant,
        signatures_sha256=contents.signatures_sha256,
    )
