"""Colours and wording that every chart shares. Each colour reads on white and on near-black."""

from collections.abc import Iterable, Mapping
from typing import Any

import altair as alt

BLUE, AMBER, GREEN, RED, VIOLET, GREY = (
    "#4f6bed",
    "#e8960c",
    "#14a38b",
    "#d6455d",
    "#9a63d8",
    "#8a93a5",
)
INK = "currentColor"
"""Text and rules take the page's own text colour."""
BLUE_RAMP = ["rgba(79, 107, 237, 0.10)", "rgba(63, 86, 214, 1)"]
"""Low values fade into the background, whichever it is."""
SPLIT_COLOURS = {"train": BLUE, "validation": AMBER, "test": GREEN, "quarantine": GREY}
LABEL_WIDTH, WIDTH = 220, 620


def rounded(value: float, digits: int, threshold: float | None = None) -> str:
    """To significant digits, or more if fewer would hide a miss of a whole number or `threshold`.

    >>> rounded(0.79996, 4), rounded(0.79996, 4, threshold=0.8), rounded(12345.6, 4)
    ('0.8', '0.79996', '12,346')
    """

    def hides_a_miss(near: float) -> bool:
        is_whole = near.is_integer() and abs(value) < 1000
        meets = threshold is not None and min(value, near) <= threshold <= max(value, near)
        return (is_whole or meets) and abs(value - near) > 1e-12

    digits = max(digits, len(str(round(abs(value)))))
    while hides_a_miss(float(f"{value:.{digits}g}")):
        digits += 1
    return f"{value:,.{digits}g}"


def plus_minus(deviation: float | None) -> str:
    """Nothing for a deviation that is only the rounding of floats."""
    return f" ± {deviation:.2g}" if deviation and deviation > 1e-12 else ""


def table(rows: Iterable[Mapping[str, Any]]) -> Any:
    """Chart data without pandas. Names from a dataset belong in values, never in keys."""
    # alt.InlineData would check every row against the schema, which takes longer than drawing.
    return {"values": [dict(row) for row in rows]}


def colour_by(field: str, colours: Mapping[str, str], title: str | None = None) -> alt.Color:
    return alt.Color(
        f"{field}:N",
        scale=alt.Scale(domain=list(colours), range=list(colours.values())),
        legend=alt.Legend(title=title, orient="top", labelLimit=LABEL_WIDTH),
    )


def names_down(field: str, order: Iterable[str]) -> alt.Y:
    """A y axis of names from the data, each one shown, in this order."""
    axis = alt.Axis(labelLimit=LABEL_WIDTH, labelOverlap=False, ticks=False, domain=False)
    return alt.Y(f"{field}:N", title=None, scale=alt.Scale(domain=list(order)), axis=axis)


def marker(value: float, name: str) -> alt.LayerChart:
    """A dashed upright line at a value, with its name."""
    base = alt.Chart().encode(x=alt.X("at:Q"))
    line = base.mark_rule(strokeDash=[4, 3], color=INK, opacity=0.7)
    label = base.mark_text(align="left", baseline="bottom", dy=-2, color=INK, fontSize=11)
    layers = [line, label.encode(text="name:N", y=alt.value(0))]
    return alt.LayerChart(data=table([{"at": value, "name": f"{name} {value:g}"}]), layer=layers)
