"""Datasets: opening data, what it holds, and correcting how it was read."""

from collections import Counter
from pathlib import Path
from typing import Any, get_args

import streamlit as st

from splitproof.cache import datasets, jobs, previews
from splitproof.cache.jobs import Command
from splitproof.core.common.files import fingerprint
from splitproof.core.common.text import listing
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.corrections import corrected_options
from splitproof.core.datasets.index import Cells
from splitproof.core.datasets.inspection import Inspection
from splitproof.core.datasets.loading import origin_of
from splitproof.core.datasets.profile import NONE, ReadOptions, Role, list_profiles
from splitproof.core.reading.limits import MAX_UPLOAD_BYTES
from splitproof.core.reports.charts import data as charts
from splitproof.core.synthetic.demo import CORPORA
from splitproof.pages.parts import show, url, verdict
from splitproof.pages.parts.access import require_owner
from splitproof.pages.parts.commands import Words, option, reading_arguments
from splitproof.pages.parts.job_panel import start_and_follow
from splitproof.pages.parts.sealing import demo_commands, seal, with_output
from splitproof.pages.parts.text import plain
from splitproof.pages.parts.whatif import View, current_view

TYPED_OPTIONS = {
    "label": "A column, @file or @folder",
    "device": "A column, @file, @folder or none",
    "time": "A column or none",
    "layout": "Which release",
    "separator": "One character, or tab",
    "decimal": ". or ,",
    "encoding": "Such as cp1251",
    "sheet": "Of a workbook",
}
DATE_ORDERS = {"Day first": True, "Month first": False}
COMMAS = "Names, separated by commas"
MOST_FILES = 2000


def main() -> None:
    require_owner()
    show.heading("Datasets", "What is in my data?")
    chooser()

    if (job := jobs.find(url.get("unread") or "")) and job.state == "done":
        found = Inspection.model_validate(job.result)
        title = "Correct the columns' roles to go on"
        st.warning(plain(found.problem), title=title, icon=":material/edit:")
        role_editor(found.card, job.request.commands[-1][1])
    elif view := current_view():
        origin = origin_of(view.data_key)
        paths = origin.sources.get("data", ()) if origin else ()
        summary(view, paths[0] if len(paths) == 1 else None)


def chooser() -> None:
    ways = {
        "Folder or file": _from_path,
        "Upload": _from_upload,
        "Synthetic demo": _from_demo,
        "Check a split": _check,
    }
    with st.container(border=True):
        way = st.segmented_control(
            "Source",
            ways,
            default=st.session_state.pop("first source", "Folder or file"),
            required=True,
            key="source",
            label_visibility="collapsed",
        )
        ways[way or "Folder or file"]()


def _from_path() -> None:
    known = datasets.suggestions()
    text = st.selectbox(
        "Dataset",
        known,
        None,
        accept_new_options=True,
        placeholder="Choose one, or type a path and press Enter",
        help="Point at the download as it is. Only the working folder, the workspace and "
        "folders given with --data can be read.",
    )
    _open(datasets.resolve_path(text, known) if text else None, _reading())


def _from_upload() -> None:
    _open(_uploaded("Files of one dataset"), _reading())


def _from_demo() -> None:
    name = st.selectbox(
        "Synthetic corpus in the layout of", CORPORA, format_func=lambda name: CORPORA[name].title
    )
    st.caption("Generated on the spot, with leaks planted beside honest signal.")
    _open(datasets.demo_folder() / name, [], *demo_commands(name))


def _open(path: Path | None, reading: Words, *first: Command) -> None:
    command: Command = ["inspect", path or "", *reading]
    if st.button(
        "Open the dataset", type="primary", disabled=path is None, icon=":material/folder_open:"
    ):
        url.replace({})  # Should this fail, the last run's verdict must not stand in for it.
        start_and_follow("Reading the dataset", *first, command)
    if path:
        show.command(*first, command)


def _check() -> None:
    st.caption("Every gate judges their files as they are: nothing is moved, dropped or repaired.")
    is_upload = st.toggle("Upload the files")
    known = {} if is_upload else datasets.suggestions()
    given: dict[str, list[Path]] = {}
    for name in "train", "validation", "test":
        label = f"{name.capitalize()} files" + " (optional)" * (name == "validation")
        if is_upload:
            given[name] = [path] if (path := _uploaded(label)) else []
        else:
            hint = "Choose files or a folder, or type a path"
            texts = st.multiselect(
                label, known, accept_new_options=True, placeholder=hint, select_all=False
            )
            given[name] = [datasets.resolve_path(text, known) for text in texts]
    pairs = [(f"--{name}", path) for name, paths in given.items() for path in paths]
    held = st.text_input("Classes that they say train never saw (optional)", placeholder=COMMAS)
    holdouts = [word for name in _names(held) for word in option("holdout", name)]
    command: Command = ["check", *(word for pair in pairs for word in pair), *holdouts, *_reading()]
    is_ready = bool(given["train"] and given["test"])
    if st.button("Check this split", type="primary", disabled=not is_ready, icon=":material/rule:"):
        url.replace({})
        seal("Checking the split", "check", command)
    if is_ready:
        show.command(with_output("check", command))


def _uploaded(label: str) -> Path | None:
    limit = MAX_UPLOAD_BYTES // 2**20
    files = st.file_uploader(label, accept_multiple_files=True, max_upload_size=limit)
    if not files:
        return None
    key = f"stored:{[file.file_id for file in files]}"
    if key not in st.session_state:
        st.session_state[key] = datasets.store_upload([(file.name, file) for file in files])
    return st.session_state[key]


def _reading() -> Words:
    with st.expander(
        "Reading options: profile, label, layout and more",
        type="compact",
        icon=":material/settings:",
    ):
        st.caption("Leave these empty unless a message names one, such as --label or --layout.")
        columns = st.columns(3)
        profiles = [NONE, *(profile.name for profile in list_profiles())]
        values = {
            "profile": columns[0].selectbox("Profile", profiles, None, placeholder="Recognise it")
        }
        for n, (name, hint) in enumerate(TYPED_OPTIONS.items(), 1):
            values[name] = columns[n % 3].text_input(name.capitalize(), placeholder=hint)
        order = columns[0].selectbox("Dates", DATE_ORDERS, None, placeholder="Tell from the data")
        values["benign"] = columns[1].text_input("Benign class", placeholder="If not so named")
        dropped = columns[2].text_input("Columns to ignore", placeholder=COMMAS)
    given = {name: value for name, value in values.items() if value}
    more = {"drop": _names(dropped), "day_first": DATE_ORDERS.get(order or "")}
    return reading_arguments(ReadOptions.from_user({**given, **more}))


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def summary(view: View, source: Path | None) -> None:
    card, cells = view.card, previews.dataset_index(view.index_key).cells
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container():
            verdict.run_header(card, view.run)
        if st.button("Choose holdouts and split", icon=":material/arrow_forward:"):
            st.switch_page(show.page_file("split"))
    malformed = sum(file.malformed_rows for file in card.sources)
    profile = ", ".join(filter(None, [card.profile, card.layout])) or "none"
    st.caption(
        plain(
            f"Profile: {profile} · label: {card.label} · device: {card.device or 'none'} · "
            f"time: {card.time or 'none'}"
        )
    )
    show.figures(
        ("Rows", f"{int(cells.rows.sum()):,}", f"Well-formed rows in {len(card.sources):,} files."),
        ("Classes", f"{len(card.classes):,}", "After each spelling of a label is resolved."),
        ("Devices", f"{len(cells.devices):,}", "A device split needs at least three."),
        (
            "Candidates",
            f"{len(card.names('feature')):,} of {len(card.columns):,}",
            "Columns that may become features: not labels, identifiers or times.",
        ),
        ("Malformed rows", f"{malformed:,}", "The Files tab locates each by file and line."),
    )
    if unknown := [entry.name for entry in card.classes if not entry.resolved]:
        text = f"The profile does not know {listing(unknown)}. Those rows are quarantined."
        st.warning(f"{plain(text)} To use them, give them a family.", icon=":material/help:")
    for note in card.notes:
        st.caption(f":material/info: {plain(note)}")
    show.tabs(
        {
            "Classes and devices": lambda: _sizes(view.index_key, cells),
            "Devices by class": lambda: _devices_by_class(view.index_key, cells),
            "Columns and labels": lambda: role_editor(card, source),
            "Files": lambda: _files(card),
        }
    )


def _devices_by_class(key: str, cells: Cells) -> None:
    if not len(cells.devices):
        st.caption("No row names its device. If a column does, give it that role on the next tab.")
        return
    st.caption("A class that few devices send is hard to split fairly.")
    show.chart(lambda: charts.devices_by_class(cells), "Rows per device and class", key)


def _sizes(key: str, cells: Cells) -> None:
    classes, vendors = st.columns(2, gap="medium")
    with classes:
        show.section("Classes", "The largest, in rows.")
        show.chart(lambda: charts.class_sizes(cells), "Rows per class", key)
    with vendors:
        if cells.vendors:
            known = f"Known for {len(cells.vendors):,} of {len(cells.devices):,} devices."
            show.section("Vendors", known)
            by_vendor = Counter(cells.vendors.values())
            show.chart(lambda: charts.largest(by_vendor, "Devices"), "Devices per vendor", key)
        elif len(cells.devices):
            show.section("Devices", "The largest, in rows.")
            show.chart(lambda: charts.device_sizes(cells), "Rows per device", key)


def _files(card: DatasetCard) -> None:
    worst_first = sorted(card.sources, key=lambda file: -file.malformed_rows)
    show.table(
        {
            "File": file.path,
            "Rows": file.rows,
            "Malformed": file.malformed_rows,
            "On lines": listing(file.malformed_lines, 20),
        }
        for file in worst_first[:MOST_FILES]
    )
    if card.skipped:
        show.section("Skipped", "These files are not data.")
        show.table({"File": name, "It is": reason} for name, reason in card.skipped.items())


def role_editor(card: DatasetCard, source: Path | str | None) -> None:
    """Without the path of its source, a dataset can be looked at but not read again."""
    key, is_fixed = fingerprint(card.model_dump(mode="json")), source is None
    show.section("Columns", "Only features reach a model. Double-click a role to change it.")
    columns: list[dict[str, Any]] = st.data_editor(
        [{"Column": c.name, "Role": c.role, "Type": c.kind, "Why": c.reason} for c in card.columns],
        column_config={
            "Role": st.column_config.SelectboxColumn(options=get_args(Role), required=True)
        },
        disabled=is_fixed or ["Column", "Type", "Why"],
        key=f"roles:{key}",
    )
    families, benign = _label_map(card, key, is_fixed) if card.label else ({}, None)
    if source is None:
        st.caption("To correct these, open the dataset's files above.")
        return
    options = corrected_options(
        card, {row["Column"]: row["Role"] for row in columns}, families, benign
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Save as a profile named",
            placeholder="Optional, such as my-lab",
            help="Files with these columns are then read this way without being told.",
            width=300,
        )
        saving = option("save-profile", name.strip()) if name.strip() else []
        command = ["inspect", source, *reading_arguments(options), *saving]
        if st.button("Read it this way", type="primary", icon=":material/check:"):
            start_and_follow("Reading the dataset", command)
    show.command(command)


def _label_map(card: DatasetCard, key: str, is_fixed: bool) -> tuple[dict[str, str], str | None]:
    show.section(
        "Labels",
        "Classes of one family can be held out together. A policy is what a defender would do "
        "about the class, and models can learn to tell it.",
    )
    classes = st.data_editor(
        [{"Class": c.name, "Family": c.family, "Policy": c.policy or ""} for c in card.classes],
        disabled=is_fixed or ["Class", "Policy"],
        key=f"families:{key}",
    )
    names = [entry.name for entry in card.classes]
    now = next((entry.name for entry in card.classes if entry.benign), None)
    start = names.index(now) if now else None
    benign = st.selectbox("Benign class", names, start, disabled=is_fixed, width=300)
    families = {row["Class"]: row["Family"] for row in classes if row["Family"]}
    return families, None if benign == now else benign


if __name__ == "__main__":
    main()
