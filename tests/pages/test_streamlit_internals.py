"""Each of Streamlit's private names that the dashboard uses, against the installed version."""

import re
from importlib import import_module
from pathlib import Path

import pytest
import streamlit
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.testing.v1 import AppTest

from splitproof.pages.parts import streamlit_internals as internals


@pytest.mark.parametrize("name", internals.LAZY_MODULES)
def test_the_preloaded_modules_exist(name):
    assert import_module(name).__name__ == name


def test_the_browser_code_has_every_name_in_the_style_sheet():
    scripts = (Path(streamlit.__file__).parent / "static").rglob("*.js")
    code = b"".join(script.read_bytes() for script in scripts)
    names = {*re.findall(r'(?:testid|label)="([^"]+)"', internals.STYLE), "data-stale", "st-key-"}
    assert len(names) > 5
    assert [name for name in names if name.encode() not in code] == []


def test_a_first_run_is_no_history_navigation():
    def script():
        import streamlit as st

        from splitproof.pages.parts.streamlit_internals import is_history_navigation

        st.text(is_history_navigation())

    assert AppTest.from_function(script, default_timeout=60).run().text[0].value == "False"


def test_the_scripts_folder_is_taken_out_of_a_new_session():
    sent = ForwardMsg(new_session={"main_script_path": "/home/ada/app.py", "name": "kept"})
    cleaned = internals.without_script_path({"bytes": sent.SerializeToString()}, "app.py")
    session = ForwardMsg.FromString(cleaned["bytes"]).new_session
    assert (session.main_script_path, session.name) == ("app.py", "kept")


def test_no_other_module_reaches_into_streamlit():
    pages = Path(internals.__file__).parents[1]
    private = re.compile(r"(from|import) streamlit\.|data-testid|st\.__file__")
    users = [path.name for path in pages.rglob("*.py") if private.search(path.read_text())]
    assert users == ["streamlit_internals.py"]
