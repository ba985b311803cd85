"""The run that all pages look at."""

from datetime import datetime

import streamlit as st

from splitproof.cache import runs
from splitproof.core.evidence.run import Run
from splitproof.pages.parts import show, url
from splitproof.pages.parts.text import shown


def current_run() -> Run | None:
    """The run in the URL, else the newest."""
    known = runs.listed()
    entry = known.get(url.get("run") or next(iter(known), ""))
    return runs.opened(entry) if entry else None


def require_run() -> Run:
    """The current run. Without one, the page ends in an empty state."""
    run = current_run()
    if run is None:
        show.empty("No run yet", "Seal a split first.", "overview", "Get started")
    return run
