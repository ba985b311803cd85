from pathlib import Path
from typing import Annotated

import typer

from splitproof.core.cli.console import EventsFile, JsonFlag, reporting

COLOURS = {"FLAG": "bold red", "CLEAR": "green", "NOT_CHECKED": "yellow"}


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run of audit or check.")],
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The model whose scores are priced: one that evaluate takes, such as lightgbm, "
            "or your own as MODULE:OBJECT. By default a small random forest.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the sample, the folds and the models.")] = 0,
    as_json: JsonFlag = False,
    events: EventsFile = None,
) -> None:
    """Run the leakage experiments on a run, and store their findings in it."""
    from rich.table import Table
    from rich.text import Text

    from splitproof.core.probes.probe import probe

    with reporting(as_json, events) as output:
        result = probe(run, model=model, seed=seed, progress=output.progress)
        table = Table("Probe", "Status", box=None, pad_edge=False, padding=(0, 1, 1, 0))
        table.add_column("Finding", overflow="fold")
        for finding in result.by_urgency:
            text = Text(finding.message)
            if finding.advice:
                text.append(f"\nNext: {finding.advice}", "dim")
            table.add_row(finding.code, Text(finding.status, COLOURS[finding.status]), text)
        output.finish(
            result.model_dump(mode="json"),
            table,
            f"Counts use all {result.input_rows:,} rows; the other probes draw on "
            f"{result.sample_rows:,}. Findings do not change the verdict.",
        )
