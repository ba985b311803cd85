"""Why features were kept or dropped, and how healthy the kept ones are."""

import altair as alt

from splitproof.core.charts import style
from splitproof.core.charts.style import as_chart, colour_by, names_down
from splitproof.core.evidence.chart_specs import LABEL_WIDTH, SPLIT_COLOURS, WIDTH, table
from splitproof.core.evidence.figures import (
    MOST_FEATURES,
    correlation_spec,
    outliers_spec,
    selection_spec,
)
from splitproof.core.features.health import Health
from splitproof.core.gates.measurements import Measurements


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
