from pathlib import Path
from typing import Annotated

from splitproof.core.cli import settings
from splitproof.core.cli.console import EventsFile, JsonFlag, Scheduler, reporting
from splitproof.core.cli.reading import Reading, reads_data
from splitproof.core.cli.verdicts import finish_with_verdict


@reads_data
def command(
    train: Annotated[list[Path], settings.repeatable("PATH", "Their training file or folder.")],
    test: Annotated[list[Path], settings.repeatable("PATH", "Their test file or folder.")],
    out: settings.Out,
    validation: Annotated[
        list[Path] | None, settings.repeatable("PATH", "Their validation file or folder.")
    ] = None,
    holdout: settings.Holdouts = None,
    threshold: settings.Thresholds = None,
    waive: settings.Waivers = None,
    config: settings.ConfigFile = None,
    scheduler: Scheduler = None,
    as_json: JsonFlag = False,
    events: EventsFile = None,
    *,
    reading: Reading,
) -> None:
    """Judge a split that someone else made, as it is."""
    with reporting(as_json, events) as output:
        from splitproof.core.evidence.check import check

        run = check(
            _one_or_many(train),
            _one_or_many(test),
            out,
            validation=_one_or_many(validation) if validation else None,
            holdout=holdout or None,
            thresholds=settings.pairs("--threshold", threshold),
            waivers=settings.pairs("--waive", waive),
            config=config,
            scheduler=scheduler,
            progress=output.progress,
            **reading,
        )
        finish_with_verdict(output, run)


def _one_or_many(paths: list[Path]) -> Path | list[Path]:
    return paths[0] if len(paths) == 1 else paths
