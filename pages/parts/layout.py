"""What surrounds every page."""

import gc
import pkgutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

import streamlit as st

from splitproof.core.reports.charts.data import largest
from splitproof.pages import parts
from splitproof.pages.parts import access, job_panel, runs, streamlit_internals
from splitproof.pages.parts.access import is_visitor

PRELOADED_PAGES = (
    "overview",
    "datasets",
    "split",
    "gates",
    "features",
    "evaluate",
    "leakage",
    "models",
    "cross",
    "runs",
)
SVG = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} 32" width="{0}" height="32">
{1}</svg>"""
SHIELD = """<path d="M13 2 2 6v9c0 7 4.5 12.5 11 15z" fill="#4f6bed"/>
<path d="M16 2l11 4v9c0 7-4.5 12.5-11 15z" fill="#14a38b"/>"""
NAME = """<text x="35" y="23.5" fill="#5b74f0" font-family="sans-serif" font-size="22"
font-weight="700">Splitproof</text>"""
# As the tab's icon, a Material icon would be fetched from Google.
ICON, LOGO = SVG.format(30, SHIELD), SVG.format(168, SHIELD + NAME)


def layout() -> None:
    st.logo(LOGO, size=28)
    backgrounds = tuple(st.get_option(f"theme.{n}.backgroundColor") for n in ("light", "dark"))
    st.html(streamlit_internals.STYLE % backgrounds)
    with st.sidebar:
        runs.picker()
        job_panel.list_running()
        if is_visitor():
            st.badge("Shared view", icon=":material/visibility:", color="gray")
            st.caption("Explore and ask what if. Nothing you do here is saved.")
    job_panel.follow()


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    with access.announced():
        _preload()
        yield


def _preload() -> None:
    """Loads what the pages need before the first visit, so that no page pays for it."""
    for name in ["pandas", "pyarrow", *streamlit_internals.LAZY_MODULES]:
        import_module(name)
    for module in pkgutil.iter_modules(parts.__path__):
        import_module(f"{parts.__name__}.{module.name}")
    for name in PRELOADED_PAGES:
        import_module(f"splitproof.pages.{name}")
    largest({"first chart": 1}).to_dict(validate=False)  # Altair reads its schema on first use.
    gc.freeze()  # Else each full collection walks all of that, in the middle of someone's rerun.
