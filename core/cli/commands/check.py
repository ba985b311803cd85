from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from splitproof.core.cli import arguments
from splitproof.core.cli.arguments import Reading, reads_data
from splitproof.core.cli.console import EventsFile, JsonFlag, Scheduler, reporting
from splitproof.core.cli.verdicts import finish_with_verdict
from splitproof.core.common.errors import InputError


@reads_data
def command(
    run: Annotated[
        Path | None,
        typer.Argument(metavar="[RUN]", help="In place of files, a checked split to judge again."),
    ] = None,
    *,
    train: Annotated[
        list[Path] | None, arguments.repeatable("PATH", "Their training file or folder.")
    ] = None,
    test: Annotated[
        list[Path] | None, arguments.repeatable("PATH", "Their test file or folder.")
    ] = None,
    out: arguments.Out = None,
    validation: Annotated[
        list[Path] | None, arguments.repeatable("PATH", "Their validation file or folder.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Also run the probes, and price the leaks with this model: a name as for "
            "`evaluate`, or your own as MODULE:OBJECT.",
        ),
    ] = None,
    holdout: arguments.Holdouts = None,
    threshold: arguments.Thresholds = None,
    waive: arguments.Waivers = None,
    config: arguments.ConfigFile = None,
    expect: arguments.Expect = None,
    scheduler: Scheduler = None,
    as_json: JsonFlag = False,
    events: EventsFile = None,
    reading: Reading,
) -> None:
    """Judge a split that someone else made, as it is."""
    with reporting(as_json, events) as output:
        from splitproof.core.probes.check import priced
        from splitproof.core.runs.audit import check, check_again
        from splitproof.core.runs.config import configure

        rules = configure(
            config,
            holdout=holdout or None,
            thresholds=arguments.pairs("--threshold", threshold),
            waivers=arguments.pairs("--waive", waive),
            **reading,
        )
        how: dict[str, Any] = {"expect": expect, "scheduler": scheduler}
        if run and (train or test or validation or reading):
            raise InputError("A run holds its own rows: give it no files and no reading options.")
        if run:
            seal = partial(check_again, run, out, rules, progress=output.progress, **how)
        elif train and test:
            seal = partial(
                check,
                _one_or_many(train),
                _one_or_many(test),
                out,
                validation=_one_or_many(validation) if validation else None,
                config=rules,
                progress=output.progress,
                **how,
            )
        else:
            raise InputError(f"Missing option '--{'test' if train else 'train'}'.")
        finish_with_verdict(output, priced(seal, model, output.progress))


def _one_or_many(paths: list[Path]) -> Path | list[Path]:
    return paths[0] if len(paths) == 1 else paths
