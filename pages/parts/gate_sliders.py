"""Each gate's value against its threshold."""

import math

import streamlit as st

from splitproof.core.charts.style import rounded
from splitproof.core.gates.catalog import GATES
from splitproof.core.gates.gate import Gate, GateResult
from splitproof.core.gates.verdict import FAR
from splitproof.pages.parts import url, verdict
from splitproof.pages.parts.text import shown
from splitproof.pages.parts.verdict import amount
from splitproof.pages.parts.whatif import THRESHOLD, WAIVER, View, bound

KINDS = {
    "hard": "**Hard gates** :gray[· any failure rejects the run]",
    "advisory": "**Advisory gates** :gray[· a failure rejects the run unless it is waived]",
}
NOTES = (
    "Before repair is the value before twins went to quarantine. With holdouts also counts the "
    "holdout rows, which the gate leaves out. By chance is what shuffled rows would score. By "
    "construction means that the split was built to meet the gate; it is measured all the same."
)
RUNGS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)


def stops(gate: Gate, *also: float | None) -> list[float]:
    """A slider's thresholds, reaching past `also`. Limits near zero get steps that grow."""
    low, high, step = gate.slider
    high = max([high, *(1.25 * x for x in also if x and x > high)])
    if gate.goal == "max" and not gate.unit.startswith("feat"):
        values = [low + n * step for n in range(round((gate.slider[1] - low) / step) + 1)]
    else:
        powers = range(math.floor(math.log10(step)), math.ceil(math.log10(high)) + 1)
        values = [low, *(rung * 10.0**power for power in powers for rung in RUNGS)]
        values = [x for x in values if x == low or (step <= x <= high and (step < 1 or x % 1 == 0))]
    return sorted({round(float(x), 10) for x in [*values, gate.default]})


def sliders(view: View) -> None:
    for kind, title in KINDS.items():
        st.markdown(title, help=NOTES)
        for gate in GATES.values():
            if gate.kind == kind:
                with st.container(border=True, gap="xxsmall", key=f"gate-{gate.id}"):
                    _row(view, gate, view.judgement.gates[gate.id])


def _row(view: View, gate: Gate, result: GateResult) -> None:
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
        sorted({*stops(gate, result.value), sealed, result.threshold}),
        result.threshold,
        lambda threshold: verdict.limit(gate.id, threshold),
        label_visibility="collapsed",
        width=290,
        **bound(THRESHOLD + gate.id, sealed),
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
    return [f"**{verdict.reading(gate.id, result)}**{unit}&ensp;{lines[0]}", *lines[1:]]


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
