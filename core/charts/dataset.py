"""What is in a dataset."""

from collections.abc import Mapping

import altair as alt
import polars as pl

from splitproof.core.census.index import Cells
from splitproof.core.charts.heatmap import heatmap
from splitproof.core.charts.style import names_down
from splitproof.core.evidence.chart_specs import BLUE, INK, WIDTH, table

MOST_BARS, MOST_CLASSES, MOST_DEVICES = 30, 60, 150


def largest(counts: Mapping[str, int], unit: str = "Rows") -> alt.LayerChart:
    """The largest counts, on a log scale, since classes differ by orders of magnitude."""
    top = sorted(counts.items(), key=lambda pair: -pair[1])[:MOST_BARS]
    most = max((count for _, count in top), default=1)
    base = alt.Chart().encode(
        y=names_down("name", [name for name, _ in top]),
        x=alt.X("count:Q", title=f"{unit} (log scale)")
        .scale(type="log", domain=[0.8, most * 6], nice=False)
        .axis(format="~s", values=[10**power for power in range(10)]),
        tooltip=["name:N", alt.Tooltip("count:Q", title=unit, format=",")],
    )
    bars = base.mark_bar(color=BLUE, cornerRadiusEnd=2).encode(x2=alt.datum(0.8))
    numbers = base.mark_text(align="left", dx=4, color=INK, fontSize=11).encode(
        text=alt.Text("count:Q", format=",")
    )
    data = table({"name": name, "count": count} for name, count in top)
    return alt.LayerChart(data=data, layer=[bars, numbers], width=WIDTH, height=alt.Step(19))


def class_sizes(cells: Cells) -> alt.LayerChart:
    return largest(_totals(cells.frame(), "class", MOST_BARS))


def device_sizes(cells: Cells) -> alt.LayerChart:
    return largest(_totals(cells.frame().drop_nulls(), "device", MOST_BARS))


def _totals(counts: pl.DataFrame, column: str, limit: int) -> dict[str, int]:
    totals = counts.group_by(column).agg(pl.col("rows").sum())
    return dict(totals.sort("rows", column, descending=[True, False]).head(limit).rows())


def devices_by_class(cells: Cells) -> alt.LayerChart:
    """Rows per device and class, for the largest of each."""
    counts = cells.frame().with_columns(pl.col("device").fill_null("(no device)"))
    devices = list(_totals(counts, "device", MOST_DEVICES))
    classes = list(_totals(counts, "class", MOST_CLASSES))
    shown = counts.filter(pl.col("device").is_in(devices) & pl.col("class").is_in(classes))
    return heatmap(
        shown.select("class", "device", "rows").rows(),
        row="Class",
        column="Device, largest first",
        value="Rows",
        scale="log",
        number_format=",d",
        rows=classes,
        columns=devices,
    )
