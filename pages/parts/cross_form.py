"""The form that starts a cross-dataset study."""

from pathlib import Path

import streamlit as st

from splitproof.cache.datasets import located, suggestions
from splitproof.cache.jobs import Job
from splitproof.core.transfer.choices import names_of
from splitproof.pages.parts import cross_mapping
from splitproof.pages.parts.commands import Words, config_words
from splitproof.pages.parts.job_panel import job_button
from splitproof.pages.parts.model_training import model_words, size_words


def form(is_first: bool) -> Job | None:
    with st.expander("Choose datasets and models", expanded=is_first, icon=":material/tune:"):
        known = suggestions()
        typed = st.multiselect(
            "Datasets",
            known,
            accept_new_options=True,
            placeholder="Choose two or more, or type a path",
        )
        paths = [located(text, known) for text in typed]
        options = model_words(("lightgbm",)) + size_words()
        if st.toggle("Use every column", help="For datasets that share one schema."):
            options += ["--features", "columns"]
        by_name = dict(zip(names_of(paths), paths, strict=True))
        if paths and st.toggle("Map a dataset's columns to concepts"):
            cross_mapping.editor(by_name)
    command = ["cross", *paths, *options, *_config_words(by_name)]
    return job_button("Build the matrix", "cross", command, disabled=len(paths) < 2)


def _config_words(paths: dict[str, Path]) -> Words:
    saved = {name: cross_mapping.saved(path) for name, path in paths.items()}
    tables = {name: settings.model_dump(exclude_defaults=True) for name, settings in saved.items()}
    return config_words({"datasets": tables}) if any(tables.values()) else []
