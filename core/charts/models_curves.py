"""ROC and precision-recall curves of attack against benign, from the stored predictions."""

from collections.abc import Mapping
from typing import Any, Literal

import altair as alt
import numpy as np

from splitproof.core.evidence.chart_specs import GREY, LABEL_WIDTH, table
from splitproof.core.models.metrics import Curve

POINTS = 120
LOW_FPR = 0.01


def roc_curves(curves: Mapping[str, Curve], zoomed: bool = False) -> alt.LayerChart:
    edge = LOW_FPR if zoomed else 1
    lines = {}
    for name, curve in curves.items():
        false, true = (np.r_[0, n] / n[-1] for n in (curve.negatives, curve.positives))
        inside = false <= edge
        ends = np.r_[false[inside], edge], np.r_[true[inside], np.interp(edge, false, true)]
        lines[name] = ends
    return _lines(lines, "False-positive rate", "Recall", edge, [(0, 0), (edge, edge)], "linear")


def pr_curves(curves: Mapping[str, Curve]) -> alt.LayerChart:
    lines, prevalence = {}, 0.0
    for name, curve in curves.items():
        precision = curve.positives / (curve.positives + curve.negatives)
        lines[name] = (
            np.r_[0, curve.positives / curve.positives[-1]],
            np.r_[precision[0], precision],
        )
        prevalence = float(precision[-1])
    trivial = [(0.0, prevalence), (1.0, prevalence)]
    return _lines(lines, "Recall", "Precision", 1, trivial, "step-before")


def _lines(
    lines: Mapping[str, tuple[np.ndarray, np.ndarray]],
    across: str,
    up: str,
    edge: float,
    trivial: list[tuple[float, float]],
    shape: Literal["linear", "step-before"],
) -> alt.LayerChart:
    points = [
        {"model": name, "step": int(at), "x": round(float(x[at]), 6), "y": round(float(y[at]), 6)}
        for name, (x, y) in lines.items()
        for at in _evenly_along(x / edge, y)
    ]
    axes: dict[str, Any] = {
        "x": alt.X("x:Q", title=across, scale=alt.Scale(domain=[0, edge]), axis={"tickCount": 5}),
        "y": alt.Y("y:Q", title=up, scale=alt.Scale(domain=[0, 1]), axis={"tickCount": 5}),
    }
    legend = alt.Legend(title=None, orient="bottom", columns=2, labelLimit=LABEL_WIDTH)
    scale = alt.Scale(scheme="tableau10" if len(lines) <= 10 else "tableau20")
    drawn = (
        alt.Chart(table(points))
        .mark_line(interpolate=shape)
        .encode(
            order="step:Q",
            color=alt.Color("model:N", sort=None, legend=legend, scale=scale),
            tooltip=["model:N", alt.Tooltip("x:Q", title=across), alt.Tooltip("y:Q", title=up)],
            **axes,
        )
    )
    chance = alt.Chart(table({"x": x, "y": y} for x, y in trivial)).encode(**axes)
    layers = [chance.mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1), drawn]
    # On a page the legend takes its room from the plot.
    return alt.LayerChart(layer=layers).properties(width=420, height=400 + 10 * len(lines))


def _evenly_along(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Points at even distances along the line, each with the one before, to keep the corners."""
    length = np.r_[0, np.hypot(np.diff(x), np.diff(y)).cumsum()]
    found = np.searchsorted(length, np.linspace(0, length[-1], POINTS))
    return np.unique(np.clip(np.r_[found - 1, found], 0, len(x) - 1))
