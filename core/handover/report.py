"""`report`: a run or a cross-dataset study as one HTML file."""

from pathlib import Path

from splitproof.core.handover.contents import Result, document_of, open_result
from splitproof.core.handover.html import as_html
from splitproof.core.handover.output import new_file


def report(run: Result, out: str | Path, *, keep_addresses: bool = False) -> Path:
    """Writes the report of a run, with its probes and benches, or of a cross-dataset result."""
    opened = open_result(run)
    with new_file(Path(out), opened.path) as draft:
        draft.write_text(as_html(document_of(opened, keep_addresses=keep_addresses)), "utf-8")
    return Path(out)
