import shlex
from pathlib import Path
from typing import Annotated

import typer

from splitproof.core.cli.console import EventsFile, JsonFlag, reporting


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Gets one subfolder per corpus.")],
    rows: Annotated[
        int | None, typer.Option(help="Rows in DIAD, or in each corpus named by --only.")
    ] = None,
    seed: int = 0,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="diad, ciciot2023, bot-iot or n-baiot. Repeatable."),
    ] = None,
    format: Annotated[str, typer.Option(help="csv or parquet.")] = "csv",
    as_json: JsonFlag = False,
    events: EventsFile = None,
) -> None:
    """Write synthetic corpora in the layouts of four public datasets."""
    from splitproof.core.synthetic.demo import demo

    with reporting(as_json, events) as output:
        written = demo(folder, rows, seed, only=only or (), format=format, progress=output.progress)
        output.finish(
            {"corpora": {name: str(path) for name, path in written.items()}},
            *(f"Wrote the synthetic corpus {path}" for path in written.values()),
            f"Next: splitproof audit {shlex.quote(str(next(iter(written.values()))))} --out my-run",
        )
