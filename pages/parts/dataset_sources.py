"""The ways to bring data: a path, an upload, a synthetic demo, or someone's split to check."""

from pathlib import Path

import streamlit as st

from splitproof.cache import datasets
from splitproof.cache.jobs import Command
from splitproof.core.datasets.catalog import list_profiles
from splitproof.core.datasets.limits import MAX_UPLOAD_BYTES
from splitproof.core.datasets.options import NONE, ReadOptions
from splitproof.core.datasets.synthetic.demo import CORPORA
from splitproof.pages.parts import show, url
from splitproof.pages.parts.commands import Words, option, reading_words
from splitproof.pages.parts.job_panel import start_and_follow
from splitproof.pages.parts.sealing import seal, sealing
from splitproof.pages.parts.welcome import writing_demo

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
    _open(datasets.located(text, known) if text else None, _reading())


def _from_upload() -> None:
    _open(_uploaded("Files of one dataset"), _reading())


def _from_demo() -> None:
    name = st.selectbox(
        "Synthetic corpus in the layout of", CORPORA, format_func=lambda name: CORPORA[name].title
    )
    st.caption("Generated on the spot, with leaks planted beside honest signal.")
    _open(datasets.demo_folder() / name, [], *writing_demo(name))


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
            given[name] = [datasets.located(text, known) for text in texts]
    pairs = [(f"--{name}", path) for name, paths in given.items() for path in paths]
    held = st.text_input("Classes that they say train never saw (optional)", placeholder=COMMAS)
    holdouts = [word for name in _names(held) for word in option("holdout", name)]
    command: Command = ["check", *(word for pair in pairs for word in pair), *holdouts, *_reading()]
    is_ready = bool(given["train"] and given["test"])
    if st.button("Check this split", type="primary", disabled=not is_ready, icon=":material/rule:"):
        url.replace({})
        seal("Checking the split", "check", command)
    if is_ready:
        show.command(sealing("check", command))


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
    return reading_words(ReadOptions.from_user({**given, **more}))


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
