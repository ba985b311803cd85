"""The verdict over whole ranges of thresholds."""

import streamlit as st

from splitproof.core.charts import gates as charts
from splitproof.core.gates.catalog import GATES
from splitproof.core.planning.whatif import GridPoint, threshold_grid
from splitproof.pages.parts import show, verdict
from splitproof.pages.parts.gate_sliders import stops
from splitproof.pages.parts.whatif import View


def sweeps(view: View) -> None:
    first, second, colouring = st.columns(3, vertical_alignment="bottom")
    names = list(GATES)
    across = first.selectbox("Sweep this gate", names, names.index("fdss"), _title)
    others = [name for name in names if name != across]
    start = others.index("dfdi" if across != "dfdi" else "fdss")
    down = second.selectbox("Against this gate", others, start, _title)
    by_verdict = colouring.toggle(
        "Show the whole verdict", help="Off, the map shows only what these two gates say."
    )

    value = verdict.reading(across, view.judgement.gates[across])
    show.section("One threshold", f"The value is {value}. ✓ passes, ✕ fails, ? is undecided.")
    show.chart(
        lambda: charts.threshold_sweep(_grid(view, {across: 22}), across),
        "Status at each threshold",
        *(view.key, across),
    )
    show.section("Two thresholds", "All other thresholds stay as you have set them.")
    show.chart(
        lambda: charts.threshold_map(
            _grid(view, {across: 22, down: 14}), across, down, by_verdict=by_verdict
        ),
        "Pass and fail at each pair of thresholds",
        *(view.key, across, down, by_verdict),
    )


def _title(name: str) -> str:
    return GATES[name].title


def _grid(view: View, sizes: dict[str, int]) -> tuple[GridPoint, ...]:
    axes = {}
    for name, size in sizes.items():
        values = stops(GATES[name], view.judgement.gates[name].value)
        thinned = values[:: max(1, round(len(values) / size))]
        axes[name] = sorted({*thinned, values[-1], view.threshold(name)})
    return threshold_grid(view.measured, view.config, axes)
