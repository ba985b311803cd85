"""Charts of the leakage probes."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from splitproof.core.probes.results import FrontierPoint, Step
from splitproof.core.reports.charts.style import colour_by
from splitproof.core.runs.figures import (
    AMBER,
    BLUE,
    BLUE_RAMP,
    GREEN,
    GREY,
    INK,
    LABEL_WIDTH,
    RED,
    table,
)
from splitproof.core.splits.statistics import ClassFacts

_BARS = {"Score": BLUE, "Lost": RED, "Regained": GREEN, "Other split": GREY}
_SUBTOTALS = {"twins": "Score with all features", "safe": "Score with safe features"}
MOST_CLASSES = 30


def waterfall(steps: Sequence[Step]) -> alt.LayerChart:
    """The random split's score, what each step takes or gives back, and the scores in between."""
    bars: list[dict[str, Any]] = []

    def add(title: str, kind: str, start: float, step: Step) -> None:
        is_change = kind in ("Lost", "Regained")
        change = f"{step.score - start:+.2f}".replace("-0.00", "0.00").replace("+0.00", "0.00")
        bars.append(
            {
                "step": title,
                "kind": kind,
                "start": start,
                "end": step.score,
                "right": max(start, step.score),
                "label": change.replace("-", "\N{MINUS SIGN}")
                if is_change
                else f"{step.score:.2f}",
                "score": f"{step.score:.3f} ± {step.margin:.3f}",
                "rows": step.test_rows,
            }
        )

    before, *later = [step for step in steps if step.cumulative]
    add(before.title, "Score", 0, before)
    for step in later:
        add(step.title, "Lost" if step.score < before.score else "Regained", before.score, step)
        if step.code in _SUBTOTALS:
            add(_SUBTOTALS[step.code], "Score", 0, step)
        before = step
    for step in steps:
        if not step.cumulative:
            add(step.title, "Other split", 0, step)
    kinds = {kind: colour for kind, colour in _BARS.items() if any(b["kind"] == kind for b in bars)}
    across = alt.Axis(title="Macro-F1", values=[0, 0.2, 0.4, 0.6, 0.8, 1], format=".1f")
    scale = alt.Scale(domain=[0, 1.08], nice=False)
    down = alt.Axis(title=None, labelLimit=LABEL_WIDTH, ticks=False, domain=False, labelPadding=8)
    base = alt.Chart().encode(
        y=alt.Y("step:N", scale=alt.Scale(domain=[bar["step"] for bar in bars]), axis=down),
        tooltip=[
            alt.Tooltip("step:N", title="Step"),
            alt.Tooltip("score:N", title="Macro-F1"),
            alt.Tooltip("rows:Q", title="Test rows", format=","),
        ],
    )
    layers = [
        base.mark_bar(size=24, cornerRadius=2).encode(
            x=alt.X("start:Q", scale=scale, axis=across), x2="end:Q", color=colour_by("kind", kinds)
        ),
        base.mark_tick(size=30, thickness=1.5, color=INK, opacity=0.6).encode(x="end:Q"),
        base.mark_text(align="left", dx=7, fontWeight=600, fontSize=13, color=INK).encode(
            x="right:Q", text="label:N"
        ),
    ]
    return alt.LayerChart(data=table(bars), layer=layers, height=alt.Step(36), width=620)


def twins_per_class(classes: Sequence[ClassFacts]) -> alt.Chart:
    """The share of each class's test rows with a twin in train, before any quarantine."""
    twinned = [entry for entry in classes if entry.test_twins]
    twinned.sort(key=lambda entry: -entry.test_twins / entry.assigned_test_rows)
    colours = {"Same label": AMBER, "Another label": RED}
    bars = [
        {
            "class": f"{entry.name} ({entry.assigned_test_rows:,})",
            "kind": kind,
            "rows": rows,
            "share": rows / entry.assigned_test_rows,
        }
        for entry in twinned[:MOST_CLASSES]
        for kind, rows in zip(
            colours,
            (entry.test_twins - entry.conflicting_twins, entry.conflicting_twins),
            strict=True,
        )
    ]
    return (
        alt.Chart(table(bars), height=alt.Step(20), width=620)
        .mark_bar()
        .encode(
            x=alt.X("share:Q", title="Test rows with a twin in train", axis=alt.Axis(format="~%")),
            y=alt.Y(
                "class:N",
                title="Class (test rows)",
                sort=None,
                axis=alt.Axis(labelLimit=LABEL_WIDTH),
            ),
            color=colour_by("kind", colours),
            tooltip=["class:N", "kind:N", "rows:Q", alt.Tooltip("share:Q", format=".1%")],
        )
    )


def frontier(points: Sequence[FrontierPoint]) -> alt.LayerChart:
    """Validation macro-F1 and features kept for each pair of guards. The run's is outlined."""
    cells = [
        point.model_dump() | {"label": f"{point.score:.2f}", "kept": f"{point.features} kept"}
        for point in points
    ]

    def axis(ceiling: float) -> alt.Axis:
        name = f"datum.value == {ceiling} ? 'off' : datum.label"
        return alt.Axis(labelExpr=name, labelAngle=0, ticks=False, domain=False, labelPadding=6)

    base = alt.Chart().encode(
        x=alt.X("fdss:O", title="Drift guard (fdss)", axis=axis(2)),
        y=alt.Y("dfdi:O", title="Device guard (dfdi)", axis=axis(1)),
        tooltip=["dfdi:Q", "fdss:Q", "features:Q", alt.Tooltip("score:Q", format=".3f")],
    )
    shade = alt.Scale(domain=[0, 1], range=BLUE_RAMP, interpolate="rgb")
    ink = alt.when(alt.datum.score > 0.65).then(alt.value("white")).otherwise(alt.value(INK))
    layers = [
        base.mark_rect().encode(color=alt.Color("score:Q", scale=shade, legend=None)),
        base.mark_rect(filled=False, stroke=AMBER, strokeWidth=3).transform_filter(
            alt.datum.is_current
        ),
        base.mark_text(dy=-7, fontSize=14, fontWeight=600).encode(text="label:N", color=ink),
        base.mark_text(dy=10, fontSize=11).encode(text="kept:N", color=ink),
    ]
    return alt.LayerChart(data=table(cells), layer=layers, height=alt.Step(50), width=620)
