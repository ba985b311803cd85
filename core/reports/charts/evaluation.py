"""Charts of an evaluation by folds."""

from typing import Any, Literal

import altair as alt

from splitproof.core.common.text import BLANK, brief_score, span
from splitproof.core.evaluation.results import (
    LEVEL_TITLES,
    PROVEN_ROWS,
    ClassResult,
    Evaluation,
    LevelFolds,
    LevelResult,
)
from splitproof.core.models.metrics import TITLES
from splitproof.core.reports.charts.style import as_chart, colour_by, heatmap, names_down
from splitproof.core.runs.figures import (
    AMBER,
    BLUE,
    INK,
    RED,
    WIDTH,
    heatmap_spec,
    names_spec,
    nominal,
    number,
    table,
)

ClassMetric = Literal["recall", "precision", "f1"]
MOST_DEVICES = 20
MARKS = (
    f"* marks an unproven score, from under {PROVEN_ROWS} scored rows. {BLANK} marks no score: "
    "the level tests no such row without a twin, or, for precision, the model never gave that "
    "answer."
)
"""The key to `class_by_level`, for its caption."""


def loosest_first(evaluation: Evaluation, model: str) -> list[LevelResult]:
    """From random folds to the headline."""
    order = sorted(LEVEL_TITLES, key=lambda level: level == "strictest")
    return [one for level in order if (one := evaluation.result(level, model))]


def level_scores(evaluation: Evaluation, model: str) -> alt.LayerChart:
    """Each level's macro-F1 with its 95% interval, beside the figure with twins left in."""
    results = loosest_first(evaluation, model)
    colours = {"Without twins": BLUE, "With twins": AMBER}
    points, ranges = [], []
    for one in results:
        level, interval = LEVEL_TITLES[one.level], one.intervals.get("macro_f1")
        if interval:
            ranges.append({"level": level, "low": interval[0], "high": interval[1]})
        for kind, metrics, rows, around in (
            ("With twins", one.with_twins, one.rows, None),
            ("Without twins", one.metrics, one.scored_rows, interval),
        ):
            if (score := metrics["macro_f1"]) is not None:
                point = {"level": level, "kind": kind, "score": score, "rows": rows}
                points.append(point | {"interval": span(around) or BLANK})
    down = names_down("level", [LEVEL_TITLES[one.level] for one in results])
    across: dict[str, Any] = {
        "title": TITLES["macro_f1"],
        "scale": alt.Scale(domain=[0, 1]),
        "axis": alt.Axis(tickCount=5),
    }
    whiskers = (
        alt.Chart(table(ranges))
        .mark_rule(color=BLUE, strokeWidth=2)
        .encode(x=alt.X("low:Q", **across), x2="high:Q", y=down)
    )
    dots = (
        alt.Chart(table(points))
        .mark_point(filled=True, size=110, opacity=1)
        .encode(
            x=alt.X("score:Q", **across),
            y=down,
            color=colour_by("kind", colours),
            shape=alt.Shape("kind:N", title=None).scale(
                domain=list(colours), range=["circle", "diamond"]
            ),
            tooltip=[
                alt.Tooltip("level:N", title="Level"),
                alt.Tooltip("kind:N", title="Scored"),
                alt.Tooltip("score:Q", title=TITLES["macro_f1"], format=".3f"),
                alt.Tooltip("interval:N", title="95% interval"),
                alt.Tooltip("rows:Q", title="Rows", format=","),
            ],
        )
    )
    return alt.LayerChart(layer=[whiskers, dots]).properties(width=WIDTH, height=alt.Step(34))


def class_by_level(
    evaluation: Evaluation, model: str, metric: ClassMetric = "recall"
) -> alt.LayerChart:
    """Each class's score at each level, without twins. `MARKS` explains the marked cells."""
    results = loosest_first(evaluation, model)
    spec = heatmap_spec(
        [],
        row="Class",
        column="Level",
        value=TITLES[metric],
        domain=(0, 1),
        rows=evaluation.labels,
        columns=[LEVEL_TITLES[one.level] for one in results],
    )
    spec["data"] = table(
        {"row": name, "column": LEVEL_TITLES[one.level]} | _cell(one.classes.get(name), metric)
        for one in results
        for name in evaluation.labels
    )
    tooltip = [
        nominal("row", title="Class"),
        nominal("column", title="Level"),
        nominal("text", title=TITLES[metric]),
        nominal("interval", title="95% interval"),
        number("scored", title="Scored rows", format=","),
        number("trained", title="Training rows", format=","),
        nominal("proves", title="Proven at"),
    ]
    tiles, numbers = spec["layer"]
    tiles["encoding"]["tooltip"] = numbers["encoding"]["tooltip"] = tooltip
    # Level names that lie flat run into each other on a phone.
    angle = {"expr": f"width < {95 * len(results)} ? -45 : 0"}
    align = {"expr": f"width < {95 * len(results)} ? 'right' : 'center'"}
    tiles["encoding"]["x"]["axis"] |= {"labelAngle": angle, "labelAlign": align}
    tiles["transform"] = [{"filter": "isValid(datum.value)"}]
    numbers["encoding"]["text"] = nominal("text")
    return as_chart(spec)


def _cell(found: ClassResult | None, metric: ClassMetric) -> dict[str, Any]:
    """An unproven score gets no colour, so that a perfect score on three rows does not shine."""
    score = getattr(found, metric) if found and found.scored_rows else None
    is_proven = bool(found and found.is_proven)
    return {
        "value": score if is_proven else None,
        "text": BLANK if score is None else f"{brief_score(score)}{'' if is_proven else '*'}",
        "interval": span(found.intervals.get(metric) if found else None) or BLANK,
        "scored": found.scored_rows if found else 0,
        "trained": found.train_rows if found else 0,
        "proves": LEVEL_TITLES[found.level] if found and is_proven else "No level",
    }


def false_alarms(result: LevelResult) -> alt.LayerChart:
    """The share of benign rows that raised an alert, for the devices with the most alarms."""
    worst = sorted(result.false_alarms, key=lambda one: (-one.alarms, -one.rows))[:MOST_DEVICES]
    rows: list[dict[str, Any]] = [
        {
            "device": one.name,
            "share": one.alarms / one.rows,
            "count": f"{one.alarms:,} of {one.rows:,}",
        }
        for one in worst
        if one.rows
    ]
    down = names_spec("device", [row["device"] for row in rows])
    down["axis"]["labelLimit"] = 110  # One IPv6 address would leave a phone no room for the bars.
    base = alt.Chart(table(rows)).encode(
        y=alt.Y(**down),
        tooltip=[
            alt.Tooltip("device:N", title="Device"),
            alt.Tooltip("share:Q", title="False alarms", format=".1%"),
            alt.Tooltip("count:N", title="Benign rows"),
        ],
    )
    across = alt.X("share:Q", title="Benign rows that raised an alert")
    bars = base.mark_bar(color=RED).encode(
        x=across.scale(domain=[0, 1]).axis(format="%", tickCount=5)
    )
    counts = base.mark_text(align="left", dx=6, color=INK, fontSize=11).encode(
        x=alt.value("width"), text="count:N"
    )
    return alt.LayerChart(layer=[bars, counts]).properties(width=WIDTH, height=alt.Step(22))


def fold_rows(evaluation: Evaluation, level: LevelFolds) -> alt.LayerChart:
    """How many rows of each class each fold tests."""
    cells = [
        (name, str(number), fold.test_rows.get(name))
        for name in evaluation.labels
        for number, fold in enumerate(level.folds, 1)
    ]
    return heatmap(cells, row="Class", column="Fold", value="Rows", scale="log", number_format=",d")
