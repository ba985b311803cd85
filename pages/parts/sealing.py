"""From a preview to a sealed run."""

from collections.abc import Sequence

import streamlit as st

from splitproof.cache import runs
from splitproof.cache.jobs import Command
from splitproof.core.census.origins import origin_of
from splitproof.core.datasets.options import ReadOptions
from splitproof.core.gates.measurements import Measurements
from splitproof.pages.parts import show, verdict
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.commands import Words, audit_words, reading_words, rule_words
from splitproof.pages.parts.job_panel import start_and_follow
from splitproof.pages.parts.whatif import View, discard


def sealing(name: str, command: Command) -> Command:
    """The command, with a new folder in the workspace as its output."""
    return [*command, "--out", runs.free_folder(name, command)]


def seal(title: str, name: str, command: Command, first: Sequence[Command] = ()) -> None:
    folder = runs.free_folder(name, command)
    start_and_follow(title, *first, [*command, "--out", folder], run=folder.name)


def verdict_bar(view: View) -> None:
    """The verdict under the current settings. A preview comes with the button that seals it.

    Nothing is added below the bar, which would move a slider away from under the pointer.
    """
    rows = view.measured.sample_rows
    remark = f"Estimated on up to {rows:,} rows." if rows else ""
    with st.container(horizontal=True, wrap=False, vertical_alignment="center", key="verdict-bar"):
        verdict.banner(view.judgement, is_preview=view.is_preview, remark=remark)
        if not view.is_preview:
            return
        command = None if is_visitor() else _command(view)
        if command and st.button("Seal this run", type="primary", icon=":material/lock:"):
            seal("Sealing the run", view.card.name, command)
        if view.run and st.button("Discard", icon=":material/undo:"):
            discard()
            st.rerun()
        with st.popover("Details"):
            st.markdown(_accuracy(view.measured))
            if view.run:
                st.caption("A preview never changes the sealed run.")
            if command:
                st.caption("The command that seals it:")
                show.command_lines(sealing(view.card.name, command))
            elif not is_visitor():
                st.caption("To seal this, open its files on the Datasets page first.")


def _accuracy(measured: Measurements) -> str:
    if measured.sample_rows is None:
        return "This preview measures every row, so sealing gives the same values."
    if measured.is_split_sampled:
        return "This kind of split is made on the sample alone, so only sealing can judge it."
    return (
        "Row and class figures are exact. Feature gates are estimated on a sample: expect the "
        "sealed value within the range that the Gates page shows for each. A threshold inside "
        "that range is too close to call."
    )


def _command(view: View) -> Words | None:
    config = view.config
    if view.run and not view.is_given:
        return ["audit", view.run.path, *audit_words(config), *reading_words(ReadOptions(), config)]
    if (origin := origin_of(view.data_key)) is None:
        return None
    reading = reading_words(origin.options, config)
    if not view.is_given:
        return ["audit", *origin.paths, *audit_words(config), *reading]
    given = [(f"--{name}", path) for name, paths in origin.sources.items() for path in paths]
    return ["check", *(word for pair in given for word in pair), *rule_words(config), *reading]


def govern_button(view: View) -> None:
    """From someone else's split to the governed split of the same rows."""
    if is_visitor() or view.run is None:
        return
    command: Words = ["audit", view.run.path]
    for name in view.run.holdouts:
        command += [f"--holdout={name}"]
    if st.button("Build the governed split", type="primary", icon=":material/call_split:"):
        seal("Building the governed split", f"{view.card.name} governed", command)
    show.command(sealing(f"{view.card.name} governed", command))
