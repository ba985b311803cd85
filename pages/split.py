import streamlit as st

from splitproof.pages.parts import show, split_controls, split_preview, verdict
from splitproof.pages.parts.sealing import govern_button, verdict_bar
from splitproof.pages.parts.whatif import require_view

show.heading("Split", "How should it be split?")
view = require_view()
verdict.strip(view.card, view.run, has_verdict=False)
if view.is_given:
    st.caption("This split is judged as it was given. A governed one can be tuned here.")
    govern_button(view)
else:
    split_controls.controls(view)
above = st.container()
split_preview.preview(view.facts)
# The verdict waits for the features' measures, so it is drawn last.
with above:
    verdict_bar(view)
    verdict.not_passing(view.judgement)
