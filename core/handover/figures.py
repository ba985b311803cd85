"""Renders chart specifications without a browser or a network."""

import textwrap
from collections.abc import Sequence

from splitproof.core.handover.document import Figure

INK, FAINT = "#1c2333", "#e3e6ee"
FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
_TEXT = {"labelColor": INK, "titleColor": INK, "labelFontSize": 11, "titleFontSize": 12}
PAPER = {
    "font": FONT,
    "aria": False,
    "background": "white",
    "view": {"stroke": None},
    "axis": {
        **_TEXT,
        "titleFontWeight": "normal",
        "gridColor": FAINT,
        "domainColor": "#b4bac8",
        "tickColor": "#b4bac8",
    },
    "legend": {**_TEXT, "titleFontWeight": "normal"},
}
_SMALL_PRINT = {"fontSize": 10, "fontWeight": "normal", "color": "#5b6478", "offset": 10}
PNG_SCALE = 3


def as_svg(figure: Figure, caveats: Sequence[str] = ()) -> str:
    """A figure that leaves the report takes the caveats along, in small print."""
    import vl_convert

    spec = figure.spec | {"config": PAPER}
    if caveats:
        lines = textwrap.wrap(" ".join(caveats), 130)
        spec["title"] = {"text": lines, "orient": "bottom", "anchor": "start", **_SMALL_PRINT}
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def as_png(svg: str) -> bytes:
    import vl_convert

    return vl_convert.svg_to_png(svg, scale=PNG_SCALE)
