from pathlib import Path
from typing import Annotated

import typer

from splitproof.core.cli.arguments import KeepAddresses
from splitproof.core.cli.console import EventsFile, JsonFlag, reporting

RUNS_HELP = (
    "A run, or the folder of an evaluation or a cross-dataset study. Several runs give one table "
    "of their evaluations."
)
FORMAT_HELP = (
    "methods, latex, tables (as CSV), svg or png (the default is these five); or parquet, csv or "
    "numpy for the rows of one run's splits. Repeatable."
)


def command(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help=RUNS_HELP)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    format: Annotated[list[str] | None, typer.Option(metavar="NAME", help=FORMAT_HELP)] = None,
    features: Annotated[str, typer.Option(help="In the splits: retained or all.")] = "retained",
    keep_addresses: KeepAddresses = False,
    as_json: JsonFlag = False,
    events: EventsFile = None,
) -> None:
    """Write a methods paragraph, LaTeX tables and figures, or the splits themselves."""
    with reporting(as_json, events) as output:
        from splitproof.core.reports.export import export

        files = export(
            runs if len(runs) > 1 else runs[0],
            out,
            format=format or (),
            features=features,
            keep_addresses=keep_addresses,
            progress=output.progress,
        )
        output.finish(
            {"path": str(out), "files": [str(file) for file in files]},
            f"Wrote {len(files)} files to {out}",
        )
