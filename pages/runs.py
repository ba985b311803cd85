"""Runs: downloads, verification, comparison, the history and the trash."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import streamlit as st

from splitproof.cache import jobs, runs
from splitproof.cache.runs import RunEntry
from splitproof.core.common.errors import InputError
from splitproof.core.common.text import listing, words
from splitproof.core.gates.verdict import GATES, PARTS
from splitproof.core.runs.manifest import MANIFEST
from splitproof.core.runs.run import Run
from splitproof.pages.parts import show, url, verdict
from splitproof.pages.parts.access import is_visitor, require_owner
from splitproof.pages.parts.downloads import download_panel
from splitproof.pages.parts.job_panel import job_button
from splitproof.pages.parts.runs import (
    current_entry,
    label,
    listed,
    require_run,
    restore_button,
    sealed_at,
)
from splitproof.pages.parts.text import option_labels, plain, shown
from splitproof.pages.parts.whatif import url_binding

MOST_RUNS = 50


def main() -> None:
    show.heading("Runs", "What can I hand over?")
    if current_entry() is None:
        deleted_runs()
    show.tabs(TABS, require_run(may_be_changed=True))


def history(run: Run) -> None:
    entries, key = list(listed().values())[:MOST_RUNS], url.widget_key("history")

    def open_selected() -> None:
        for row in st.session_state[key].selection.rows:
            url.replace({"run": shown(entries[row].name)})

    st.caption("The newest runs in the workspace and the data folders. Select one to open it.")
    show.table(
        map(_history_row, entries), key=key, on_select=open_selected, selection_mode="single-row"
    )
    entry = current_entry()
    if entry and entry.is_in_workspace and not is_visitor():
        _delete_button(entry)
    deleted_runs()


def _delete_button(entry: RunEntry) -> None:
    # The keys name this very run, so a late or second click cannot land on the next one shown.
    key = f"delete:{entry.name}:{entry.written}"
    with st.popover("Delete this run", icon=":material/delete:", key=key):
        st.markdown(f"Delete **{plain(entry.name)}** with all its results?")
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
        "Verifying recomputes the run from its own files, so an edited threshold, a moved row "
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
    if hashed := job.result.get("only_hashed"):
        st.caption(f"Only hashed, not computed again: {plain('; '.join(hashed))}.")


def _has_changed_since(run: Run, moment: float) -> bool:
    try:
        files = [run.path / name for name in [MANIFEST, *run.manifest.artifacts]]
        # A file that is moved or unpacked into place keeps an older mtime, but not its ctime.
        return any(max(one.st_mtime, one.st_ctime) > moment for one in map(Path.stat, files))
    except OSError:
        return True


def _history_row(entry: RunEntry) -> dict[str, Any]:
    row = {"Run": entry.path.name, "Sealed": sealed_at(entry)}
    try:
        run = runs.opened(entry)
        return row | {
            "Dataset": run.card.name + " (synthetic)" * run.card.synthetic,
            "Split": run.measurements.split.kind,
            "Holdouts": listing(run.holdouts, 3),
            **{PARTS[part].title: words(answer) for part, answer in run.judgement.summary},
            "Verdict": verdict.headline(run.judgement),
        }
    except InputError as error:
        blank = ["Dataset", "Split", "Holdouts", *(part.title for part in PARTS.values())]
        return row | dict.fromkeys(blank, "") | {"Verdict": str(error)}


def compare(run: Run) -> None:
    others = {name: entry for name, entry in listed().items() if entry.path != run.path}
    if not others:
        st.caption("There is only one run. Change a setting on Split or Gates and seal another.")
        return
    names = list(others)
    start = names.index(asked) if (asked := url.get("versus")) in names else 0
    labels = option_labels({name: label(entry) for name, entry in others.items()})
    name = st.selectbox(
        "Compare with", names, start, labels.__getitem__, width=380, **url_binding("versus")
    )
    other = runs.opened(others[name])
    ours, theirs = _facts(run, other), _facts(other, run)
    st.table(
        {
            " ": [f"**{row}**" if ours[row] != theirs[row] else f":gray[{row}]" for row in ours],
            f"This run: {plain(run.path.name)}": list(ours.values()),
            f"Other run: {plain(other.path.name)}": list(theirs.values()),
        },
        border="horizontal",
    )
    st.caption("Rows that differ are in bold.")


def _facts(run: Run, other: Run) -> dict[str, str]:
    split, config, kept = run.measurements.split, run.config, run.measurements.retained
    guards = run.measurements.guards or ()
    alone = [name for name in kept if name not in other.measurements.retained]
    texts = {
        "Dataset": run.card.name + " (synthetic)" * run.card.synthetic,
        "Split": f"{split.kind}, seed {config.seed}" if run.kind == "audit" else "as given",
        "Holdouts": listing(run.holdouts) or "none",
        "Train / validation / test / quarantine": " / ".join(f"{n:,}" for _, n in split.rows),
        "Guards": ", ".join(f"{name} {value:g}" for name, value in guards) or "none",
        "Features kept": f"{len(kept):,}",
        "Kept only here": listing(alone) or "none",
    }
    qualified = f"{verdict.badge(run.verdict)} {plain(verdict.qualifiers(run.judgement))}"
    facts = {PARTS[part].title: verdict.badge(answer) for part, answer in run.judgement.summary}
    facts |= {"Verdict": qualified} | {row: plain(text) for row, text in texts.items()}
    for name, result in run.judgement.gates.items():
        facts[GATES[name].title] = (
            f"{verdict.badge(verdict.state_of(result))}&ensp;{verdict.gate_value(name, result)}"
            f"&ensp;:gray[needs {verdict.limit(name, result.threshold)}]"
        )
    return facts


TABS: dict[str, Callable[[Run], object]] = {
    "Hand over": download_panel,
    "Verify": verification,
    "Compare": compare,
    "History": history,
}

if __name__ == "__main__":
    main()
