"""The dashboard's entry: navigation and nothing else."""

import streamlit as st

from splitproof.pages.parts import access, show, text, url
from splitproof.pages.parts.layout import ICON, layout, lifespan

PAGES = {
    "Audit": [
        ("overview", "Overview", "verified_user"),
        ("datasets", "Datasets", "database"),
        ("split", "Split", "call_split"),
        ("gates", "Gates", "tune"),
        ("features", "Features", "view_column"),
    ],
    "Results": [
        ("evaluate", "Evaluate", "grading"),
        ("leakage", "Leakage", "water_drop"),
        ("models", "Models", "model_training"),
        ("cross", "Cross-dataset", "swap_horiz"),
        ("runs", "Runs", "inventory_2"),
    ],
}
OWNER_ONLY = {"datasets"}


def main() -> None:
    st.set_page_config("Splitproof", ICON, "wide", 230)
    hidden = OWNER_ONLY if access.is_visitor() else set()
    sections = {
        section: [
            st.Page(show.page_file(name), title=title, icon=f":material/{icon}:")
            for name, title, icon in pages
            if name not in hidden
        ]
        for section, pages in PAGES.items()
    }
    page = st.navigation(sections, expanded=True)
    text.load_private_names()
    url.restore()
    layout()
    page.run()


app = st.App(
    main, lifespan=lifespan, middleware=access.middleware(), on_script_error=show.error_message
)
