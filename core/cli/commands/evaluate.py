from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import RenderableType

from splitproof.core.cli import arguments
from splitproof.core.cli.arguments import (
    Balanced,
    Epochs,
    Models,
    Reading,
    Seed,
    given,
    reads_data,
    score_table,
)
from splitproof.core.cli.console import EventsFile, JsonFlag, Scheduler, reporting

if TYPE_CHECKING:
    from splitproof.core.evaluation.results import Evaluation, LevelResult


@reads_data
def command(
    paths: Annotated[
        list[Path], typer.Argument(metavar="RUN | PATH...", help="A run, or data to audit first.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="The run's folder, for data. Default: in the workspace."),
    ] = None,
    models: Models = None,
    task: Annotated[
        str | None, typer.Option(help="class (the default), binary, family or policy.")
    ] = None,
    level: Annotated[
        list[str] | None,
        arguments.repeatable(
            "LEVEL",
            "strictest, random, blocks, future, files, devices or group. Default: all that fit.",
        ),
    ] = None,
    folds: Annotated[int | None, typer.Option(metavar="N", help="Default 5.")] = None,
    group: Annotated[
        list[str] | None, arguments.repeatable("COLUMN", "Keep rows that are equal here together.")
    ] = None,
    features: Annotated[
        str | None, typer.Option(help="all (the default), retained in each fold, or A,B,C.")
    ] = None,
    holdout: arguments.Holdouts = None,
    sample: Annotated[
        int | None,
        typer.Option(metavar="ROWS", help="Default 500000, or fewer of wide data; 0 uses all."),
    ] = None,
    seed: Seed = None,
    epochs: Epochs = None,
    balanced: Balanced = None,
    export_to: Annotated[
        Path | None,
        typer.Option(
            "--export-folds", metavar="DIR", help="Write the folds for a model in any language."
        ),
    ] = None,
    predictions: Annotated[
        list[Path] | None, arguments.repeatable("FILE", "Score such a model's answers.")
    ] = None,
    *,
    reading: Reading,
    scheduler: Scheduler = None,
    as_json: JsonFlag = False,
    events: EventsFile = None,
) -> None:
    """Score a model on every row, at each level of independence. By default, LightGBM."""
    with reporting(as_json, events) as output:
        from splitproof.core.common.errors import InputError
        from splitproof.core.evaluation.evaluate import evaluate, export_folds

        source = paths[0] if len(paths) == 1 else paths
        options: dict[str, Any] = reading | given(
            out=out,
            task=task,
            levels=level,
            folds=folds,
            group=group,
            features=features,
            holdout=holdout or None,
            sample=sample,
            seed=seed,
            progress=output.progress,
        )
        if export_to:
            if models or predictions:
                raise InputError("--export-folds scores nothing: leave out the models and files.")
            folder = export_folds(source, export_to, **options)
            output.finish({"path": str(folder.resolve())}, f"The folds are in {folder}")
            return

        def announce(result: LevelResult) -> None:
            output.event("result", result=result.model_dump(mode="json"))

        result = evaluate(
            source,
            models or (),
            predictions=predictions or (),
            scheduler=scheduler,
            on_result=announce,
            **options,
            **given(epochs=epochs, balanced=balanced),
        )
        output.finish(result.summary(), *_shown(result))


def _shown(evaluation: Evaluation) -> Iterator[RenderableType]:
    from splitproof.core.evaluation.tables import class_rows, level_rows
    from splitproof.core.models.zoo import title

    origin, rows = "synthetic " * evaluation.synthetic, evaluation.rows["used"]
    yield f"Run {evaluation.run_id} on {origin}{evaluation.dataset}"
    yield f"Task {evaluation.task}, {len(evaluation.features)} features, {rows:,} rows"
    for model in evaluation.models:
        headline = evaluation.headline(model)
        yield score_table(level_rows(evaluation, model), f"\n{title(model)}")
        yield score_table(class_rows(headline), f"\nClasses at the level {headline.level}")
    yield ""
    yield from evaluation.claims
    notes = next(one.notes for one in evaluation.levels if one.level == evaluation.headline().level)
    yield from ("", *evaluation.notes, *notes)
    yield from (f"Failed: {title(one.model)}. {one.message}" for one in evaluation.failures)
    yield f"Stored in {evaluation.path}"
