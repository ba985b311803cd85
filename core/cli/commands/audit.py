import re
from pathlib import Path
from typing import Annotated

import typer

from splitproof.core.cli import arguments
from splitproof.core.cli.arguments import Reading, reads_data
from splitproof.core.cli.console import EventsFile, JsonFlag, Scheduler, reporting
from splitproof.core.cli.verdicts import finish_with_verdict


@reads_data
def command(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Data files, a folder, or a sealed run.")
    ],
    out: arguments.Out = None,
    holdout: arguments.Holdouts = None,
    threshold: arguments.Thresholds = None,
    guard: Annotated[
        list[str] | None, arguments.repeatable("NAME=X", "A feature guard: dfdi, fdss or missing.")
    ] = None,
    waive: arguments.Waivers = None,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="device, stratified, random, time or file. Default: device, if rows name one.",
        ),
    ] = None,
    ratios: Annotated[
        str | None, typer.Option(metavar="70/15/15", help="Train, validation and test shares.")
    ] = None,
    max_features: Annotated[int | None, typer.Option(help="Keep only the best N.")] = None,
    seed: Annotated[int | None, typer.Option(help="Default: 0.")] = None,
    config: arguments.ConfigFile = None,
    expect: arguments.Expect = None,
    scheduler: Scheduler = None,
    as_json: JsonFlag = False,
    events: EventsFile = None,
    *,
    reading: Reading,
) -> None:
    """Build a governed split, judge it and seal the evidence."""
    with reporting(as_json, events) as output:
        from splitproof.core.runs.audit import audit

        run = audit(
            paths[0] if len(paths) == 1 else paths,
            out,
            holdout=holdout or None,
            thresholds=arguments.pairs("--threshold", threshold),
            guards=arguments.pairs("--guard", guard),
            waivers=arguments.pairs("--waive", waive),
            split=split,  # type: ignore[arg-type]
            ratios=None if ratios is None else re.split("[/,:]", ratios),
            max_features=max_features,
            seed=seed,
            config=config,
            expect=expect,
            scheduler=scheduler,
            progress=output.progress,
            **reading,
        )
        finish_with_verdict(output, run)
