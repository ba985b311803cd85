"""`export`: text, tables and figures for a paper, and the splits for the user's own code."""

from collections.abc import Sequence
from pathlib import Path

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.sheets import write_csv
from splitproof.core.evidence.folder import sealed_folder
from splitproof.core.evidence.run import Run
from splitproof.core.handover.aliases import aliased
from splitproof.core.handover.arrays import write_splits
from splitproof.core.handover.contents import Result, document_of, open_result
from splitproof.core.handover.output import require_outside
from splitproof.core.handover.paper import PAPER_FORMATS, paper_files
from splitproof.core.transfer.tables import mapping_rows, pair_rows

SPLIT_FORMATS = ("parquet", "csv", "numpy")
FORMATS = (*PAPER_FORMATS, *SPLIT_FORMATS)


def export(
    run: Result,
    out: Path | str,
    *,
    format: str | Sequence[str] = (),
    features: str = "retained",
    keep_addresses: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Fills the new folder `out`, and returns its files.

    Without a `format` it writes all that a paper needs, and no traffic row. For a cross-dataset
    study, which has no splits, `csv` writes every pair's scores and the mapping.
    """
    formats = list(dict.fromkeys([format] if isinstance(format, str) else format or PAPER_FORMATS))
    for name in formats:
        if name not in FORMATS:
            raise InputError(f"There is no format {name!r}: {choices(name, FORMATS)}")
    if features not in ("retained", "all"):
        raise InputError(f"--features is 'retained' or 'all', not {features!r}.")
    result, folder = open_result(run, progress), Path(out)
    require_outside(folder, result.path)
    with sealed_folder(folder, kind="export") as draft:
        for name in filter(SPLIT_FORMATS.__contains__, formats):
            if isinstance(result, Run):
                write_splits(result, draft / name, name, features, progress)
            elif name == "csv":
                tables = {"pairs": pair_rows(result), "mapping": mapping_rows(result.datasets)}
                for table, rows in aliased(tables, keep_addresses=keep_addresses).items():
                    write_csv(draft / f"{table}.csv", rows)
            else:
                raise InputError(f"A cross-dataset study has no splits to write as {name}.")
        if set(formats) & set(PAPER_FORMATS):
            progress("Writing tables and figures", 0, 1)
            document = document_of(result, keep_addresses=keep_addresses)
            for name, content in paper_files(document, formats):
                (draft / name).parent.mkdir(exist_ok=True)
                (draft / name).write_bytes(content)
    return sorted(path for path in folder.rglob("*") if path.is_file())
