"""Everything that the dashboard needs from Streamlit beyond its public API.

Streamlit may change any of this without notice. After an upgrade, run
`tests/pages/test_streamlit_internals.py`, which checks the names against the installed version.
"""

import json
import re
from typing import Any

from starlette.types import Message
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.scriptrunner import get_script_run_ctx

LAZY_MODULES = ("streamlit.emojis", "streamlit.material_icon_names")
"""Streamlit imports these on first use, which would slow the first page."""
RENUMBERED_NAMES = re.compile(r'"(?:view|param)_[0-9a-f]+(?:_[0-9]+)?(?=")')
WORD_JOINER = "\u2060"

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
@media (max-width: 640px) {
    [data-testid="stMainBlockContainer"] { padding-inline: 1rem }
    div:has(> .st-key-verdict-bar) { position: static }
    .st-key-verdict { flex-wrap: wrap !important }
    .st-key-verdict > :first-child { min-width: calc(100vw - 3rem) }
}
[data-stale="true"] { transition: opacity 0s 0.5s !important }
[class*="st-key-gate-"] [data-stale="true"] { transition: none !important; opacity: 1 }
[data-testid="stStatusWidget"] img { display: none }
[data-testid="stElementToolbarButton"]:has([aria-label="Download as CSV"]) { display: none }
</style>"""


def is_history_navigation() -> bool:
    """Whether Back or Forward caused this rerun.

    No public call tells that from a browser that is a step behind: both send an earlier query.
    """
    context = get_script_run_ctx()
    return context is not None and context.is_history_navigation


def without_script_path(message: Message, script_name: str) -> Message:
    """Streamlit tells each browser where the script lies, and that path may hold a user's name."""
    if script_name.encode() not in (message.get("bytes") or b""):
        return message
    sent = ForwardMsg.FromString(message["bytes"])
    if sent.HasField("new_session"):
        sent.new_session.main_script_path = script_name
    return {**message, "bytes": sent.SerializeToString()}


def with_names_kept(spec: dict[str, Any]) -> dict[str, Any]:
    """Streamlit renumbers a feature named view_7 on a chart's axis, but not in its data."""
    for name in set(RENUMBERED_NAMES.findall(json.dumps(spec.get("datasets")))):
        spec = json.loads(json.dumps(spec).replace(f'{name}"', f'{name}{WORD_JOINER}"'))
    return spec
