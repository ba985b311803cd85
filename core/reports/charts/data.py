"""Charts of a dataset, its split and its features."""

from collections.abc import Mapping

import altair as alt
import polars as pl

from splitproof.core.datasets.index import Cells
from splitproof.core.features.preprocessing import Health
from splitproof.core.gates.gate import Measurements
from splitproof.core.reports.charts import style
from splitproof.core.reports.charts.style import as_chart, colour_by, heatmap, names_down
from splitproof.core.runs.figures import (
    BLUE,
    INK,
    LABEL_WIDTH,
    MOST_FEATURES,
    SPLIT_COLOURS,
    WIDTH,
    classes_spec,
    correlation_spec,
    families_spec,
    outliers_spec,
    selection_spec,
    stacked_spec,
    table,
)
from splitproof.core.splits.statistics import SplitFacts

MOST_BARS, MOST_CLASSES, MOST_DEVICES, LARGEST_DEVICES = 30, 60, 30, 150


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
    return largest(_largest_totals(cells.frame(), "class", MOST_BARS))


def device_sizes(cells: Cells) -> alt.LayerChart:
    return largest(_largest_totals(cells.frame().drop_nulls(), "device", MOST_BARS))


def devices_by_class(cells: Cells) -> alt.LayerChart:
    """Rows per device and class, for the largest of each."""
    counts = cells.frame().with_columns(pl.col("device").fill_null("(no device)"))
    devices = list(_largest_totals(counts, "device", LARGEST_DEVICES))
    classes = list(_largest_totals(counts, "class", MOST_CLASSES))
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


def classes_by_split(facts: SplitFacts) -> alt.Chart:
    return as_chart(classes_spec(facts))


def devices_by_split(facts: SplitFacts) -> alt.Chart:
    """The largest devices. In a device split only holdout rows and twins change a bar's colour."""
    counts = {device.name: device.rows for device in facts.devices[:MOST_DEVICES]}
    return as_chart(stacked_spec(counts, title="Rows", axis={"format": "~s", "tickCount": 8}))


def family_mix(facts: SplitFacts) -> alt.LayerChart:
    return as_chart(families_spec(facts))


def utility_against_device(measured: Measurements) -> alt.LayerChart:
    return as_chart(selection_spec(measured))


def drift_by_split(measured: Measurements, threshold: float) -> alt.LayerChart:
    """The retained features that drift most. The gate judges the mean over all of them."""
    retained = set(measured.retained)
    drifts = {
        feature.name: {
            name: found.value
            for name, found in feature.emitted_drift.items()
            if found.value is not None
        }
        for feature in measured.features
        if feature.name in retained
    }
    worst = sorted(drifts, key=lambda name: -sum(drifts[name].values()))[:MOST_FEATURES]
    data = table(
        {"feature": name, "split": split, "drift": value}
        for name in worst
        for split, value in drifts[name].items()
    )
    colours = {name: SPLIT_COLOURS[name] for name in measured.split.evaluated}
    points = (
        alt.Chart(data)
        .mark_point(filled=True, size=70, opacity=0.9)
        .encode(
            y=names_down("feature", worst).axis(grid=True, labelLimit=LABEL_WIDTH),
            x=alt.X("drift:Q", title="Drift from train (JS + KS)").axis(tickCount=10),
            color=colour_by("split", colours),
            shape=alt.Shape("split:N", title=None).scale(domain=list(colours)),
            tooltip=["feature:N", "split:N", alt.Tooltip("drift:Q", format=".4f")],
        )
    )
    layers = [points, style.marker(threshold, "threshold")]
    return alt.LayerChart(layer=layers, width=WIDTH, height=alt.Step(20))


def correlation(health: Health) -> alt.LayerChart:
    return as_chart(correlation_spec(health))


def outliers(health: Health) -> alt.LayerChart:
    return as_chart(outliers_spec(health))


def _largest_totals(counts: pl.DataFrame, column: str, limit: int) -> dict[str, int]:
    totals = counts.group_by(column).agg(pl.col("rows").sum())
    return dict(totals.sort("rows", column, descending=[True, False]).head(limit).rows())
