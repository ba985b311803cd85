"""splitproof inspect"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from splitproof.core.cli.arguments import ConfigFile, Reading, reads_data
from splitproof.core.cli.console import EventsFile, JsonFlag, Scheduler, reporting
from splitproof.core.common.parallel import cluster
from splitproof.core.common.text import listing

if TYPE_CHECKING:
    from splitproof.core.datasets.inspection import Inspection

LINES_SHOWN = 10


@reads_data
def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Data files or a folder.")],
    *,
    reading: Reading,
    save_profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="Remember this reading as your own profile.")
    ] = None,
    census: Annotated[
        bool, typer.Option(help="Also index the rows, which previews and audits reuse.")
    ] = True,
    config: ConfigFile = None,
    scheduler: Scheduler = None,
    as_json: JsonFlag = False,
    events: EventsFile = None,
) -> None:
    """Say how a file or folder is understood."""
    from splitproof.core.datasets import corrections
    from splitproof.core.datasets.inspection import inspect

    with reporting(as_json, events) as output, cluster(scheduler):
        if config:
            from splitproof.core.runs.config import configure

            reading = configure(config, **reading).read.model_dump()
        inspection = inspect(paths, census=census, progress=output.progress, **reading)
        shown = list(_summary(inspection))
        if save_profile:
            saved = corrections.save_profile(save_profile, inspection.card)
            shown.append(f"Saved the profile as {saved}")
        output.finish(inspection.model_dump(mode="json"), *shown)


def _summary(inspection: Inspection) -> Iterator[RenderableType]:
    card = inspection.card
    profile = ", ".join(filter(None, [card.profile, card.layout])) or "none"
    devices = f"{inspection.devices:,}, from {card.device}" if card.device else "none"
    if card.device and inspection.rows_without_device:
        devices += f" (unknown on {inspection.rows_without_device:,} rows)"
    yield f"{card.name}{' (synthetic data)' if card.synthetic else ''}"
    for title, value in {
        "Profile": profile,
        "Files": f"{len(card.sources):,}",
        "Rows": f"{inspection.rows:,}",
        "Classes": f"{len(inspection.classes):,}, from {card.label}" if card.label else "none",
        "Devices": devices,
        "Time": f"{card.time}, on {inspection.rows_with_time:,} rows" if card.time else "none",
        "Features": f"{len(card.names('feature')):,} candidates: {listing(card.names('feature'))}",
    }.items():
        yield f"  {title:<9}{value}"
    classes = [
        (
            entry.name,
            entry.family if entry.resolved else "unknown",
            f"{inspection.classes[entry.name]:,}",
        )
        for entry in card.classes
        if card.label
    ]
    yield from _table(("Class", "Family", "Rows"), classes)
    by_reason: dict[tuple[str, str], list[str]] = {}
    for column in card.columns:
        if column.role != "feature" or column.junk_cells:
            by_reason.setdefault((column.role, column.reason), []).append(column.name)
    roles = [(listing(names, 12), role, reason) for (role, reason), names in by_reason.items()]
    yield from _table(("Columns", "Role", "Why"), roles)
    malformed = [
        (source.path, listing(source.malformed_lines, LINES_SHOWN), f"{source.malformed_rows:,}")
        for source in card.sources
        if source.malformed_rows
    ]
    yield from _table(("Malformed rows in", "Lines", "Rows"), malformed, LINES_SHOWN)
    yield from _table(("Skipped", "It is"), list(card.skipped.items()), LINES_SHOWN)
    for note in filter(None, [*card.notes, inspection.problem]):
        yield f"\n{note}"


def _table(
    titles: tuple[str, ...], rows: Sequence[Sequence[str]], limit: int = 100
) -> Iterator[RenderableType]:
    if not rows:
        return
    table = Table(box=None, pad_edge=False)
    for title in titles:
        table.add_column(title, justify="right" if title == "Rows" else "left", overflow="fold")
    for row in rows[:limit]:
        table.add_row(*(Text(cell) for cell in row))
    yield from ("", table)
    if len(rows) > limit:
        yield f"and {len(rows) - limit:,} more; --json lists them all."
