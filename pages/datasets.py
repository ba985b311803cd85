import streamlit as st

from splitproof.cache import jobs
from splitproof.core.census.inspection import Inspection
from splitproof.core.census.origins import origin_of
from splitproof.pages.parts import dataset_editor, dataset_sources, dataset_summary, show, url
from splitproof.pages.parts.access import require_owner
from splitproof.pages.parts.text import plain
from splitproof.pages.parts.whatif import current_view

require_owner()
show.heading("Datasets", "What is in my data?")
dataset_sources.chooser()

if (job := jobs.find(url.get("unread") or "")) and job.state == "done":
    found = Inspection.model_validate(job.result)
    title = "Correct the columns' roles to go on"
    st.warning(plain(found.problem), title=title, icon=":material/edit:")
    dataset_editor.editor(found.card, job.request.commands[-1][1])
elif view := current_view():
    origin = origin_of(view.data_key)
    paths = origin.sources.get("data", ()) if origin else ()
    dataset_summary.summary(view, paths[0] if len(paths) == 1 else None)
