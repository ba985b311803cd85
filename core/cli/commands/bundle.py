import shlex
from pathlib import Path
from typing import Annotated

import typer

from splitproof.core.cli.arguments import KeepAddresses
from splitproof.core.cli.console import EventsFile, JsonFlag, reporting


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run of audit or check.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The zip file to write.")],
    keep_addresses: KeepAddresses = False,
    as_json: JsonFlag = False,
    events: EventsFile = None,
) -> None:
    """Write a small evidence bundle, from which anyone with the dataset rebuilds the split."""
    with reporting(as_json, events) as output:
        from splitproof.core.reports.bundle import bundle

        output.progress("Writing the bundle", 0, 1)
        path = bundle(run, out, keep_addresses=keep_addresses, progress=output.progress)
        output.finish(
            {"path": str(path), "bytes": path.stat().st_size},
            f"Wrote {path}. It holds no traffic row.",
            f"To check it: splitproof verify {shlex.quote(str(path))} --source DATASET",
        )
