"""A run's result in the terminal."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import typer
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from splitproof.core.cli.arguments import score_table
from splitproof.core.cli.console import Output
from splitproof.core.common.text import listing

if TYPE_CHECKING:
    from splitproof.core.gates.verdict import Answers
    from splitproof.core.probes.results import ProbeResult
    from splitproof.core.runs.run import Run

COLOURS = {"PASS": "green", "FAIL": "red", "NOT_CHECKED": "yellow", "NOT_APPLICABLE": "dim"}
COLOURS |= {"CLEAR": "green", "FLAG": "red"}


def status_text(status: str) -> Text:
    return Text(status, style=COLOURS[status])


def answers_and_verdict(
    answers: Answers, headline: str, disclosures: Sequence[str], reasons: Mapping[str, str]
) -> list[RenderableType]:
    table = Table(box=None, pad_edge=False, show_header=False)
    table.add_column(style="bold", no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for part, answer in answers:
        table.add_row(part.capitalize(), status_text(answer), Text(reasons[part]))
    return [table, f"The paper's verdict: {headline}", *disclosures]


def finish_with_verdict(output: Output, run: Run) -> None:
    """Prints the run, and exits with status 1 unless it was accepted."""
    output.finish(run.as_json(), *_described(run))
    raise typer.Exit(0 if run.judgement.is_accepted else 1)


def _described(run: Run) -> list[RenderableType]:
    from splitproof.core.gates.verdict import GATES, PARTS, part_reason
    from splitproof.core.probes.check import PricedRun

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
    if run.card.skipped:
        lines.append(f"Skipped, as not data: {listing(run.card.skipped)}")
    lines += run.card.notes
    reasons = {part: part_reason(judgement, part) for part in PARTS}
    return [
        *answers_and_verdict(judgement.summary, judgement.headline, judgement.disclosures, reasons),
        *(_price(run.probes) if isinstance(run, PricedRun) else ()),
        *("", *lines, "", table, *notes, ""),
        # The gates' notes may have pushed the answers off the screen.
        f"In short: {judgement.summary}; {judgement.verdict}",
        f"Run {run.run_id} is sealed in {run.path}",
        f"Next, score a model on it: splitproof evaluate {shlex.quote(str(run.path))}",
    ]


def _price(probes: ProbeResult) -> Iterator[RenderableType]:
    price = probes["inflation"]
    yield Text.assemble(f"\n{price.title}: ", status_text(price.status), f". {price.message}")
    if price.steps:
        steps = (
            {"Split": s.title, "Macro-F1": s.score, "+/-": s.margin, "Test rows": s.test_rows}
            for s in price.steps
        )
        yield score_table(steps, f"Scored on {price.scope}")
    for one in probes.findings:
        if one.status == "FLAG" and one is not price:
            yield Text.assemble(f"{one.title}: ", status_text(one.status), f". {one.message}")
    if unchecked := [one.code for one in probes.findings if one.status == "NOT_CHECKED"]:
        yield f"Probes that could not be checked: {', '.join(unchecked)}"
