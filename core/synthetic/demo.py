"""Writes the synthetic corpora."""

import os
import shutil
import tempfile
import textwrap
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress, silent
from splitproof.core.synthetic.bot_iot import BOT_IOT
from splitproof.core.synthetic.ciciot import CICIOT
from splitproof.core.synthetic.corpus import Capture, Corpus, batches
from splitproof.core.synthetic.diad import DIAD
from splitproof.core.synthetic.n_baiot import N_BAIOT

CORPORA = {corpus.name: corpus for corpus in (DIAD, CICIOT, BOT_IOT, N_BAIOT)}
FORMATS = ("csv", "parquet")
MIN_ROWS, MAX_ROWS = 500, 40_000_000
NOTICE = "SYNTHETIC.txt"


def demo(
    folder: str | Path,
    rows: int | None = None,
    seed: int = 0,
    *,
    only: str | Sequence[str] = (),
    format: str = "csv",
    progress: Progress = silent,
) -> dict[str, Path]:
    """Writes each corpus into a subfolder, and returns those by name.

    `rows` sizes DIAD and any corpus named in `only`. The others do not grow past their default.
    """
    named = [only] if isinstance(only, str) else list(only)
    _check_settings(named, rows, seed, format)
    sizes = {name: _size(CORPORA[name], rows, bool(named)) for name in named or CORPORA}
    root = Path(os.path.expanduser(folder))  # noqa: PTH111
    for name in sizes:
        if (root / name).exists() and ((root / name).is_file() or any((root / name).iterdir())):
            raise InputError(f"{root / name} already has content: choose another folder.")
    root.mkdir(parents=True, exist_ok=True)
    _check_space(root, sizes, format)
    for name, size in sizes.items():
        with tempfile.TemporaryDirectory(dir=root, prefix=".partial-") as scratch:
            draft = Path(scratch, name)
            _write(CORPORA[name], draft, size, seed, format, progress)
            draft.replace(root / name)
    return {name: root / name for name in sizes}


def _size(corpus: Corpus, rows: int | None, is_named: bool) -> int:
    if rows is None:
        return corpus.default_rows
    return rows if is_named or corpus is DIAD else min(rows, corpus.default_rows)


def _check_settings(named: list[str], rows: int | None, seed: int, format: str) -> None:
    for name in named:
        if name not in CORPORA:
            raise InputError(f"There is no synthetic corpus {name!r}: {choices(name, CORPORA)}")
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}: {choices(format, FORMATS)}")
    if rows is not None and not MIN_ROWS <= rows <= MAX_ROWS:
        raise InputError(f"--rows must be from {MIN_ROWS} to {MAX_ROWS:,}, not {rows:,}.")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")


def _check_space(root: Path, sizes: dict[str, int], format: str) -> None:
    needed = sum(CORPORA[name].bytes_per_row * size for name, size in sizes.items())
    needed //= 2 if format == "parquet" else 1
    free = shutil.disk_usage(root).free
    if needed > free:
        raise InputError(
            f"These corpora need about {needed / 1e9:.1f} GB and {free / 1e9:.1f} GB are free: "
            "lower --rows, or use --format parquet."
        )


def _write(
    corpus: Corpus, folder: Path, rows: int, seed: int, format: str, progress: Progress
) -> None:
    def write_batch(captures: list[Capture]) -> None:
        rng = np.random.default_rng([seed, zlib.crc32(captures[0].path.encode())])
        frame, start = corpus.draw(captures, rng), 0
        if format == "csv":
            frame = frame.drop(corpus.parquet_only)
        for capture in captures:
            path = folder / f"{capture.path}.{format}"
            path.parent.mkdir(parents=True, exist_ok=True)
            piece = frame.slice(start, capture.rows)
            (piece.write_csv if format == "csv" else piece.write_parquet)(path)
            start += capture.rows

    captures = [capture for capture in corpus.captures(rows) if capture.rows]
    # Each thread holds one file of up to 350,000 rows, and polars writes in parallel anyway.
    each(write_batch, batches(captures), f"Writing {corpus.name}", progress, threads=2)
    (folder / NOTICE).write_text(_notice(corpus, rows, seed), encoding="utf-8")


def _notice(corpus: Corpus, rows: int, seed: int) -> str:
    opening = (
        f"SYNTHETIC DATA. Splitproof generated these {rows:,} rows (seed {seed}) in the layout of "
        f"{corpus.title}. No row was captured from a network, and a score on them says nothing "
        "about the real dataset."
    )
    items = [textwrap.fill(f"- {item}", 90, subsequent_indent="  ") for item in corpus.planted]
    return "\n".join([textwrap.fill(opening, 90), "", "What is planted:", *items, ""])
