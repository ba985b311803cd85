"""Mapping one's own dataset to concepts. A saved map stays with the dataset's path."""

from pathlib import Path

import streamlit as st

from splitproof.core.census.census import open_census
from splitproof.core.common.errors import InputError, listing
from splitproof.core.common.files import atomic_file, fingerprint
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.profile import Concept
from splitproof.core.transfer.concepts import FIDELITIES, UNITS, ConceptMap, usable_columns
from splitproof.core.transfer.formulas import SYNTAX
from splitproof.core.transfer.settings import DatasetSettings
from splitproof.pages.parts.access import require_owner
from splitproof.pages.parts.commands import Words
from splitproof.pages.parts.job_panel import job_button
from splitproof.pages.parts.text import plain, words


def saved(dataset: Path) -> DatasetSettings:
    try:
        return DatasetSettings.model_validate_json(_file(dataset).read_bytes())
    except OSError, ValueError:
        return DatasetSettings()


def editor(datasets: dict[str, Path]) -> None:
    first, second, third = st.columns(3)
    path = datasets[first.selectbox("Dataset to map", datasets)]
    before = saved(path)
    reading = {
        name: column.text_input(
            label, getattr(before, name) or "", placeholder="Found by name", key=f"{name}:{path}"
        )
        for name, label, column in (("label", "Label", second), ("benign", "Benign class", third))
    }
    reading = {name: value for name, value in reading.items() if value}
    command: Words = ["inspect", path, *(f"--{name}={value}" for name, value in reading.items())]
    job = job_button("Read its columns", f"columns:{fingerprint(str(path), reading)}", command)
    if job is None or job.state != "done":
        return
    card = open_census(job.result["key"]).table.card
    st.caption(f"Numeric columns: {plain(listing(usable_columns(card), 150))}")
    st.caption(f"In a formula, {plain(SYNTAX)} Totals and rates follow from the first five.")
    with st.form(f"concepts:{path}", border=False):
        concepts = _fields(card, before, path)
        is_sent = st.form_submit_button("Save the map", icon=":material/save:")
    if is_sent:
        _save(card, DatasetSettings.from_user({**reading, "concepts": concepts}), path)


def _fields(card: DatasetCard, before: DatasetSettings, path: Path) -> dict[str, Concept]:
    """The concepts that the user filled in. The profile's own show as placeholders."""
    built_in, concepts, columns = ConceptMap.of(card), {}, st.columns(2, gap="medium")
    hints = dict.fromkeys(built_in.from_concepts, "Follows from the others")
    hints |= {name: built_in.concepts[name].formula for name in built_in.from_columns}
    for position, (name, unit) in enumerate(UNITS.items()):
        own = before.concepts.get(name, Concept(formula="", fidelity="derived"))
        with columns[position * 2 // len(UNITS)], st.container(horizontal=True):
            formula = st.text_input(
                f"{words(name)} ({unit})",
                own.formula,
                placeholder=hints.get(name),
                key=f"formula:{path}:{name}",
            )
            fidelity = st.selectbox(
                "Fidelity",
                FIDELITIES,
                FIDELITIES.index(own.fidelity),
                key=f"fidelity:{path}:{name}",
                width=120,
            )
        if formula.strip():
            concepts[name] = Concept(formula=formula, unit=unit, fidelity=fidelity)
    return concepts


def _save(card: DatasetCard, settings: DatasetSettings, dataset: Path) -> None:
    require_owner()
    try:
        found = ConceptMap.of(card, settings.concepts).concepts
    except InputError as error:
        st.error(plain(error), title="Not saved")
        return
    with atomic_file(_file(dataset)) as draft:
        draft.write_text(settings.model_dump_json(), encoding="utf-8")
    st.success(f"Saved. This dataset has {plain(listing(found, 30) or 'no concept')}.")


def _file(dataset: Path) -> Path:
    return workspace("concepts") / f"{fingerprint(str(dataset))}.json"
