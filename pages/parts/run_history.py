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
from splitproof.pages.parts.runs import current_entry, listed, restore_button, sealed_at
from splitproof.pages.parts.text import plain, shown, words

MOST_RUNS = 50


def history(run: Run) -> None:
    entries, key = list(listed().values())[:MOST_RUNS], url.widget_key("history")

    def open_selected() -> None:
        for row in st.session_state[key].selection.rows:
            url.replace({"run": shown(entries[row].name)})

    st.caption("The newest runs in the workspace and the data folders. Select one to open it.")
    show.table(map(_row, entries), key=key, on_select=open_selected, selection_mode="single-row")
    entry = current_entry()
    if entry and entry.is_in_workspace and not is_visitor():
        _delete_button(entry)
    deleted_runs()


def _delete_button(entry: Listed) -> None:
    # The keys name this very run, so a late or second click cannot land on the next one shown.
    key = f"delete:{entry.name}:{entry.written}"
    with st.popover("Delete this run", icon=":material/delete:", key=key):
        st.markdown(f"Delete **{plain(entry.name)}** with its models and probes?")
        st.caption(f"You can restore it for {runs.DAYS_IN_TRASH} days.")
        is_asked = st.button("Move to the trash", f"confirm-{key}", type="primary")
    if is_asked:  # Not in a callback, whose refusal would replace the whole page.
        require_owner()
        runs.delete(entry)
        url.replace({"run": entry.name})  # The view stays on it, to offer the way back.
        st.rerun()


def deleted_runs() -> None:
    if is_visitor() or not (entries := runs.deleted()):
        return
    with st.expander(f"Trash ({len(entries)})", icon=":material/delete:"):
        st.caption(f"Deleted runs are kept for {runs.DAYS_IN_TRASH} days.")
        for entry in entries:
            with st.container(horizontal=True, vertical_alignment="center"):
                when = f"{datetime.fromtimestamp(entry.when):%d %b %H:%M}"
                st.markdown(f"**{plain(entry.path.name)}**&ensp;:gray[deleted on {when}]")
                restore_button("Restore", entry)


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
