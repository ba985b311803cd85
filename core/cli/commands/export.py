from pathlib import Path
from typing import Annotated

import typer

from splitproof.core.cli.arguments import KeepAddresses, RunOrStudy
from splitproof.core.cli.console import EventsFile, JsonFlag, reporting

FORMAT_HELP = (
    "methods, latex, svg or png (the default is these four); or parquet, csv or numpy for the "
    "rows of the splits. Repeatable."
)


def command(
    run: RunOrStudy,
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
            run,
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
