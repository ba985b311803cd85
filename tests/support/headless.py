"""The dashboard without a browser or a server."""

import streamlit as st
from streamlit.testing.v1 import AppTest

from splitproof.pages.parts.show import page_file


def _entry():
    from splitproof.app import main

    main()


def opened(page, **query):
    # Our own config hides errors, and whether it was read depends on the tests that ran before.
    st.set_option("client.showErrorDetails", "full")
    app = AppTest.from_function(_entry, default_timeout=120)
    app.query_params.update(query)
    app.run().switch_page(page_file(page)).run()
    assert not app.exception
    return app
