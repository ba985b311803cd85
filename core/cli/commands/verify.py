from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text

from splitproof.core.cli.console import EventsFile, JsonFlag, reporting
from splitproof.core.cli.verdicts import answers_and_verdict, status_text

CLOSINGS = {
    True: "Intact.",
    False: "NOT INTACT: do not rely on this run.",
    None: "INCONCLUSIVE: no change was found, but not everything could be checked.",
}


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder or an evidence bundle.")],
    source: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The raw files, to recompute from.")
    ] = None,
    as_json: JsonFlag = False,
    events: EventsFile = None,
) -> None:
    """Recompute a sealed run, and say whether it is intact."""
    with reporting(as_json, events) as output:
        from splitproof.core.gates.verdict import PARTS
        from splitproof.core.reports.verify import NO_VERDICT, verify

        found = verify(run, source, progress=output.progress)
        table = Table("Contract", "Status", "Why", box=None, pad_edge=False)
        for name, contract in found.contracts.items():
            table.add_row(name, status_text(contract.status), Text(contract.reason))
        closing = CLOSINGS[found.intact]
        if found.intact and found.verdict != NO_VERDICT:
            closing += f" Verdict: {found.headline}"
        lead = []
        if found.summary:
            asked = {name: part.question for name, part in PARTS.items()}
            lead = [
                *answers_and_verdict(found.summary, found.headline, found.disclosures, asked),
                "",
            ]
        output.finish(found.model_dump(mode="json"), *lead, table, f"\n{closing}")
        raise typer.Exit(0 if found.verdict.startswith(("ACCEPTED", NO_VERDICT)) else 1)
