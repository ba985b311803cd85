"""What surrounds every page."""

import gc
import json
import pkgutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

import streamlit as st

from splitproof.core.charts.dataset import largest
from splitproof.pages import parts
from splitproof.pages.parts import job_panel, runs
from splitproof.pages.parts.access import is_visitor

SVG = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} 32" width="{0}" height="32">
{1}</svg>"""
SHIELD = """<path d="M13 2 2 6v9c0 7 4.5 12.5 11 15z" fill="#4f6bed"/>
<path d="M16 2l11 4v9c0 7-4.5 12.5-11 15z" fill="#14a38b"/>"""
NAME = """<text x="35" y="23.5" fill="#5b74f0" font-family="sans-serif" font-size="22"
font-weight="700">Splitproof</text>"""
# As the tab's icon, a Material icon would be fetched from Google.
ICON, LOGO = SVG.format(30, SHIELD), SVG.format(168, SHIELD + NAME)
# The theme has no setting for these: narrower margins, a verdict that stays in sight, and no
# animation during a rerun, since painting one takes the processor away from that rerun.
# A table's own CSV would hand a class named =1+1 to a spreadsheet as a formula. The setting that
# turns it off would also stop the copying of cells and the saving of charts.
STYLE = """<style>
[data-testid="stMainBlockContainer"], [data-testid="stBottomBlockContainer"] {
    padding-inline: 2.5rem; max-width: 1400px
}
div:has(> .st-key-verdict-bar) {
    position: sticky; top: 3.75rem; z-index: 99; background: light-dark(%s, %s)
}
[data-stale="true"] { transition: opacity 0s 0.5s !important }
[class*="st-key-gate-"] [data-stale="true"] { transition: none !important; opacity: 1 }
[data-testid="stStatusWidget"] img { display: none }
[data-testid="stElementToolbarButton"]:has([aria-label="Download as CSV"]) { display: none }
</style>"""
# The browser would load these, some 2 MB, only when a page first draws a chart or a table.
DRAWING_SCRIPTS = "ArrowVegaLiteChart", "DataFrame"
LOADER = """<script>(async () => {
    for (const file of %s) {
        await new Promise(window.requestIdleCallback ?? setTimeout);
        await import(file);
    }
})()</script>"""


def frame() -> None:
    st.logo(LOGO, size=28)
    st.html(STYLE % tuple(st.get_option(f"theme.{n}.backgroundColor") for n in ("light", "dark")))
    with st.sidebar:
        runs.picker()
        job_panel.list_running()
        if is_visitor():
            st.badge("Shared view", icon=":material/visibility:", color="gray")
            st.caption("Explore and ask what if. Nothing you do here is saved.")
        st.html(_loading_when_idle(), unsafe_allow_javascript=True)
    job_panel.follow()


@cache
def _loading_when_idle() -> str:
    folder = Path(st.__file__).parent / "static"
    files = [file for name in DRAWING_SCRIPTS for file in folder.glob(f"static/js/{name}.*.js")]
    return LOADER % json.dumps([f"/{file.relative_to(folder).as_posix()}" for file in files])


@asynccontextmanager
async def warm_start(_: object) -> AsyncIterator[None]:
    """Loads what the pages need before the first visit, so that no page pays for it."""
    for name in ["pandas", "pyarrow", "streamlit.emojis", "streamlit.material_icon_names"]:
        import_module(name)
    for module in pkgutil.iter_modules(parts.__path__):
        import_module(f"{parts.__name__}.{module.name}")
    largest({"first chart": 1}).to_dict(validate=False)  # Altair reads its schema on first use.
    gc.freeze()  # Else each full collection walks all of that, in the middle of someone's rerun.
    yield
