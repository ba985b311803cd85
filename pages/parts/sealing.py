"""From a preview to a sealed run."""

from collections.abc import Sequence

import streamlit as st

from splitproof.cache import previews, runs
from splitproof.cache.datasets import demo_folder
from splitproof.cache.jobs import Command
from splitproof.core.datasets.loading import data_fingerprint, origin_of
from splitproof.core.datasets.profile import ReadOptions
from splitproof.core.gates.gate import Measurements
from splitproof.pages.parts import show, verdict
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.commands import (
    Words,
    audit_arguments,
    reading_arguments,
    rule_arguments,
)
from splitproof.pages.parts.job_panel import start_and_follow
from splitproof.pages.parts.whatif import View, discard

SOURCE_CHANGED = (
    "This preview cannot be sealed, as its files have changed or moved since they were read. Open "
    "them again on the Datasets page."
)


def with_output(name: str, command: Command) -> Command:
    """The command, with a new folder in the workspace as its output."""
    return [*command, "--out", runs.free_folder(name, command)]


def seal(title: str, name: str, command: Command, first: Sequence[Command] = ()) -> None:
    folder = runs.free_folder(name, command)
    start_and_follow(title, *first, [*command, "--out", folder], run=folder.name)


def verdict_bar(view: View) -> None:
    """The answers and the verdict under the current settings, and the button that seals a preview.

    Nothing is added below the bar, which would move a slider away from under the pointer.
    """
    rows = view.measured.sample_rows
    remark = f"Estimated on up to {rows:,} rows." if rows else ""
    bar = st.container(gap="xsmall", key="verdict-bar")
    with bar.container(horizontal=True, gap="xsmall", key="answers"):
        verdict.answer_badges(view.judgement)
        verdict.disclosures(view.judgement, is_brief=True)
    with bar.container(horizontal=True, wrap=False, vertical_alignment="center", key="verdict"):
        verdict.banner(view.judgement, is_preview=view.is_preview, remark=remark)
        if not view.is_preview:
            return
        command = None if is_visitor() else _command(view)
        # The key names the data, so a click cannot carry over to a run that has replaced it.
        key, icon = f"seal:{view.data_key}", ":material/lock:"
        if not is_visitor() and st.button("Seal this run", key, type="primary", icon=icon):
            if command is None:
                st.toast(SOURCE_CHANGED, icon=":material/error:", duration="infinite")
            else:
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
                show.command_lines(with_output(view.card.name, command))
            elif not is_visitor():
                st.caption(SOURCE_CHANGED)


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
    """Seals the previewed rows and no others. A run is sealed again from its own copy of them."""
    config = view.config
    rules = rule_arguments(config) if view.is_checked_split else audit_arguments(config)
    if view.run:
        rest = reading_arguments(ReadOptions(), config, is_check=view.is_checked_split)
        return [view.run.kind, view.run.path, *rules, *rest, *_expect(view)]
    origin = origin_of(view.data_key)
    if origin is None or "data" not in origin.sources:
        return None
    return [
        "audit",
        *origin.paths,
        *rules,
        *reading_arguments(origin.options, config),
        *_expect(view),
    ]


def _expect(view: View) -> Words:
    table = view.run.table if view.run else previews.dataset_index(view.data_key).table
    return ["--expect", data_fingerprint(table)]


def governed_split_button(view: View) -> None:
    """From someone else's split to the governed split of the same rows."""
    if is_visitor() or view.run is None:
        return
    command: Words = ["audit", view.run.path, *_expect(view)]
    for name in view.run.holdouts:
        command += [f"--holdout={name}"]
    key = f"govern:{view.data_key}"
    if st.button("Build the governed split", key, type="primary", icon=":material/call_split:"):
        seal("Building the governed split", f"{view.card.name} governed", command)
    show.command(with_output(f"{view.card.name} governed", command))


def demo_commands(name: str) -> list[Command]:
    """The command that writes a synthetic corpus, unless it is there already."""
    return [] if (demo_folder() / name).exists() else [["demo", demo_folder(), "--only", name]]
