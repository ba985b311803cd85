"""The guards that decide which features are kept, and what loosening them buys."""

from typing import Literal

import streamlit as st

from splitproof.core.charts import leakage
from splitproof.core.charts.gates import guard_frontier
from splitproof.core.features.suggestion import suggest_guards
from splitproof.core.gates.catalog import GATES
from splitproof.core.gates.gate import plural
from splitproof.core.planning.whatif import guard_sweep
from splitproof.core.probes.stored import load_probes
from splitproof.pages.parts import show, url
from splitproof.pages.parts.gate_sliders import stops
from splitproof.pages.parts.sealing import govern_button
from splitproof.pages.parts.text import plain
from splitproof.pages.parts.whatif import GUARD, View, bound

Name = Literal["dfdi", "fdss", "missing"]
GUARDS: dict[Name, tuple[str, str, list[float]]] = {
    "dfdi": (
        "Device guard",
        "Drops a feature whose normalised mutual information (NMI) with the device is this far "
        "above chance.",
        stops(GATES["dfdi"]),
    ),
    "fdss": (
        "Drift guard",
        "Drops a feature that drifts this much from train to validation.",
        stops(GATES["fdss"], 1.6),
    ),
    "missing": (
        "Missing guard",
        "Drops a feature that is missing on this share of train.",
        [step / 20 for step in range(21)],
    ),
}


def guards(view: View) -> None:
    config, base = view.config, view.base
    with st.container(border=True):
        *columns, last = st.columns([3, 3, 3, 2], gap="medium")
        for column, (name, (title, about, values)) in zip(columns, GUARDS.items(), strict=True):
            now, sealed = getattr(config.guards, name), getattr(base.guards, name)
            choices = sorted({*values, now, sealed})
            column.select_slider(
                title, choices, now, "{:.10g}".format, help=about, **bound(GUARD + name, sealed)
            )
        # Streamlit lets a number be cleared only if its `value` is None.
        tie = bound("max_features", base.max_features)
        st.session_state.setdefault(tie["key"], config.max_features)
        about = "Keeps only the best of the features within every guard. Empty keeps them all."
        last.number_input("Keep at most", 1, value=None, placeholder="All", help=about, **tie)
        _suggestions(view)


def _suggestions(view: View) -> None:
    found = suggest_guards(view.measured.features, view.config.guards)
    if not found:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "Train and validation suggest",
            width="content",
            help="The mildest guards that keep this share of the best feature's label "
            "information. Test is not consulted. The gates then show the price.",
        )
        for one in found:
            values = {GUARD + name: str(value) for name, value in one.guards}
            st.button(
                f"{one.signal_retention:.0%} of the signal, {plural(one.kept, 'feature')}",
                key=one.options,
                help=f"Device guard {one.guards.dfdi:g}, drift guard {one.guards.fdss:g}",
                on_click=url.change,
                args=(values,),
            )


def frontier(view: View) -> None:
    if view.is_given:
        st.caption("Guards belong to a governed split.")
        govern_button(view)
        return
    st.caption(
        "What each guard keeps as it moves, with the others fixed. Signal is the best kept "
        "feature's label information, as a share of the best candidate's."
    )
    names: tuple[Name, ...] = ("dfdi", "fdss")
    for column, name in zip(st.columns(2, gap="medium"), names, strict=True):
        with column:
            _sweep(view, name)
    probes = load_probes(view.run) if view.run else None
    if probes and (points := probes["frontier"].frontier):
        show.section("With a model", "The sealed split's validation macro-F1, by guards.")
        show.chart(lambda: leakage.frontier(points), "Validation score against features kept")
    elif probes:
        st.caption(f"No model was scored. {plain(probes['frontier'].message)}")
    else:
        label = "Run the probes to add a model's validation score"
        st.page_link(show.page_file("leakage"), label=label, icon=":material/arrow_forward:")


def _sweep(view: View, name: Name) -> None:
    now = getattr(view.config.guards, name)
    title, _, choices = GUARDS[name]
    values = sorted({*choices[::2], now})
    show.chart(
        lambda: guard_frontier(guard_sweep(view.measured, view.config, name, values), title, now),
        f"Features and signal kept as the {name} guard moves",
        view.key,
    )
