"""One HTML file with everything inside it: no script, no font and no request."""

import re
from importlib.resources import files
from pathlib import Path

from splitproof.core.handover.contents import Result, document_of, open_result
from splitproof.core.handover.document import Document, Figure, words
from splitproof.core.handover.figures import as_svg
from splitproof.core.handover.output import new_file

_MARKS = {
    "good": ("✓", ["pass", "clear", "accepted", "retained"]),
    "bad": ("✕", ["fail", "flag", "rejected"]),
    "open": ("!", ["not checked", "incomplete", "accepted with waivers", "waived", "proxy"]),
}


def report(run: Result, out: str | Path, *, keep_addresses: bool = False) -> Path:
    """Writes the report of a run, with its probes and benches, or of a cross-dataset result."""
    opened = open_result(run)
    with new_file(Path(out), opened.path) as draft:
        draft.write_text(as_html(document_of(opened, keep_addresses=keep_addresses)), "utf-8")
    return Path(out)


def as_html(document: Document) -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"words": words, "tone": _tone, "svg": _inline_svg}
    environment.filters["kind"] = lambda item: type(item).__name__
    here = files("splitproof.core.handover")
    template = environment.from_string((here / "report.html.j2").read_text("utf-8"))
    return template.render(document=document, style=(here / "report.css").read_text("utf-8"))


def _tone(status: str) -> tuple[str, str]:
    """A colour's name and a mark, so that status never rests on colour alone."""
    name = words(status).lower()
    found = ((tone, mark) for tone, (mark, names) in _MARKS.items() if name in names)
    return next(found, ("plain", ""))


def _inline_svg(figure: Figure) -> str:
    """Vega escapes the text in it. Its ids start afresh in each figure, so they get a prefix."""
    return re.sub(r'( id="|="url\(#)', rf"\g<1>{figure.name}-", as_svg(figure))
