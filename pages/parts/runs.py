"""The run that all pages look at."""

from datetime import datetime
from typing import NoReturn

import streamlit as st

from splitproof.cache import runs
from splitproof.cache.runs import RunEntry, TrashEntry
from splitproof.core.common.errors import InputError
from splitproof.core.runs.run import Run
from splitproof.pages.parts import show, url, verdict
from splitproof.pages.parts.access import is_visitor, require_owner
from splitproof.pages.parts.text import option_labels, plain, real_name, shown


def listed() -> dict[str, RunEntry]:
    """Runs by their name in a link, newest first. A visitor's links hold aliases."""
    return {shown(name): entry for name, entry in runs.listed().items()}


def current_entry() -> RunEntry | None:
    known = runs.listed()
    return known.get(real_name(url.get("run") or "", known))


def current_run() -> Run | None:
    return runs.opened(entry) if (entry := current_entry()) else None


def require_run(*, may_be_changed: bool = False) -> Run:
    """The current run, under a line that names it. Without one, an empty state ends the page.

    A run that was changed gets no verdict, and ends the page too unless it `may_be_changed`.
    """
    if (run := current_run()) is None:
        without_run()
    try:
        with st.spinner("Verifying this run, once"):
            run.require_intact()
    except InputError as error:
        if not may_be_changed:
            raise
        verdict.run_header(run.card, run, has_verdict=False)
        show.error_message(error)
    else:
        verdict.run_header(run.card, run)
    return run


def without_run() -> NoReturn:
    trash = [] if is_visitor() else runs.deleted()
    if gone := next((entry for entry in trash if entry.path.name == url.get("run")), None):
        with st.container(border=True, horizontal_alignment="center"):
            st.subheader("This run is in the trash", anchor=False, text_alignment="center")
            advice = f"**{plain(gone.path.name)}** was deleted. The sidebar lists the other runs."
            st.caption(advice, text_alignment="center")
            restore_button("Undo", gone)
        st.stop()
    if url.get("run"):
        advice = "It was deleted or moved. The sidebar lists those that are left."
        show.empty("That run is not here", advice, "datasets", "Open a dataset")
    if is_visitor():
        show.empty("Nothing is shared yet", "The owner of this dashboard has not sealed a run.")
    if url.get("data"):
        advice = "Preview a split of this dataset, then seal it."
        show.empty("No sealed run yet", advice, "split", "Go to Split")
    show.empty("No run yet", "Try the demo, or open your own data.", "overview", "Get started")


def restore_button(text: str, entry: TrashEntry) -> None:
    if st.button(text, f"{text}:{entry.path.parent.name}", icon=":material/undo:"):
        require_owner()
        url.replace({"run": runs.restore(entry)})
        st.rerun()


def label(entry: RunEntry) -> str:
    return shown(f"{entry.path.name} · {sealed_at(entry)}")


def sealed_at(entry: RunEntry) -> str:
    return f"{datetime.fromtimestamp(entry.sealed):%d %b %H:%M}"


def picker() -> None:
    """For the sidebar. A view that names nothing opens the newest run."""
    known = listed()
    if not known:
        return
    looks_elsewhere = not is_visitor() and any(map(url.get, ("data", "unread", "job")))
    if not url.get("run") and not looks_elsewhere:
        url.change({"run": next(iter(known))})
    labels = option_labels({name: entry.path.name for name, entry in known.items()})
    names, name = list(known), shown(real_name(url.get("run") or "", known))
    # The browser holds on to a label, so the box is renewed when a namesake changes it.
    key = url.widget_key(f"run:{labels.get(name)}")
    st.selectbox(
        "Run",
        names,
        index=names.index(name) if name in known else None,
        format_func=labels.__getitem__,
        placeholder="Choose a run",
        key=key,
        on_change=lambda: url.replace({"run": st.session_state[key]}),
    )
    if name in known:
        place = None if is_visitor() else plain(known[name].path)
        st.caption(f"Sealed on {sealed_at(known[name])}", help=place)
