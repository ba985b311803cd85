"""Shared chart parts and a run's figures, as plain Vega-Lite.

Every run stores some figures, and importing Altair would double the time of a small audit.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from splitproof.core.features.preprocessing import Health
from splitproof.core.features.selection import above_chance
from splitproof.core.gates.gate import Measurements
from splitproof.core.runs.records import RunFiles
from splitproof.core.splits.statistics import RowCounts, SplitFacts

Spec = dict[str, Any]
Cell = tuple[str, str, float | None]
"""A heatmap's row, column and value."""

# Each colour reads on white and on near-black.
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
MOST_COLUMNS_WITH_NUMBERS = 12
MOST_COLUMNS_WITH_NAMES = 60
REGISTRY = "figures/registry.json"
SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"
MOST_CLASSES, MOST_FEATURES = 60, 30


def table(rows: Iterable[Mapping[str, Any]]) -> Any:
    """Chart data without pandas. Names from a dataset belong in values, never in keys."""
    # alt.InlineData would check every row against the schema, which takes longer than drawing.
    return {"values": [dict(row) for row in rows]}


def nominal(field: str, **options: Any) -> Spec:
    return {"field": field, "type": "nominal", **options}


def number(field: str, **options: Any) -> Spec:
    return {"field": field, "type": "quantitative", **options}


def colour_spec(field: str, colours: Mapping[str, str], title: str | None = None) -> Spec:
    return nominal(
        field,
        scale={"domain": list(colours), "range": list(colours.values())},
        legend={"title": title, "orient": "top", "labelLimit": LABEL_WIDTH},
    )


def names_spec(field: str, order: Iterable[str], title: str | None = None) -> Spec:
    """A y axis of names from the data, each one shown, in this order."""
    axis = {"labelLimit": LABEL_WIDTH, "labelOverlap": False, "ticks": False, "domain": False}
    return nominal(field, title=title, scale={"domain": list(order)}, axis=axis)


def marker_spec(value: float, name: str) -> Spec:
    """A dashed upright line at a value, with its name."""
    line = {"type": "rule", "strokeDash": [4, 3], "color": INK, "opacity": 0.7}
    label = {"type": "text", "align": "left", "baseline": "bottom", "dy": -2, "fontSize": 11}
    return {
        "data": table([{"at": value, "name": f"{name} {value:g}"}]),
        "layer": [
            {"mark": line, "encoding": {"x": number("at")}},
            {
                "mark": label | {"color": INK},
                "encoding": {"x": number("at"), "text": nominal("name"), "y": {"value": 0}},
            },
        ],
    }


def heatmap_spec(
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
) -> Spec:
    """`row`, `column` and `value` are titles. Without an order, names come as first met.

    Numbers are printed in the cells where they fit.
    """
    rows = list(rows or dict.fromkeys(cell[0] for cell in cells))
    columns = list(columns or dict.fromkeys(cell[1] for cell in cells))
    shown = [(r, c, v) for r, c, v in cells if v is not None and (scale != "log" or v > 0)]
    values = [cell[2] for cell in shown] or [1.0]
    low, high = domain or (min(values) if scale == "log" else min(0, *values), max(values))
    has_numbers = len(columns) <= MOST_COLUMNS_WITH_NUMBERS
    is_upright = len(columns) * max(map(len, columns), default=0) <= 70
    across = {
        "labels": len(columns) <= MOST_COLUMNS_WITH_NAMES,
        "labelAngle": 0 if is_upright else -45 if len(columns) <= 25 else -90,
        "labelLimit": 150,
        "labelOverlap": False,
        "ticks": False,
        "domain": False,
    }
    shared = {
        "x": nominal("column", title=column, scale={"domain": columns}, axis=across),
        "y": names_spec("row", rows, row),
        "tooltip": [
            nominal("row", title=row),
            nominal("column", title=column),
            number("value", title=value, format=number_format),
        ],
    }
    legend = {"title": value, "format": "~s" if scale == "log" else number_format, "tickCount": 4}
    fill = number("value", scale=_ramp(scale, low, high), legend=None if has_numbers else legend)
    layers = [{"mark": {"type": "rect", "aria": has_numbers}, "encoding": shared | {"color": fill}}]
    if has_numbers:
        strong = low**0.35 * high**0.65 if scale == "log" else 0.35 * max(low, 0) + 0.65 * high
        white = {"test": f"(abs(datum.value) > {strong})", "value": "white"}
        text = {
            "text": number("value", format=number_format),
            "color": {"condition": [white], "value": INK},
        }
        layers.append({"mark": {"type": "text", "fontSize": 11}, "encoding": shared | text})
    step = 34 if len(rows) <= 8 else 22 if has_numbers or len(rows) <= 16 else 16
    data = table({"row": r, "column": c, "value": float(v)} for r, c, v in shown)
    return {"data": data, "layer": layers, "height": {"step": step}, "width": WIDTH}


def _ramp(scale: str, low: float, high: float) -> Spec:
    if scale == "diverging":
        reach = max(abs(low), abs(high))
        ramp = [RED, "rgba(138, 147, 165, 0.08)", BLUE]
        return {"domain": [-reach, 0, reach], "range": ramp, "interpolate": "rgb"}
    # On a log scale the lowest count is still a count, and must stand out from an empty cell.
    ramp = ["rgba(79, 107, 237, 0.22)", BLUE_RAMP[1]] if scale == "log" else BLUE_RAMP
    return {"type": scale, "domain": [low, high], "range": ramp, "interpolate": "rgb"}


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
