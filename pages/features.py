import streamlit as st

from splitproof.pages.parts import feature_guards, feature_views, show, verdict
from splitproof.pages.parts.sealing import verdict_bar
from splitproof.pages.parts.whatif import View, require_view

TABS = {
    "Selection": feature_views.selection,
    "Drift": feature_views.drift,
    "Frontier": feature_guards.frontier,
    "Correlation": feature_views.correlation,
    "Health": feature_views.health,
}


@st.fragment
def live(view: View) -> None:
    view = view.again()
    if view.is_given:
        st.caption("Nothing is selected in someone else's split: every column counts as used.")
    else:
        feature_guards.guards(view)
    verdict_bar(view)
    verdict.not_passing(view.judgement)
    show.tabs(TABS, view)


show.heading("Features", "What was kept, and why?")
current = require_view()
verdict.strip(current.card, current.run, has_verdict=False)
live(current)
