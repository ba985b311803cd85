"""Gates: each value against its threshold, and the verdict under other rules."""

import streamlit as st

from splitproof.cache import previews
from splitproof.core.common.text import listing, rounded
from splitproof.core.gates.gate import Gate, GateResult
from splitproof.core.gates.verdict import FAR, GATES
from splitproof.core.reports.charts import gates as charts
from splitproof.core.reports.charts.gates import baseline_comparison
from splitproof.core.runs.preview import GridPoint, threshold_grid
from splitproof.pages.parts import show, url, verdict
from splitproof.pages.parts.sealing import governed_split_button, verdict_bar
from splitproof.pages.parts.text import shown
from splitproof.pages.parts.verdict import amount
from splitproof.pages.parts.whatif import (
    THRESHOLD,
    WAIVER,
    View,
    holdout_picker,
    holdout_query,
    require_view,
    slider_values,
    url_binding,
)

KINDS = {
    "hard": "**Hard gates** :gray[· any failure rejects the run]",
    "advisory": "**Advisory gates** :gray[· a failure rejects the run unless it is waived]",
}
NOTES = (
    "Before repair is the value before twins went to quarantine. With holdouts also counts the "
    "holdout rows, which the gate leaves out. By chance is what shuffled rows would score. By "
    "construction means that the split was built to meet the gate; it is measured all the same."
)
ROUTES = {"device_level": "✓ By device", "row_level_fallback": "By row only", "none": "None"}


def main() -> None:
    show.heading("Gates", "What passes, and what if the rules were different?")
    current = require_view()
    verdict.run_header(current.card, current.run, has_verdict=False)
    live(current)


def sliders(view: View) -> None:
    for kind, title in KINDS.items():
        st.markdown(title, help=NOTES)
        for gate in GATES.values():
            if gate.kind == kind:
                with st.container(border=True, gap="xxsmall", key=f"gate-{gate.id}"):
                    _gate_row(view, gate, view.judgement.gates[gate.id])


def _gate_row(view: View, gate: Gate, result: GateResult) -> None:
    # Columns would add three blocks to each gate, and the browser redraws all at every step.
    row = st.container(
        horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"
    )
    state = verdict.badge(verdict.state_of(result))
    row.markdown(f"**{gate.title}**&ensp;{state}  \n:gray[:small[{gate.help}]]", width=380)
    figures = _figures(gate, result, view.measured.sample_rows is not None)
    row.markdown("  \n".join(figures), width=220)
    sealed = view.base.thresholds.get(gate.id, gate.default)
    row.select_slider(
        f"Threshold of {gate.title}",
        sorted({*slider_values(gate, result.value), sealed, result.threshold}),
        result.threshold,
        lambda threshold: verdict.limit(gate.id, threshold),
        label_visibility="collapsed",
        width=290,
        **url_binding(THRESHOLD + gate.id, sealed),
    )
    if result.status in ("FAIL", "NOT_CHECKED"):
        verdict.explanation(result)
    if result.status == "FAIL" and gate.kind == "advisory":
        _waiver(view, gate)


def _figures(gate: Gate, result: GateResult, is_estimate: bool) -> list[str]:
    if result.value is None:
        return [":gray[no value]"]
    low, high = result.bounds or (result.value, result.value)
    unit = f" {gate.unit.removesuffix('s' * (result.value == 1))}" if gate.unit.isalpha() else ""
    gap = abs(result.threshold - result.value)
    side = "to spare" if gate.meets(result.value, result.threshold) else "past the limit"
    notes = [f"{rounded(gap, 3)} {side}" if gap > 1e-12 else "at the limit"]
    if is_estimate and low < high < FAR:
        notes.append(f"range {amount(gate.id, low)} to {amount(gate.id, high)}")
    context = {"before repair": result.before_repair, "with holdouts": result.all_rows}
    notes += [
        f"{title}: {amount(gate.id, value)}"
        for title, value in (context | {"by chance": result.chance}).items()
        if value is not None and amount(gate.id, value) != amount(gate.id, result.value)
    ]
    if result.by_construction and result.status == "PASS":
        notes[0] = "by construction"
    lines = [f":gray[:small[{note}]]" for note in notes]
    return [f"**{verdict.gate_value(gate.id, result)}**{unit}&ensp;{lines[0]}", *lines[1:]]


def _waiver(view: View, gate: Gate) -> None:
    name = WAIVER + gate.id
    key, sealed = url.widget_key(name), view.base.waivers.get(gate.id, "")

    def record() -> None:
        reason = st.session_state[key].strip()
        url.put(name, None if reason == sealed else reason or " ")

    st.text_input(
        f"Waive {gate.title}",
        shown(view.config.waivers.get(gate.id, "")),
        max_chars=300,
        key=key,
        on_change=record,
        placeholder="To waive this gate, give your reason and press Enter",
        label_visibility="collapsed",
        icon=":material/edit_note:",
    )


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

    value = verdict.gate_value(across, view.judgement.gates[across])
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
        values = slider_values(GATES[name], view.judgement.gates[name].value)
        thinned = values[:: max(1, round(len(values) / size))]
        axes[name] = sorted({*thinned, values[-1], view.threshold(name)})
    return threshold_grid(view.measured, view.config, axes)


def holdout_ranking(view: View) -> None:
    if view.is_checked_split:
        st.caption("Their split is fixed. Build the governed split to try holdouts.")
        governed_split_button(view)
        return
    choices = previews.holdout_ranking(view.index_key, view.config)
    if not choices:
        st.caption("Nothing can be held out: a detector needs an attack class to train on.")
        return
    holdout_picker(view)
    st.caption(
        "Each class and family as the only holdout, most feasible first. Routed by device, a "
        "holdout comes only from devices that training never saw. Select a row to preview it."
    )
    key = url.widget_key("ranking")

    def preview_selected() -> None:
        for row in st.session_state[key].selection.rows:
            url.change({"holdout": holdout_query(view, choices[row].classes)})

    show.table(
        (
            {
                "Holdout": choice.name + " (family)" * choice.is_family,
                "Routing": ROUTES[choice.mode],
                "Rows": choice.rows,
                "Devices": choice.devices,
                "Fixed in test": choice.forced_share,
                "Blocked by": listing(choice.blocked_by, 3),
            }
            for choice in choices
        ),
        column_config={
            "Holdout": st.column_config.Column(width="medium"),
            "Fixed in test": st.column_config.ProgressColumn(
                format="percent", max_value=1, help="The share of all rows that must go to test."
            ),
            "Blocked by": st.column_config.Column(
                help="Known classes that routing by device would leave with too few training rows."
            ),
        },
        key=key,
        on_select=preview_selected,
        selection_mode="single-row",
        height="content" if len(choices) < 40 else 700,
    )


def baselines(view: View) -> None:
    if (run := view.run) is None:
        st.caption("Baselines read every row, so they come with the sealed run.")
        return
    st.caption(
        "The sealed run beside the splits that people usually make, through the same measures and "
        "at the sealed thresholds. The usual splits keep every numeric column, identifiers "
        "included; ± is the deviation over their seeds."
    )
    found = run.context.baselines
    show.chart(lambda: baseline_comparison(found, run.judgement), "Baselines", view.key)
    if (rows := found[0].feature_rows) < run.measurements.split.rows.total:
        st.caption(f"The baselines' FDSS and DFDI come from a sample of {rows:,} rows.")


@st.fragment
def live(view: View) -> None:
    view = view.again()
    verdict_bar(view)
    show.tabs(TABS, view)


TABS = {
    "Thresholds": sliders,
    "Sweeps": sweeps,
    "Holdout choices": holdout_ranking,
    "Baselines": baselines,
}

if __name__ == "__main__":
    main()
