"""Cross-dataset: starting a study, mapping columns to concepts, and the results."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from splitproof.cache.datasets import resolve_path, suggestions
from splitproof.cache.jobs import Job
from splitproof.cache.runs import data_roots
from splitproof.core.common.errors import InputError
from splitproof.core.common.files import atomic_file, fingerprint
from splitproof.core.common.text import listing, words
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.index import open_index
from splitproof.core.datasets.profile import Concept
from splitproof.core.models.metrics import BINARY_LABELS, CLOSED_SET, TITLES
from splitproof.core.reports.charts import transfer as charts
from splitproof.core.reports.charts.models import confusion_matrix
from splitproof.core.transfer import results
from splitproof.core.transfer.concepts import FIDELITIES, UNITS, ConceptMap, usable_columns
from splitproof.core.transfer.cross import names_of
from splitproof.core.transfer.formulas import SYNTAX
from splitproof.core.transfer.results import (
    ADAPTATION_TITLES,
    PROTOCOL_TITLES,
    Cross,
    DatasetSettings,
    Pair,
    list_crosses,
)
from splitproof.pages.parts import show
from splitproof.pages.parts.access import is_visitor, require_owner
from splitproof.pages.parts.commands import Words, config_arguments
from splitproof.pages.parts.downloads import download_panel
from splitproof.pages.parts.job_panel import job_button
from splitproof.pages.parts.results import (
    caveats,
    model_words,
    pick_model,
    pick_stored,
    score_table,
    size_words,
)
from splitproof.pages.parts.text import plain, shown

PROTOCOLS = {
    "governed": "Devices stay whole where there are enough, and twins are left out of test.",
    "paper": "Rows are dealt 70/15/15 at random, so devices and twins can be on both sides.",
}
ADAPTATIONS = (
    "CORAL gives the target the source's means and covariances. Quantiles gives each target value "
    "the source's value of the same rank. Both see the target's training rows, but no label."
)
CELLS = (
    "Drop from home is the score on the training dataset's own test rows minus this cell's. The "
    "trivial baseline always gives the commonest answer in train."
)


def main() -> None:
    show.heading("Cross-dataset", "Does a detector still work on other people's traffic?")
    studies = list_crosses(*data_roots())
    job = None if is_visitor() else form(is_first=not studies)
    if studies:
        present(pick_stored("cross", "Results", studies, describe, job))
    elif is_visitor():
        show.empty("No matrix yet", "The owner of this dashboard has not built one.")
    elif not (job and job.state == "running"):
        st.caption("No matrix has been built yet. Choose two or more datasets above.")


def form(is_first: bool) -> Job | None:
    with st.expander("Choose datasets and models", expanded=is_first, icon=":material/tune:"):
        known = suggestions()
        typed = st.multiselect(
            "Datasets",
            known,
            accept_new_options=True,
            placeholder="Choose two or more, or type a path",
        )
        paths = [resolve_path(text, known) for text in typed]
        options = model_words(("lightgbm",)) + size_words()
        if st.toggle("Use every column", help="For datasets that share one schema."):
            options += ["--features", "columns"]
        by_name = dict(zip(names_of(paths), paths, strict=True))
        if paths and st.toggle("Map a dataset's columns to concepts"):
            concept_editor(by_name)
    command = ["cross", *paths, *options, *_config_arguments(by_name)]
    return job_button("Build the matrix", "cross", command, disabled=len(paths) < 2)


def _config_arguments(paths: dict[str, Path]) -> Words:
    saved = {name: saved_map(path) for name, path in paths.items()}
    results = {name: settings.model_dump(exclude_defaults=True) for name, settings in saved.items()}
    return config_arguments({"datasets": results}) if any(results.values()) else []


def saved_map(dataset: Path) -> DatasetSettings:
    try:
        return DatasetSettings.model_validate_json(_map_file(dataset).read_bytes())
    except OSError, ValueError:
        return DatasetSettings()


def concept_editor(datasets: dict[str, Path]) -> None:
    first, second, third = st.columns(3)
    path = datasets[first.selectbox("Dataset to map", datasets)]
    before = saved_map(path)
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
    card = open_index(job.result["key"]).table.card
    st.caption(f"Numeric columns: {plain(listing(usable_columns(card), 150))}")
    st.caption(f"In a formula, {plain(SYNTAX)} Totals and rates follow from the first five.")
    with st.form(f"concepts:{path}", border=False):
        concepts = _concept_fields(card, before, path)
        is_sent = st.form_submit_button("Save the map", icon=":material/save:")
    if is_sent:
        _save_map(card, DatasetSettings.from_user({**reading, "concepts": concepts}), path)


def _concept_fields(card: DatasetCard, before: DatasetSettings, path: Path) -> dict[str, Concept]:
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


def _save_map(card: DatasetCard, settings: DatasetSettings, dataset: Path) -> None:
    require_owner()
    try:
        found = ConceptMap.of(card, settings.concepts).concepts
    except InputError as error:
        st.error(plain(error), title="Not saved")
        return
    with atomic_file(_map_file(dataset)) as draft:
        draft.write_text(settings.model_dump_json(), encoding="utf-8")
    st.success(f"Saved. This dataset has {plain(listing(found, 30) or 'no concept')}.")


def _map_file(dataset: Path) -> Path:
    return workspace("concepts") / f"{fingerprint(str(dataset))}.json"


def describe(cross: Cross) -> str:
    return ", ".join(dataset.name for dataset in cross.datasets)


def present(cross: Cross) -> None:
    if synthetic := [dataset.name for dataset in cross.datasets if dataset.synthetic]:
        st.info(f"Synthetic data: {plain(', '.join(synthetic))}.", icon=":material/science:")
    st.markdown(f"**Features:** {plain(listing(map(results.marked, cross.features), 30))}")
    caveats(cross.notes, cross.failures)
    views: dict[str, Callable[[Cross], object]] = {
        "Matrix": _matrix,
        "Why it fails": _why,
        "What helps": _helps,
        "Mapping": _mapping,
        "Export": download_panel,
    }
    show.tabs(views, cross)


def _choices(cross: Cross, key: str) -> tuple[str, str]:
    left, right = st.columns(2)
    with left:
        model = pick_model(cross.models, f"{key}-model")
    start = CLOSED_SET.index("macro_f1")
    return model, right.selectbox(
        "Score", CLOSED_SET, start, format_func=TITLES.__getitem__, key=f"{key}-score"
    )


def _matrix(cross: Cross) -> None:
    model, metric = _choices(cross, "matrix")
    left, right = st.columns(2)
    view = left.segmented_control(
        "Cells",
        charts.VIEWS,
        default="metrics",
        format_func=charts.VIEWS.__getitem__,
        required=True,
        help=CELLS,
    )
    adaptation = right.segmented_control(
        "Adaptation",
        ADAPTATION_TITLES,
        default="none",
        format_func=ADAPTATION_TITLES.__getitem__,
        required=True,
        help=ADAPTATIONS,
        disabled=not cross.settings.adapt,
    )
    protocols = cross.settings.protocols
    for protocol, column in zip(protocols, st.columns(len(protocols)), strict=True):
        with column:
            st.subheader(PROTOCOL_TITLES[protocol], anchor=False, help=PROTOCOLS[protocol])
            choice = model, protocol, adaptation, metric, view
            event = show.chart(
                partial(charts.transfer_matrix, cross, *choice, selection="cell"),
                f"Train-by-test matrix, {protocol}",
                cross.id,
                *choice,
                on_select="rerun",
                widget_key=f"matrix:{cross.id}:{protocol}",
            )
            picked = [(one["row"], one["column"]) for one in event.selection.get("cell", [])]
            pairs = cross.matrix(model, protocol, adaptation)
            if pair := next((p for p in pairs if (shown(p.train), shown(p.test)) in picked), None):
                _cell(pair, metric)
            else:
                st.caption("Click a cell for its confusion matrix. A blank cell has no such score.")


def _cell(pair: Pair, metric: str) -> None:
    st.markdown(f"**Trained on {plain(pair.train)}, tested on {plain(pair.test)}**")
    show.chart(lambda: confusion_matrix(BINARY_LABELS, pair.confusion), "Confusion matrix")
    is_kept = pair.protocol == "paper" and pair.train == pair.test
    st.caption(
        f"{pair.rows:,} test rows. {pair.twins:,} equal a training row on these features, and are "
        + ("counted, as in the paper." if is_kept else "left out.")
        + (" Both datasets come from the same captures." if pair.same_captures else "")
        + (f" Proxies: {plain(', '.join(pair.proxies))}." if pair.proxies else "")
    )
    scores = {
        "This cell": pair.metrics,
        "With twins": pair.with_twins,
        "Trivial baseline": pair.baseline,
        "Drop from home": pair.drop,
    }
    score_table([{"Score": name, TITLES[metric]: one[metric]} for name, one in scores.items()])


def _why(cross: Cross) -> None:
    show.section("Class priors", "A model expects its own dataset's share of attacks.")
    show.chart(lambda: charts.prior_bars(cross), "Share of attacks", cross.id)
    show.section(
        "Shift", "0 is the same distribution and 1 no overlap. Datasets as numbered above."
    )
    sides = {"overall": "All rows", "benign": "Benign", "attack": "Attacks"}
    side = st.segmented_control(
        "Rows", sides, default="overall", format_func=sides.__getitem__, required=True
    )
    show.chart(lambda: charts.shift_heatmap(cross, side), "Shift by feature", cross.id, side)
    if named := cross.identification:
        show.section(
            "Can a model name the dataset?",
            f"Balanced accuracy {named.balanced_accuracy:.3f}, where chance is {named.chance:.3f}. "
            "The nearer to 1, the less the datasets overlap.",
        )
        make = partial(confusion_matrix, named.datasets, named.confusion, shares=True)
        show.chart(make, "Named datasets", cross.id)


def _helps(cross: Cross) -> None:
    if not cross.settings.adapt:
        st.caption("This matrix was built without adaptation. Build it again with it.")
        return
    model, metric = _choices(cross, "helps")
    st.caption(ADAPTATIONS)
    for protocol in cross.settings.protocols:
        st.subheader(PROTOCOL_TITLES[protocol], anchor=False, help=PROTOCOLS[protocol])
        score_table(results.adaptation_rows(cross, model, protocol, metric))


def _mapping(cross: Cross) -> None:
    st.caption(
        "Exact is the quantity itself, derived follows by arithmetic, and a proxy only resembles "
        "it. A concept is used when every dataset has it."
    )
    if rows := results.mapping_rows(cross.datasets):
        show.text_table(rows)
    else:
        st.caption("These datasets have no concepts, so the columns of their schema are used.")


if __name__ == "__main__":
    main()
