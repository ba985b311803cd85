"""The view's state, kept in the URL so that a link or a refresh restores it.

The session holds the master copy: a browser that is a step behind sends an outdated query.
"""

from collections.abc import Iterable, Mapping

import streamlit as st

from splitproof.pages.parts.streamlit_internals import is_history_navigation

Value = str | Iterable[str] | None
STATE, GENERATION = "url:state", "url:generation"


def restore() -> None:
    """Takes up the query of a link, or of Back and Forward. Any other gives way to ours."""
    has_moved = is_history_navigation()
    if (has_moved or STATE not in st.session_state) and st.query_params and _query() != _state():
        st.session_state[STATE] = _query()
        _renew_widgets()
    if _query() != _state():
        st.query_params.from_dict(_state())


def get(name: str) -> str | None:
    return next(iter(get_all(name)), None)


def get_all(name: str) -> list[str]:
    return _state().get(name, [])


def with_prefix(prefix: str) -> dict[str, str]:
    return {n.removeprefix(prefix): v[0] for n, v in _state().items() if n.startswith(prefix)}


def put(name: str, value: Value) -> None:
    """Records a widget's value. None, or no values, removes the name."""
    _store(_state() | {name: value})


def change(values: Mapping[str, Value]) -> None:
    """Sets values on the widgets' behalf: those with a `widget_key` start again from the URL."""
    replace({**_state(), **values})


def replace(values: Mapping[str, Value]) -> None:
    """Like `change`, but drops everything else."""
    _store(values)
    _renew_widgets()


def widget_key(name: str) -> str:
    """The key for a widget whose default comes from the URL."""
    return f"{name}-{st.session_state.get(GENERATION, 0)}"


def _store(values: Mapping[str, Value]) -> None:
    lists = {n: [v] if isinstance(v, str) else list(v or []) for n, v in values.items()}
    state = {name: value for name, value in lists.items() if value}
    if state != _state():
        st.session_state[STATE] = state
        # Even if the browser's query equals it, since another may be on its way there.
        st.query_params.from_dict(state)


def _state() -> dict[str, list[str]]:
    return st.session_state.get(STATE, {})


def _query() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def _renew_widgets() -> None:
    st.session_state[GENERATION] = st.session_state.get(GENERATION, 0) + 1
