"""Why features were kept or dropped, and how healthy the kept ones are."""

import altair as alt

from splitproof.core.charts import style
from splitproof.core.charts.heatmap import heatmap
from splitproof.core.charts.style import WIDTH, colour_by, names_down, table
from splitproof.core.features.health import Health
from splitproof.core.features.selection import above_chance
from splitproof.core.gates.measurements import Measurements

OUTCOMES = {
    "retained": ("Retained", style.GREEN, "circle"),
    "device": ("Tells the device", style.RED, "triangle-up"),
    "drift": ("Drifts", style.AMBER, "diamond"),
    "missing": ("Mostly missing", style.VIOLET, "cross"),
    "constant": ("Constant", style.GREY, "square"),
    "rank": ("Not among the best", style.BLUE, "triangle-down"),
}
MOST_FEATURES = 30


def utility_against_device(measured: Measurements) -> alt.LayerChart:
    """A safe and useful feature lies high up, and left of the guard."""
    choices = {choice.name: choice for choice in measured.selection}
    met = [OUTCOMES[cause] for cause in OUTCOMES if cause in {c.cause for c in choices.values()}]
    data = table(
        {
            "feature": feature.name,
            "utility": feature.utility or 0,
            "device": above_chance(feature),
            "outcome": OUTCOMES[choices[feature.name].cause][0],
            "reason": choices[feature.name].reason,
        }
        for feature in measured.features
    )
    shapes = alt.Scale(domain=[name for name, *_ in met], range=[shape for *_, shape in met])
    points = (
        alt.Chart(data)
        .mark_point(filled=True, size=80, opacity=0.85)
        .encode(
            x=alt.X("device:Q", title="Device dependency (NMI above chance)").axis(tickCount=10),
            y=alt.Y("utility:Q", title="Label information").axis(format="%"),
            color=colour_by("outcome", {name: colour for name, colour, _ in met}),
            shape=alt.Shape("outcome:N", scale=shapes, title=None),
            tooltip=["feature:N", alt.Tooltip("utility:Q", format=".1%"), "reason:N"],
        )
    )
    guard = [style.marker(measured.guards.dfdi, "guard")] if measured.guards else []
    return alt.LayerChart(layer=[points, *guard], width=WIDTH, height=340)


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
    colours = {name: style.SPLIT_COLOURS[name] for name in measured.split.evaluated}
    points = (
        alt.Chart(data)
        .mark_point(filled=True, size=70, opacity=0.9)
        .encode(
            y=names_down("feature", worst).axis(grid=True, labelLimit=style.LABEL_WIDTH),
            x=alt.X("drift:Q", title="Drift from train (JS + KS)").axis(tickCount=10),
            color=colour_by("split", colours),
            shape=alt.Shape("split:N", title=None).scale(domain=list(colours)),
            tooltip=["feature:N", "split:N", alt.Tooltip("drift:Q", format=".4f")],
        )
    )
    layers = [points, style.marker(threshold, "threshold")]
    return alt.LayerChart(layer=layers, width=WIDTH, height=alt.Step(20))


def correlation(health: Health) -> alt.LayerChart:
    cells = [
        (first, second, value)
        for first, line in zip(health.correlated, health.correlation, strict=True)
        for second, value in zip(health.correlated, line, strict=True)
    ]
    return heatmap(
        cells, row="Feature", column="Feature", value="Pearson", scale="diverging", domain=(-1, 1)
    )


def outliers(health: Health) -> alt.LayerChart:
    """The share of train that each rule calls an outlier."""
    top = sorted(health.features, key=lambda feature: -(feature.iqr_outliers or 0))[:MOST_FEATURES]
    cells = [
        (feature.name, rule, share)
        for feature in top
        if feature.iqr_outliers is not None
        for rule, share in (
            ("1.5 IQR", feature.iqr_outliers),
            ("3 deviations", feature.z_outliers),
            ("3.5 MAD", feature.mad_outliers),
        )
    ]
    return heatmap(cells, row="Feature", column="Rule", value="Outliers", number_format=".1%")
