from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType

from splitproof.core.cli.arguments import Balanced, Epochs, Models, Sample, Seed, given, score_table
from splitproof.core.cli.console import EventsFile, JsonFlag, Scheduler, reporting

if TYPE_CHECKING:
    from splitproof.core.models.results import Bench

SHOWN = "Model", "Macro-F1", "95% interval", "Accuracy", "MCC", "Open-set AUROC"


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A folder made by audit or check.")],
    models: Models = None,
    task: Annotated[str, typer.Option(help="binary, family, class, policy or device.")] = "binary",
    features: Annotated[
        str | None,
        typer.Option(help="retained, or all candidates. Default: retained, unless too weak."),
    ] = None,
    seeds: Annotated[int, typer.Option(help="Train each model this many times.")] = 1,
    tune: Annotated[bool, typer.Option("--tune", help="Grid search inside train.")] = False,
    predictions: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Score the answers of your own model. Repeatable."),
    ] = None,
    rotate: Annotated[
        bool, typer.Option("--rotate", help="Also test on each fold of devices in turn.")
    ] = False,
    leave_family_out: Annotated[
        bool, typer.Option("--leave-family-out", help="Also hold out each attack family in turn.")
    ] = False,
    unknown_score: Annotated[
        str, typer.Option(help="Behind the open-set metrics: probability, entropy or distance.")
    ] = "probability",
    borrow_validation: Annotated[
        bool,
        typer.Option("--borrow-validation", help="Without a validation split, use part of train."),
    ] = False,
    sample: Sample = None,
    epochs: Epochs = None,
    seed: Seed = None,
    balanced: Balanced = None,
    scheduler: Scheduler = None,
    as_json: JsonFlag = False,
    events: EventsFile = None,
) -> None:
    """Train and score models on a run. By default, the five classical ones."""
    from splitproof.core.models.bench import bench

    with reporting(as_json, events) as output:
        result = bench(
            run,
            models or (),
            predictions=predictions or (),
            scheduler=scheduler,
            progress=output.progress,
            **given(task=task, features=features, unknown_score=unknown_score),
            seeds=seeds,
            tune=tune,
            rotate=rotate,
            leave_family_out=leave_family_out,
            borrow_validation=borrow_validation,
            **given(sample=sample, epochs=epochs, seed=seed, balanced=balanced),
        )
        output.finish(result.summary(), *_shown(result))


def _shown(bench: Bench) -> Iterator[RenderableType]:
    from splitproof.core.models.tables import leaderboard_rows, rotation_rows
    from splitproof.core.models.zoo import title

    origin = "synthetic " if bench.synthetic else ""
    yield f"Run {bench.run_id} on {origin}{bench.dataset}: {bench.headline}"
    rows = [{name: row[name] for name in SHOWN if name in row} for row in leaderboard_rows(bench)]
    yield score_table(
        rows,
        f"Task {bench.settings.task}, {len(bench.features)} features, "
        f"{bench.rows['test']:,} known-class test rows",
    )
    for rotations, name in (bench.device_rotation, "Devices"), (bench.family_rotation, "Families"):
        if rotations:
            yield score_table(rotation_rows(rotations), f"\n{name} held out in turn")
    yield from bench.notes
    yield from (f"Failed: {title(one.model)}. {one.message}" for one in bench.failures)
    yield f"Stored in {bench.path}"
