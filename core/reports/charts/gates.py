"""Charts of thresholds, guards and baselines."""

from collections.abc import Iterable, Mapping, Sequence

import altair as alt

from splitproof.core.common.text import plus_minus, rounded
from splitproof.core.gates.verdict import GATES, Judgement
from splitproof.core.reports.charts import style
from splitproof.core.reports.charts.style import colour_by, names_down
from splitproof.core.runs.baselines import COMPARED, Baseline
from splitproof.core.runs.figures import AMBER, BLUE, GREEN, GREY, INK, RED, WIDTH, table
from splitproof.core.runs.preview import GridPoint, GuardPoint

# Each outcome has a sign as well as a colour.
VERDICTS = {
    "ACCEPTED": ("✓", "Accepted", GREEN),
    "ACCEPTED_WITH_WAIVERS": ("w", "With waivers", BLUE),
    "INCOMPLETE": ("?", "Incomplete", AMBER),
    "REJECTED": ("✕", "Rejected", RED),
}
PAIRS = {
    "both": ("✓", "Both pass", GREEN),
    "open": ("?", "Undecided", GREY),
    "one": ("½", "One fails", AMBER),
    "none": ("✕", "Both fail", RED),
}
STATUSES = {
    "PASS": ("✓", "Pass", GREEN),
    "FAIL": ("✕", "Fail", RED),
    "NOT_CHECKED": ("?", "Not checked", AMBER),
    "NOT_APPLICABLE": ("·", "Not applicable", GREY),
}
Outcome = tuple[str, str, str]


def threshold_sweep(points: Sequence[GridPoint], gate: str) -> alt.LayerChart:
    """The gate's status, and the run's verdict, at each threshold."""
    cells = [
        (f"{point.thresholds[gate]:g}", row, outcome)
        for point in points
        for row, outcome in (
            ("This gate", STATUSES[point.statuses[gate]]),
            ("Verdict", VERDICTS[point.verdict]),
        )
    ]
    return _tiles(cells, f"Threshold of {GATES[gate].title}", None)


def threshold_map(
    points: Sequence[GridPoint], across: str, down: str, *, by_verdict: bool
) -> alt.LayerChart:
    """At each pair of thresholds, the run's verdict, or else what those two gates say."""

    def outcome(point: GridPoint) -> Outcome:
        if by_verdict:
            return VERDICTS[point.verdict]
        statuses = list(point.statuses.values())
        if fails := statuses.count("FAIL"):
            return PAIRS["none" if fails == 2 else "one"]
        return PAIRS["both" if statuses.count("PASS") == 2 else "open"]

    ordered = sorted(points, key=lambda p: (-p.thresholds[down], p.thresholds[across]))
    cells = [(f"{p.thresholds[across]:g}", f"{p.thresholds[down]:g}", outcome(p)) for p in ordered]
    key = VERDICTS if by_verdict else PAIRS
    return _tiles(cells, GATES[across].title, GATES[down].title, key.values())


def guard_frontier(points: Sequence[GuardPoint], title: str, current: float) -> alt.LayerChart:
    """The features and the signal that each value of a guard keeps."""
    data = table(point.model_dump() for point in points)
    base = alt.Chart(data).encode(
        x=alt.X("guard:Q", title=title).scale(type="sqrt"),
        tooltip=[
            "guard:Q",
            alt.Tooltip("kept:Q", title="features kept"),
            alt.Tooltip("signal_retention:Q", title="signal kept", format=".0%"),
        ],
    )
    kept = base.mark_line(interpolate="step-after", color=BLUE).encode(
        y=alt.Y("kept:Q", title="Features kept (solid)").axis(titleColor=BLUE, tickMinStep=1)
    )
    signal = base.mark_line(interpolate="step-after", color=AMBER, strokeDash=[5, 3]).encode(
        y=alt.Y("signal_retention:Q", title="Signal kept (dashed)")
        .scale(domain=[0, 1])
        .axis(format="%", titleColor=AMBER, grid=False)
    )
    layers = [kept, signal, style.marker(current, "now")]
    return alt.LayerChart(layer=layers, width=WIDTH, height=240).resolve_scale(y="independent")


def baseline_comparison(baselines: Sequence[Baseline], judgement: Judgement) -> alt.LayerChart:
    """Each split's mean for each measure, against this run's thresholds."""
    rows = []
    for gate in (GATES[name] for name in COMPARED):
        result = judgement.gates[gate.id]
        for baseline in baselines:
            mean, deviation = baseline.spread(gate.id)
            status = "NOT_CHECKED"
            if baseline.name == "this_run" or (mean is None and result.status == "NOT_APPLICABLE"):
                status = result.status
            elif mean is not None:
                status = "PASS" if gate.meets(mean, result.threshold) else "FAIL"
            sign, word, colour = STATUSES[status]
            text = "" if mean is None else rounded(mean, 3, result.threshold)
            text += plus_minus(deviation)
            text += "%" if text and gate.unit == "%" else ""
            cell = {"x": baseline.title, "y": gate.title, "outcome": word, "colour": colour}
            rows.append(cell | {"text": f"{sign}\u2002{text}"})
    across = alt.Axis(orient="top", labelAngle=0, labelLimit=140, labelOverlap=False, ticks=False)
    return _grid(rows, alt.X("x:N", title=None, sort=None, axis=across), None, None, 30)


def _tiles(
    cells: Sequence[tuple[str, str, Outcome]],
    across: str,
    down: str | None,
    key: Iterable[Outcome] = (),
) -> alt.LayerChart:
    rows = [
        {"x": x, "y": y, "text": sign, "outcome": f"{sign} {word}", "colour": colour}
        for x, y, (sign, word, colour) in cells
    ]
    legend = {f"{sign} {word}": colour for sign, word, colour in key}
    axis = alt.Axis(labelAngle=-45, labelOverlap=False, ticks=False, domain=False)
    x = alt.X("x:N", title=across, sort=None, axis=axis)
    return _grid(rows, x, down, legend, 21 if legend else 30)


def _grid(
    rows: list[dict[str, str]],
    x: alt.X,
    down: str | None,
    legend: Mapping[str, str] | None,
    step: int,
) -> alt.LayerChart:
    base = alt.Chart().encode(
        x=x.scale(paddingInner=0.04),
        y=names_down("y", dict.fromkeys(row["y"] for row in rows)).title(down),
        tooltip=[alt.Tooltip("outcome:N", title="Outcome")],
    )
    colour = colour_by("outcome", legend) if legend else alt.Color("colour:N", scale=None)
    tiles = base.mark_rect(opacity=0.32, height=step - 2, cornerRadius=2).encode(color=colour)
    signs = base.mark_text(color=INK, fontSize=12).encode(text="text:N")
    return alt.LayerChart(
        data=table(rows), layer=[tiles, signs], width=WIDTH, height=alt.Step(step)
    )
