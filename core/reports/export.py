"""`export`: files for a paper, and the splits for the user's own code."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.sheets import FORMULA_STARTS, csv_text, write_csv
from splitproof.core.datasets.columns import positions_in, read_part
from splitproof.core.datasets.index import part_spans
from splitproof.core.features.preprocessing import Preprocessor
from splitproof.core.reports.aliases import aliased
from splitproof.core.reports.output import require_outside
from splitproof.core.reports.paper import PAPER_FORMATS, paper_files
from splitproof.core.reports.report import (
    Result,
    build_comparison,
    build_document,
    open_result,
    sealed_path,
)
from splitproof.core.runs import records
from splitproof.core.runs.manifest import sealed_folder
from splitproof.core.runs.rows import POSITION, read_span, with_taxonomy
from splitproof.core.runs.run import Run
from splitproof.core.splits.settings import SPLITS
from splitproof.core.transfer.results import Cross, mapping_rows, pair_rows

FIT_ROWS = 250_000
_LABELS = (*POSITION, "class", "family", "policy")
SPLIT_FORMATS = ("parquet", "csv", "numpy")
FORMATS = (*PAPER_FORMATS, *SPLIT_FORMATS)
COMPARISON_FORMATS = ("methods", "latex", "tables")
Piece = tuple[pl.DataFrame, pl.DataFrame]
"""The labels and the features of the same rows."""


def export(
    run: Result | Sequence[Result],
    out: Path | str,
    *,
    format: str | Sequence[str] = (),
    features: str = "retained",
    keep_addresses: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Fills a new folder with files for a paper, or with a run's splits, and returns its files.

    For example: `export("run", "paper")`, or `export(["ton", "bot"], "table", format="latex")`.

    Args:
        run: A run, an evaluation or a cross-dataset study, as an object or its folder. A list of
            runs or evaluations gives one table across them, from each run's newest evaluation.
        out: The folder to write. It must not exist yet.
        format: One or more of "methods", "latex", "tables" (each table as CSV), "svg" and "png",
            which are the default and hold no traffic row; or "parquet", "csv" and "numpy" for a
            run's splits. Of anything but one run, "csv" writes the tables.
        features: Which features the splits hold: "retained" or "all".
        keep_addresses: Show device names and addresses, instead of their aliases.
        progress: Called with a stage's name, its steps done and its steps in all.

    Raises:
        InputError: If `out` is taken, if a format does not fit the result, if a listed run has no
            evaluation, or if `verify` would reject a result.
    """
    is_list = isinstance(run, Sequence) and not isinstance(run, str)
    asked = [format] if isinstance(format, str) else list(format)
    formats = list(dict.fromkeys(asked or (COMPARISON_FORMATS if is_list else PAPER_FORMATS)))
    for name in formats:
        if name not in FORMATS:
            raise InputError(f"There is no format {name!r}: {choices(name, FORMATS)}")
        if is_list and name not in (*COMPARISON_FORMATS, "csv"):
            raise InputError(
                f"Several runs give a table, not {name}: choose latex, csv or methods."
            )
    if features not in ("retained", "all"):
        raise InputError(f"--features is 'retained' or 'all', not {features!r}.")
    given: Any = run if is_list else [run]
    results, folder = [open_result(one, progress) for one in given], Path(out)
    if not results:
        raise InputError("The list of runs is empty: name one or more.")
    for result in results:
        require_outside(folder, sealed_path(result))
    result, for_paper = results[0], set(formats) & set(PAPER_FORMATS)
    with sealed_folder(folder, kind="export") as draft:
        for name in filter(SPLIT_FORMATS.__contains__, formats):
            if isinstance(result, Run) and not is_list:
                _write_splits(result, draft / name, name, features, progress)
            elif name != "csv":
                kind = "A cross-dataset study" if isinstance(result, Cross) else "An evaluation"
                raise InputError(f"{kind} has no splits to write as {name}.")
            elif isinstance(result, Cross) and not is_list:
                tables = {"pairs": pair_rows(result), "mapping": mapping_rows(result.datasets)}
                for table, rows in aliased(tables, keep_addresses=keep_addresses).items():
                    write_csv(draft / f"{table}.csv", rows)
            else:
                for_paper.add("tables")
        if for_paper:
            progress("Writing tables and figures", 0, 1)
            document = (
                build_comparison(results, keep_addresses=keep_addresses)
                if is_list
                else build_document(result, keep_addresses=keep_addresses)
            )
            for name, content in paper_files(document, for_paper):
                (draft / name).parent.mkdir(exist_ok=True)
                (draft / name).write_bytes(content)
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _write_splits(run: Run, folder: Path, format: str, features: str, progress: Progress) -> None:
    """Tables hold the features as read. NumPy arrays hold them preprocessed."""
    names = run.retained if features == "retained" else run.candidates
    if not names:
        raise InputError("This run retained no feature: export with --features all.")
    preprocessor = run.preprocessor
    if format == "numpy" and names != preprocessor.inputs:
        sample = run.rows("train", names, limit=FIT_ROWS)
        preprocessor = Preprocessor.fit(sample.values)
    folder.mkdir()
    for split in SPLITS:
        if not (rows := getattr(run.measurements.split.rows, split)):
            continue
        pieces = _read_pieces(run, split, names, progress)
        if format == "numpy":
            _write_numpy(pieces, folder, split, rows, run, preprocessor)
        else:
            write = _write_csv if format == "csv" else _write_parquet
            write((_as_table(*piece) for piece in pieces), folder / f"{split}.{format}")
    if format == "numpy":
        key = {
            "columns": preprocessor.outputs,
            "classes": [entry.name for entry in run.card.classes],
            "holdouts": run.holdouts,
        }
        (folder / "names.json").write_text(json.dumps(key, indent=1), encoding="utf-8")
        (folder / "preprocessor.json").write_text(preprocessor.model_dump_json(), encoding="utf-8")


def _read_pieces(run: Run, split: str, names: list[str], progress: Progress) -> Iterator[Piece]:
    spans, assignments = part_spans(run.table), run.file(records.ASSIGNMENTS)
    for number, (part, span) in enumerate(spans):
        progress(f"Writing {split}", number, len(spans))
        lines = read_span(assignments, span, *POSITION, "class", "split")
        if (chosen := lines["split"] == split).any():
            labels = with_taxonomy(lines.filter(chosen), run.card).select(_LABELS)
            holdout = labels["class"].is_in(list(run.holdouts))
            features = read_part(part, names, np.flatnonzero(chosen)).fill_nan(None)
            yield labels.with_columns(holdout=holdout), features


def _as_table(labels: pl.DataFrame, features: pl.DataFrame) -> pl.DataFrame:
    """Features keep their names, so a label column that shares one gives way."""
    columns = {column.name: column for column in features.get_columns()}
    for column in labels.get_columns():
        name = column.name
        while name in columns:
            name = f"_{name}"
        columns[name] = column
    return pl.DataFrame(columns)


def _write_parquet(tables: Iterator[pl.DataFrame], path: Path) -> None:
    import pyarrow.parquet as pq

    first = next(tables).to_arrow()
    with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.to_arrow())


def _write_csv(tables: Iterator[pl.DataFrame], path: Path) -> None:
    formula = f"^({'|'.join(map(pl.escape_regex, FORMULA_STARTS))})"
    with path.open("wb") as stream:
        for number, table in enumerate(tables):
            if number == 0:
                stream.write(csv_text([], table.columns).encode())
                stream.flush()
            inert = table.with_columns(pl.col(pl.String).str.replace(formula, "'${1}"))
            inert.write_csv(stream, include_header=False)


def _write_numpy(
    pieces: Iterator[Piece], folder: Path, split: str, rows: int, run: Run, steps: Preprocessor
) -> None:
    classes = [entry.name for entry in run.card.classes]
    with (folder / f"X_{split}.npy").open("wb") as x, (folder / f"y_{split}.npy").open("wb") as y:
        for stream, kind, shape in (x, "<f8", (rows, len(steps.outputs))), (y, "<i4", (rows,)):
            header = {"descr": kind, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(stream, header)
        for labels, features in pieces:
            x.write(steps.transform(features).astype("<f8").tobytes(order="C"))
            y.write(positions_in(classes, labels["class"]).to_numpy().astype("<i4").tobytes())
