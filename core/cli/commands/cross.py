from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import RenderableType

from splitproof.core.cli.arguments import (
    Balanced,
    Epochs,
    Models,
    Reading,
    Sample,
    Seed,
    given,
    reads_data,
    score_table,
)
from splitproof.core.cli.console import EventsFile, JsonFlag, Scheduler, reporting

if TYPE_CHECKING:
    from splitproof.core.transfer.results import Cross


@reads_data
def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Two or more datasets.")],
    models: Models = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder. Default: in the workspace.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings and concept maps, in TOML.")
    ] = None,
    features: Annotated[
        str | None, typer.Option(help="concepts, or the columns of one shared schema.")
    ] = None,
    protocol: Annotated[
        str | None, typer.Option(help="The split: governed, paper or both (the default).")
    ] = None,
    adapt: Annotated[
        bool | None, typer.Option("--adapt/--no-adapt", help="Try CORAL and quantile mapping.")
    ] = None,
    pooled: Annotated[
        bool | None, typer.Option("--pooled/--no-pooled", help="Train on all datasets but one.")
    ] = None,
    metric: Annotated[str, typer.Option(help="The score to print. All are stored.")] = "macro_f1",
    sample: Sample = None,
    epochs: Epochs = None,
    seed: Seed = None,
    balanced: Balanced = None,
    *,
    reading: Reading,
    scheduler: Scheduler = None,
    as_json: JsonFlag = False,
    events: EventsFile = None,
) -> None:
    """Train on each dataset and test on the others. By default, with LightGBM."""
    from splitproof.core.common.errors import InputError, choices
    from splitproof.core.models.metrics import CLOSED_SET
    from splitproof.core.transfer.cross import cross

    with reporting(as_json, events) as output:
        if metric not in CLOSED_SET:
            raise InputError(f"There is no metric {metric!r}: {choices(metric, CLOSED_SET)}")
        result = cross(
            paths,
            models or (),
            out=out,
            config=config,
            scheduler=scheduler,
            progress=output.progress,
            **given(features=features, protocol=protocol, adapt=adapt, pooled=pooled),
            **given(sample=sample, epochs=epochs, seed=seed, balanced=balanced),
            **reading,
        )
        output.finish(result.summary(), *_shown(result, metric))


def _shown(cross: Cross, metric: str) -> Iterator[RenderableType]:
    from splitproof.core.models.metrics import TITLES
    from splitproof.core.models.zoo import title
    from splitproof.core.transfer.results import PROTOCOL_TITLES, marked

    if synthetic := [dataset.name for dataset in cross.datasets if dataset.synthetic]:
        yield f"Synthetic data: {', '.join(synthetic)}"
    yield f"Features: {', '.join(map(marked, cross.features))}"
    blank = dict.fromkeys(dataset.name for dataset in cross.datasets)
    for model in cross.models:
        for protocol in cross.settings.protocols:
            rows: dict[str, dict[str, Any]] = {}
            for pair in cross.matrix(model, protocol):
                row = rows.setdefault(pair.train, {"Train \\ test": pair.train} | blank)
                score, trivial = pair.metrics[metric], pair.baseline[metric]
                if score is not None:
                    row[pair.test] = f"{score:.3f}" + (
                        "" if trivial is None else f" ({trivial:.3f})"
                    )
                elif pair.metrics["recall"] is not None:
                    row[pair.test] = f"recall {pair.metrics['recall']:.3f}"
            if rows:
                heading = f"{title(model)}, {PROTOCOL_TITLES[protocol].lower()}: {TITLES[metric]}"
                yield score_table(rows.values(), f"\n{heading} (trivial baseline)")
    yield ""
    if named := cross.identification:
        yield (
            f"A model names a row's dataset with balanced accuracy {named.balanced_accuracy:.3f}; "
            f"chance is {named.chance:.3f}."
        )
    yield from cross.notes
    yield from (f"Failed: {title(one.model)}. {one.message}" for one in cross.failures)
    yield f"Stored in {cross.path}"
