"""A run's result in the terminal."""

from typing import TYPE_CHECKING

import typer
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from splitproof.core.cli.console import Output
from splitproof.core.common.text import listing

if TYPE_CHECKING:
    from splitproof.core.runs.run import Run

COLOURS = {"PASS": "green", "FAIL": "red", "NOT_CHECKED": "yellow", "NOT_APPLICABLE": "dim"}


def status_text(status: str) -> Text:
    return Text(status, style=COLOURS[status])


def finish_with_verdict(output: Output, run: Run) -> None:
    """Prints the run, and exits with status 1 unless it was accepted."""
    output.finish(run.as_json(), *_described(run))
    raise typer.Exit(0 if run.judgement.is_accepted else 1)


def _described(run: Run) -> list[RenderableType]:
    from splitproof.core.gates.verdict import GATES

    split, judgement = run.measurements.split, run.judgement
    table = Table("Gate", "Status", "Value", "Threshold", box=None, pad_edge=False)
    notes: list[RenderableType] = []
    for name, result in judgement.gates.items():
        gate, value = GATES[name], "" if result.value is None else f"{result.value:.4g}"
        limit = f"{'<=' if gate.goal == 'min' else '>='} {result.threshold:g} {gate.unit}"
        title = name + (" (advisory)" if gate.kind == "advisory" else "")
        table.add_row(title, status_text(result.status), value, limit)
        if result.status in ("FAIL", "NOT_CHECKED"):
            step = f"Waived: {result.waiver}" if result.waiver else f"Next: {result.advice}"
            notes.append(f"\n{name}: {result.reason}\n  {step}")
    counts = ", ".join(f"{name} {rows:,}" for name, rows in split.rows.model_dump().items())
    lines = [
        f"{run.card.name}{' (synthetic data)' if run.card.synthetic else ''}: "
        f"{split.rows.total:,} rows, {split.kind} split",
        f"Rows: {counts}",
        f"Zero-day mode: {split.zero_day.mode}. {split.zero_day.reason}",
    ]
    if malformed := sum(source.malformed_rows for source in run.card.sources):
        lines.append(
            f"{malformed:,} malformed rows were left out; `splitproof inspect` locates them."
        )
    if run.card.skipped:
        lines.append(f"Skipped, as not data: {listing(run.card.skipped)}")
    lines += run.card.notes
    verdict = Text(
        f"\n{judgement.headline}", style="bold green" if judgement.is_accepted else "bold red"
    )
    return [*lines, "", table, *notes, verdict, f"Run {run.run_id} is sealed in {run.path}"]
