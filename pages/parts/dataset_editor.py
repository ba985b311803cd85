"""Correcting the columns' roles and the label map, and saving them as a profile."""

from pathlib import Path
from typing import Any, get_args

import streamlit as st

from splitproof.core.common.files import fingerprint
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.corrections import corrected
from splitproof.core.datasets.profile import Role
from splitproof.pages.parts import show
from splitproof.pages.parts.commands import option, reading_words
from splitproof.pages.parts.job_panel import start_and_follow


def editor(card: DatasetCard, source: Path | str | None) -> None:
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
    options = corrected(card, {row["Column"]: row["Role"] for row in columns}, families, benign)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Save as a profile named",
            placeholder="Optional, such as my-lab",
            help="Files with these columns are then read this way without being told.",
            width=300,
        )
        saving = option("save-profile", name.strip()) if name.strip() else []
        command = ["inspect", source, *reading_words(options), *saving]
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
