"""Charts of models' scores."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import altair as alt
import numpy as np

from splitproof.core.models.metrics import TITLES, Curve
from splitproof.core.models.results import Bench, Result
from splitproof.core.models.tables import first_seeds
from splitproof.core.models.zoo import title
from splitproof.core.reports.charts.style import colour_by, heatmap
from splitproof.core.runs.figures import (
    AMBER,
    BLUE,
    GREY,
    INK,
    LABEL_WIDTH,
    MOST_COLUMNS_WITH_NUMBERS,
    table,
)

MOST_BARS = 20
MOST_DEVICES = 120
POINTS = 120
LOW_FPR = 0.01


def leaderboard(bench: Bench, metric: str = "macro_f1") -> alt.LayerChart:
    """A dot for each model, its interval where there is one, and a rule for the baseline."""
    rows = [
        {"model": title(one.model), "score": one.mean[metric]}
        | dict(zip(("low", "high"), one.intervals.get(metric, ()), strict=False))
        for one in bench.standings
    ]
    scale = alt.Scale(domain=[-1 if metric == "mcc" else 0, 1])
    across = alt.X("score:Q", title=TITLES[metric], scale=scale, axis=alt.Axis(tickCount=10))
    base = alt.Chart(table(rows)).encode(
        y=alt.Y("model:N", sort=None, title=None, axis=alt.Axis(labelLimit=LABEL_WIDTH)),
        tooltip=["model:N", alt.Tooltip("score:Q", format=".4f")],
    )
    layers = [base.mark_point(filled=True, size=110, opacity=1, color=BLUE).encode(x=across)]
    if any("low" in row for row in rows):
        whiskers = base.mark_rule(color=BLUE, strokeWidth=2)
        layers.append(whiskers.encode(x=alt.X("low:Q", title=TITLES[metric]), x2="high:Q"))
    if (trivial := bench.baseline[metric]) is not None:
        name = f"Always {bench.baseline_answer}"
        rule = alt.Chart(table([{"score": trivial, "name": name}])).encode(x=across)
        layers.append(rule.mark_rule(color=AMBER, strokeDash=[5, 4], strokeWidth=2))
        label = rule.mark_text(color=INK, y=0, dy=-8, align="right" if trivial > 0.5 else "left")
        layers.append(label.encode(text="name:N"))
    return alt.LayerChart(layer=layers).properties(width=620, height=alt.Step(30))


def confusion_matrix(
    labels: Sequence[str], counts: Sequence[Sequence[int]], shares: bool = False
) -> alt.LayerChart:
    """`shares` divides each row by its total. Counts with one more row end in "unknown"."""
    names = [*labels, "(unknown)"][: len(counts)]
    in_use = [n for at, n in enumerate(names) if sum(counts[at]) or any(r[at] for r in counts)]
    in_use = names if len(names) <= 3 else in_use
    # Among many classes, a linear scale would hide every error beside the largest class.
    is_large = len(in_use) > MOST_COLUMNS_WITH_NUMBERS and not shares
    cells = [
        (truth, called, count / sum(row) if shares else count)
        for truth, row in zip(names, counts, strict=True)
        for called, count in zip(names, row, strict=True)
        if sum(row) and called in in_use
    ]
    chart = heatmap(
        cells,
        row="Truth",
        column="Prediction",
        value="Share of row" if shares else "Rows",
        scale="log" if is_large else "linear",
        columns=in_use,
        domain=(0, 1) if shares else None,
        number_format=".1%" if shares else ",d",
    )
    return chart.properties(height=alt.Step(70)) if len(names) <= 3 else chart


def share_heatmap(bench: Bench, by: Literal["classes", "devices"]) -> alt.LayerChart:
    """The share of each class's or device's rows that each model got right."""
    cells = [
        (f"{share.name} ({share.rows:,})", title(model), share.correct / share.rows)
        for model, result in first_seeds(bench).items()
        for share in getattr(result, by)[:MOST_DEVICES]
    ]
    row = "Class (rows)" if by == "classes" else "Device (rows)"
    return heatmap(
        cells, row=row, column="Model", value="Right", domain=(0, 1), number_format=".1%"
    )


def training_curve(result: Result) -> alt.LayerChart:
    points = [
        {"epoch": number, "split": split, "loss": max(loss, 1e-9)}
        for number, epoch in enumerate(result.history, 1)
        for split, loss in (("train", epoch.loss), ("validation", epoch.validation_loss))
    ]
    epochs = alt.X("epoch:Q", title="Epoch", axis=alt.Axis(tickMinStep=1, format="d"))
    lines = (
        alt.Chart(table(points))
        .mark_line(point=True)
        .encode(
            x=epochs,
            y=alt.Y("loss:Q", title="Loss (log scale)").scale(type="log", nice=False, padding=12),
            color=colour_by("split", {"train": BLUE, "validation": AMBER}),
            tooltip=["epoch:Q", "split:N", alt.Tooltip("loss:Q", format=".4g")],
        )
    )
    kept = alt.Chart(table([{"epoch": result.best_epoch}])).mark_rule(color=INK, strokeDash=[4, 4])
    return alt.LayerChart(layer=[lines, kept.encode(x=epochs)]).properties(width=620, height=360)


def feature_bars(shares: dict[str, float], measure: str) -> alt.Chart:
    largest = sorted(shares.items(), key=lambda item: -item[1])[:MOST_BARS]
    return (
        alt.Chart(table({"feature": name, "share": share} for name, share in largest))
        .mark_bar(color=BLUE)
        .encode(
            x=alt.X("share:Q", title=measure, axis=alt.Axis(format="%", tickCount=5)),
            y=alt.Y("feature:N", sort=None, title=None, axis=alt.Axis(labelLimit=LABEL_WIDTH)),
            tooltip=["feature:N", alt.Tooltip("share:Q", format=".1%")],
        )
        .properties(width=620, height=alt.Step(22))
    )


def roc_curves(curves: Mapping[str, Curve], zoomed: bool = False) -> alt.LayerChart:
    edge = LOW_FPR if zoomed else 1
    lines = {}
    for name, curve in curves.items():
        false, true = (np.r_[0, n] / n[-1] for n in (curve.negatives, curve.positives))
        inside = false <= edge
        ends = np.r_[false[inside], edge], np.r_[true[inside], np.interp(edge, false, true)]
        lines[name] = ends
    return _curve_chart(
        lines, "False-positive rate", "Recall", edge, [(0, 0), (edge, edge)], "linear"
    )


def pr_curves(curves: Mapping[str, Curve], *, with_chance: bool = True) -> alt.LayerChart:
    lines, prevalence = {}, 0.0
    for name, curve in curves.items():
        precision = curve.positives / (curve.positives + curve.negatives)
        lines[name] = (
            np.r_[0, curve.positives / curve.positives[-1]],
            np.r_[precision[0], precision],
        )
        prevalence = float(precision[-1])
    trivial = [(0.0, prevalence), (1.0, prevalence)] if with_chance else []
    return _curve_chart(lines, "Recall", "Precision", 1, trivial, "step-before")


def _curve_chart(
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
