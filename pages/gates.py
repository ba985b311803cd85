import streamlit as st

from splitproof.pages.parts import gate_choices, gate_sliders, gate_sweeps, show, verdict
from splitproof.pages.parts.sealing import verdict_bar
from splitproof.pages.parts.whatif import View, require_view

TABS = {
    "Thresholds": gate_sliders.sliders,
    "Sweeps": gate_sweeps.sweeps,
    "Holdout choices": gate_choices.holdout_ranking,
    "Baselines": gate_choices.baselines,
}


@st.fragment
def live(view: View) -> None:
    view = view.again()
    verdict_bar(view)
    show.tabs(TABS, view)


show.heading("Gates", "What passes, and what if the rules were different?")
current = require_view()
verdict.strip(current.card, current.run, has_verdict=False)
live(current)
