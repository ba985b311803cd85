"""One HTML file with everything inside it: no script, no font and no request."""

import re
from importlib.resources import files

from splitproof.core.common.text import words
from splitproof.core.handover.document import Document, Figure
from splitproof.core.handover.figures import as_svg

_MARKS = {
    "good": ("✓", ["pass", "clear", "accepted", "retained"]),
    "bad": ("✕", ["fail", "flag", "rejected"]),
    "open": ("!", ["not checked", "incomplete", "accepted with waivers", "waived", "proxy"]),
}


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
