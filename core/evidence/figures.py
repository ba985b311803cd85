"""The figures that a run stores, as plain Vega-Lite. Pages and reports draw these same ones."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from splitproof.core.evidence.chart_specs import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    RED,
    SPLIT_COLOURS,
    VIOLET,
    WIDTH,
    Spec,
    colour_spec,
    heatmap_spec,
    marker_spec,
    names_spec,
    nominal,
    number,
    table,
)
from splitproof.core.evidence.files import RunFiles
from splitproof.core.features.health import Health
from splitproof.core.features.selection import above_chance
from splitproof.core.gates.measurements import Measurements
from splitproof.core.splits.facts import RowCounts, SplitFacts

REGISTRY = "figures/registry.json"
SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"
MOST_CLASSES, MOST_FEATURES = 60, 30
OUTCOMES = {
    "retained": ("Retained", GREEN, "circle"),
    "device": ("Tells the device", RED, "triangle-up"),
    "drift": ("Drifts", AMBER, "diamond"),
    "missing": ("Mostly missing", VIOLET, "cross"),
    "constant": ("Constant", GREY, "square"),
    "rank": ("Not among the best", BLUE, "triangle-down"),
}


def stored_figures(run: RunFiles) -> dict[str, Any]:
    """Each file's content by its path in the run, the registry included."""
    measured, health = run.measurements, run.context.health
    figures = {
        "rows_per_split": ("Where each class's rows went", classes_spec(measured.split)),
        "families": ("Families per split", families_spec(measured.split)),
        "selection": ("Utility against device dependency", selection_spec(measured)),
        "correlation": ("Correlation of retained features", correlation_spec(health)),
        "outliers": ("Outliers in train", outliers_spec(health)),
    }
    mark = " (synthetic data)" * run.card.synthetic
    files = {
        f"figures/{name}.vl.json": {"$schema": SCHEMA, "title": title + mark, **spec}
        for name, (title, spec) in figures.items()
    }
    return files | {REGISTRY: [{"file": path, "title": s["title"]} for path, s in files.items()]}


def classes_spec(facts: SplitFacts) -> Spec:
    """The share of each class in each split."""
    top = sorted(facts.classes, key=lambda entry: (not entry.is_holdout, -entry.rows.total))
    counts = {c.name + " (holdout)" * c.is_holdout: c.rows for c in top[:MOST_CLASSES]}
    axis = {"format": "%", "tickCount": 10}
    return stacked_spec(counts, title="Share of the class's rows", stack="normalize", axis=axis)


def stacked_spec(counts: Mapping[str, RowCounts], **across: Any) -> Spec:
    """A bar for each name, divided by split."""
    data = table(
        {"name": name, "split": split, "order": order, "rows": getattr(rows, split)}
        for name, rows in counts.items()
        for order, split in enumerate(SPLIT_COLOURS)
    )
    encoding = {
        "x": number("rows", **across),
        "y": names_spec("name", counts),
        "color": colour_spec("split", SPLIT_COLOURS),
        "order": number("order"),
        "tooltip": [nominal("name"), nominal("split"), number("rows", format=",")],
    }
    size = {"width": WIDTH, "height": {"step": 18}}
    return {"data": data, "mark": {"type": "bar"}, "encoding": encoding, **size}


def families_spec(facts: SplitFacts) -> Spec:
    """Each family's share of a split's known-class rows: what the family balance gate compares."""
    splits = ("train", *facts.evaluated)
    rows: dict[str, Counter[str]] = {name: Counter() for name in splits}
    for entry in facts.classes:
        for name in splits if entry.is_known else ():
            rows[name][entry.family] += getattr(entry.rows, name)
    families = [family for family, _ in rows["train"].most_common(MOST_CLASSES)]
    cells = [
        (family, name, rows[name][family] / total if (total := rows[name].total()) else None)
        for family in families
        for name in splits
    ]
    return heatmap_spec(cells, row="Family", column="Split", value="Share", number_format=".1%")


def selection_spec(measured: Measurements) -> Spec:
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
    shapes = {"domain": [name for name, *_ in met], "range": [shape for *_, shape in met]}
    encoding = {
        "x": number("device", title="Device dependency (NMI above chance)", axis={"tickCount": 10}),
        "y": number("utility", title="Label information", axis={"format": "%"}),
        "color": colour_spec("outcome", {name: colour for name, colour, _ in met}),
        "shape": nominal("outcome", scale=shapes, title=None),
        "tooltip": [nominal("feature"), number("utility", format=".1%"), nominal("reason")],
    }
    mark = {"type": "point", "filled": True, "size": 80, "opacity": 0.85}
    points = {"data": data, "mark": mark, "encoding": encoding}
    guard = [marker_spec(measured.guards.dfdi, "guard")] if measured.guards else []
    return {"layer": [points, *guard], "width": WIDTH, "height": 340}


def correlation_spec(health: Health) -> Spec:
    cells = [
        (first, second, value)
        for first, line in zip(health.correlated, health.correlation, strict=True)
        for second, value in zip(health.correlated, line, strict=True)
    ]
    return heatmap_spec(
        cells, row="Feature", column="Feature", value="Pearson", scale="diverging", domain=(-1, 1)
    )


def outliers_spec(health: Health) -> Spec:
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
    return heatmap_spec(cells, row="Feature", column="Rule", value="Outliers", number_format=".1%")
