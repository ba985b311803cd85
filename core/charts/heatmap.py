"""One heatmap for every matrix: counts, shares, scores and correlations."""

from collections.abc import Sequence
from typing import Literal

import altair as alt

from splitproof.core.charts.style import BLUE, BLUE_RAMP, INK, RED, WIDTH, names_down, table

Cell = tuple[str, str, float | None]
"""Row, column and value."""
MOST_COLUMNS_WITH_NUMBERS = 12
MOST_COLUMNS_WITH_NAMES = 60


def heatmap(
    cells: Sequence[Cell],
    *,
    row: str,
    column: str,
    value: str,
    scale: Literal["linear", "log", "diverging"] = "linear",
    domain: tuple[float, float] | None = None,
    number_format: str = ",.2f",
    rows: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    selection: str | None = None,
) -> alt.LayerChart:
    """`row`, `column` and `value` are titles. Without an order, names come as first met.

    Numbers are printed in the cells where they fit. `selection` names a click selection
    whose fields are "row" and "column".
    """
    rows = list(rows or dict.fromkeys(cell[0] for cell in cells))
    columns = list(columns or dict.fromkeys(cell[1] for cell in cells))
    shown = [(r, c, v) for r, c, v in cells if v is not None and (scale != "log" or v > 0)]
    values = [cell[2] for cell in shown] or [1.0]
    low, high = domain or (min(values) if scale == "log" else min(0, *values), max(values))
    has_numbers = len(columns) <= MOST_COLUMNS_WITH_NUMBERS
    is_upright = len(columns) * max(map(len, columns), default=0) <= 70
    across = alt.Axis(
        labels=len(columns) <= MOST_COLUMNS_WITH_NAMES,
        labelAngle=0 if is_upright else -45 if len(columns) <= 25 else -90,
        labelLimit=150,
        labelOverlap=False,
        ticks=False,
        domain=False,
    )
    base = alt.Chart().encode(
        x=alt.X("column:N", title=column, scale=alt.Scale(domain=columns), axis=across),
        y=names_down("row", rows).title(row),
        tooltip=[
            alt.Tooltip("row:N", title=row),
            alt.Tooltip("column:N", title=column),
            alt.Tooltip("value:Q", title=value, format=number_format),
        ],
    )
    legend = alt.Legend(title=value, format="~s" if scale == "log" else number_format, tickCount=4)
    tiles = base.mark_rect(aria=has_numbers).encode(
        color=alt.Color(
            "value:Q", scale=_colours(scale, low, high), legend=None if has_numbers else legend
        )
    )
    if selection:
        picked = alt.selection_point(name=selection, fields=["row", "column"])
        outline = alt.when(picked, empty=False).then(alt.value(INK)).otherwise(alt.value(None))
        tiles = tiles.add_params(picked).encode(stroke=outline)
    layers = [tiles]
    if has_numbers:
        strong = low**0.35 * high**0.65 if scale == "log" else 0.35 * max(low, 0) + 0.65 * high
        ink = alt.when(abs(alt.datum.value) > strong).then(alt.value("white"))
        layers.append(
            base.mark_text(fontSize=11).encode(
                text=alt.Text("value:Q", format=number_format), color=ink.otherwise(alt.value(INK))
            )
        )
    data = table({"row": r, "column": c, "value": float(v)} for r, c, v in shown)
    step = 34 if len(rows) <= 8 else 22 if has_numbers or len(rows) <= 16 else 16
    chart = alt.LayerChart(data=data, layer=layers)
    return chart.properties(height=alt.Step(step), width=WIDTH)


def _colours(scale: str, low: float, high: float) -> alt.Scale:
    if scale == "diverging":
        reach = max(abs(low), abs(high))
        ramp = [RED, "rgba(138, 147, 165, 0.08)", BLUE]
        return alt.Scale(domain=[-reach, 0, reach], range=ramp, interpolate="rgb")
    kind: Literal["log", "linear"] = "log" if scale == "log" else "linear"
    # On a log scale the lowest count is still a count, and must stand out from an empty cell.
    ramp = ["rgba(79, 107, 237, 0.22)", BLUE_RAMP[1]] if scale == "log" else BLUE_RAMP
    return alt.Scale(type=kind, domain=[low, high], range=ramp, interpolate="rgb")
