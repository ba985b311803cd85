import streamlit as st

from splitproof.cache.runs import data_roots
from splitproof.core.transfer.results import list_crosses
from splitproof.pages.parts import cross_form, cross_results, show
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.model_store import pick_stored

show.heading("Cross-dataset", "Does a detector still work on other people's traffic?")
studies = list_crosses(*data_roots())
job = None if is_visitor() else cross_form.form(is_first=not studies)
if studies:
    cross_results.present(pick_stored("cross", "Results", studies, cross_results.describe, job))
elif is_visitor():
    show.empty("No matrix yet", "The owner of this dashboard has not built one.")
elif not (job and job.state == "running"):
    st.caption("No matrix has been built yet. Choose two or more datasets above.")
