"""All runs, and the harness's findings on the current one."""

from datetime import datetime
from pathlib import Path
from typing import Any

import streamlit as st

from splitproof.cache import jobs, runs
from splitproof.cache.runs import Listed
from splitproof.core.common.errors import InputError, listing
from splitproof.core.evidence.manifest import MANIFEST
from splitproof.core.evidence.run import Run
from splitproof.pages.parts import show, url, verdict
from splitproof.pages.parts.access import is_visitor, require_owner
from splitproof.pages.parts.job_panel import job_button
from splitproof.pages.parts.runs import current_entry, sealed_at
from splitproof.pages.parts.text import plain, words

MOST_RUNS = 50


def history(run: Run) -> None:
    entries, key = list(runs.listed().values())[:MOST_RUNS], url.widget_key("history")

    def open_selected() -> None:
        for row in st.session_state[key].selection.rows:
            url.replace({"run": entries[row].name})

    st.caption("The newest runs in the workspace and the data folders. Select one to open it.")
    show.table(map(_row, entries), key=key, on_select=open_selected, selection_mode="single-row")
    entry = current_entry()
    if entry and entry.is_in_workspace and not is_visitor():
        with st.popover("Delete this run", icon=":material/delete:"):
            st.markdown(f"Delete **{plain(entry.name)}** with its models and probes?")
            is_asked = st.button("Delete for good", type="primary")
        if is_asked:  # Not in a callback, whose refusal would replace the whole page.
            _delete(entry)


def verification(run: Run) -> None:
    st.caption(
        "The harness recomputes the run from its own files, so an edited threshold, a moved row "
        "or a missing file fails, even if the manifest was updated to match."
    )
    topic = f"verify:{run.path}:{run.manifest.created}"
    job = job_button("Verify this run", topic, ["verify", run.path]) or jobs.latest(topic)
    if job is None or job.state != "done":
        if is_visitor():
            st.caption("The owner has not verified this run here.")
        return
    when = f"Verified on {datetime.fromtimestamp(job.request.started):%d %b at %H:%M}."
    if job.result["intact"] and _has_changed_since(run, job.request.started):
        st.warning(when, title="Its files have changed since", icon=":material/help:")
        return
    if job.result["intact"]:
        st.success(when, title="Intact", icon=":material/verified:")
    else:
        st.error(f"{when} Do not rely on this run.", title="Not intact", icon=":material/block:")
    contracts = job.result["contracts"]
    st.table(
        {
            "Contract": [plain(words(name)) for name in contracts],
            "Status": [verdict.badge(one["status"]) for one in contracts.values()],
            "Why": [plain(one["reason"]) for one in contracts.values()],
        },
        border="horizontal",
    )


def _has_changed_since(run: Run, moment: float) -> bool:
    try:
        files = [run.path / name for name in [MANIFEST, *run.manifest.artifacts]]
        # A file that is moved or unpacked into place keeps an older mtime, but not its ctime.
        return any(max(one.st_mtime, one.st_ctime) > moment for one in map(Path.stat, files))
    except OSError:
        return True


def _row(entry: Listed) -> dict[str, Any]:
    row = {"Run": entry.path.name, "Sealed": sealed_at(entry)}
    try:
        run = runs.opened(entry)
        return row | {
            "Dataset": run.card.name + " (synthetic)" * run.card.synthetic,
            "Split": run.measurements.split.kind,
            "Holdouts": listing(run.holdouts, 3),
            "Verdict": verdict.headline(run.judgement),
        }
    except InputError as error:
        return row | {"Dataset": "", "Split": "", "Holdouts": "", "Verdict": str(error)}


def _delete(entry: Listed) -> None:
    require_owner()
    runs.delete(entry)
    url.replace({})
    st.rerun()
