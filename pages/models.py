import streamlit as st

from splitproof.pages.parts import model_results, model_training, show
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.model_store import pick_stored, stored_benches
from splitproof.pages.parts.runs import require_run

show.heading("Models", "How good is a detector here?")
run = require_run()
benches = stored_benches(run.path)
job = None if is_visitor() else model_training.form(run, is_first=not benches)
if benches:
    model_results.present(pick_stored("bench", "Results", benches, model_results.describe, job))
elif is_visitor():
    show.empty("No model yet", "The owner of this run has not trained one.")
elif not (job and job.state == "running"):
    st.caption("No model has been trained on this run yet. Choose some above and train them.")
