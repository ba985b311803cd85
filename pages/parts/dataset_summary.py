"""What a dataset holds, from its census."""

from collections import Counter
from pathlib import Path

import streamlit as st

from splitproof.cache import previews
from splitproof.core.census.index import Cells
from splitproof.core.charts import dataset as charts
from splitproof.core.common.errors import listing
from splitproof.core.datasets.card import DatasetCard
from splitproof.pages.parts import dataset_editor, show, verdict
from splitproof.pages.parts.text import plain
from splitproof.pages.parts.whatif import View

MOST_FILES = 2000


def summary(view: View, source: Path | None) -> None:
    card, cells = view.card, previews.census(view.census_key).cells
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container():
            verdict.strip(card, view.run)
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
            "Classes and devices": lambda: _sizes(view.census_key, cells),
            "Devices by class": lambda: _devices_by_class(view.census_key, cells),
            "Columns and labels": lambda: dataset_editor.editor(card, source),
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
