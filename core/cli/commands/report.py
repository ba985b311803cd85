from pathlib import Path
from typing import Annotated

import typer

from splitproof.core.cli.arguments import KeepAddresses
from splitproof.core.cli.console import EventsFile, JsonFlag, reporting

RUN_HELP = "A run, or the folder of an evaluation or a cross-dataset study."


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help=RUN_HELP)],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML file to write.")],
    keep_addresses: KeepAddresses = False,
    as_json: JsonFlag = False,
    events: EventsFile = None,
) -> None:
    """Write one self-contained HTML report, with the run's evaluations, probes and models."""
    with reporting(as_json, events) as output:
        from splitproof.core.reports.report import report

        output.progress("Writing the report", 0, 1)
        path = report(run, out, keep_addresses=keep_addresses)
        output.finish({"path": str(path), "bytes": path.stat().st_size}, f"Wrote {path}")
