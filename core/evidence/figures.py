"""Bare Vega-Lite specifications of a run's figures. Loading Altair would double a small audit."""

from typing import Any

from splitproof.core.evidence import tables
from splitproof.core.evidence.files import RunFiles

REGISTRY = "figures/registry.json"


def figures(run: RunFiles) -> dict[str, Any]:
    """Each file's content by its path in the run, the registry included."""
    split, health = run.measurements.split, run.context.health
    by_class = [
        {"class": entry.name, "family": entry.family, "split": name, "rows": rows}
        for entry in split.classes
        for name, rows in entry.rows.model_dump().items()
    ]
    pairs = [
        {"feature": first, "other": second, "correlation": value}
        for first, line in zip(health.correlated, health.correlation, strict=True)
        for second, value in zip(health.correlated, line, strict=True)
    ]
    rows = {"field": "rows", "aggregate": "sum", "type": "quantitative"}
    specs = {
        "rows_per_split": _spec("Rows per split", by_class, "bar", x=rows, y=_name("split")),
        "families": _spec(
            "Families per split", by_class, "rect", x=_name("split"), y=_name("family"), color=rows
        ),
        "selection": _spec(
            "Utility against device dependency",
            tables.feature_selection(run),
            "point",
            x=_number("device_nmi"),
            y=_number("utility"),
            shape=_name("retained"),
        ),
        "correlation": _spec(
            "Correlation of retained features",
            pairs,
            "rect",
            x=_name("feature"),
            y=_name("other"),
            color=_number("correlation"),
        ),
        "outliers": _spec(
            "Outliers by the IQR rule",
            tables.feature_health(run),
            "bar",
            x=_number("iqr_outliers"),
            y=_name("feature"),
        ),
    }
    for spec in specs.values() if run.card.synthetic else ():
        spec["title"] += " (synthetic data)"
    files = {f"figures/{name}.vl.json": spec for name, spec in specs.items()}
    return files | {
        REGISTRY: [{"file": path, "title": spec["title"]} for path, spec in files.items()]
    }


def _name(field: str) -> dict[str, Any]:
    return {"field": field, "type": "nominal", "sort": None}


def _number(field: str) -> dict[str, Any]:
    return {"field": field, "type": "quantitative"}


def _spec(
    title: str, values: tables.Lines, mark: str, **encoding: dict[str, Any]
) -> dict[str, Any]:
    return {
        "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
        "title": title,
        "data": {"values": values},
        "mark": mark,
        "encoding": encoding,
    }
