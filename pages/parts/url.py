"""The view's state, kept in the URL so that a link or a refresh restores it."""

from collections.abc import Iterable, Mapping

import streamlit as st

Value = str | Iterable[str] | None
CARRIED, GENERATION = "url:carried", "url:generation"


def restore() -> None:
    """Streamlit empties the query on a change of page, so each full run puts it back."""
    carried = st.session_state.get(CARRIED, {})
    if not st.query_params and carried:
        st.query_params.update(carried)
    elif _current() != carried:
        _renew_widgets()
    st.session_state[CARRIED] = _current()


def get(name: str) -> str | None:
    return st.query_params.get(name)


def get_all(name: str) -> list[str]:
    return st.query_params.get_all(name)


def put(name: str, value: Value) -> None:
    """Records a widget's value. None, or no values, removes the name."""
    values = [value] if isinstance(value, str) else list(value or [])
    if values == get_all(name):
        return
    if values:
        st.query_params[name] = values
    else:
        del st.query_params[name]
    st.session_state[CARRIED] = _current()


def change(values: Mapping[str, Value]) -> None:
    """Sets values on the widgets' behalf: those with a `widget_key` start again from the URL."""
    for name, value in values.items():
        put(name, value)
    _renew_widgets()


def replace(values: Mapping[str, Value]) -> None:
    """Like `change`, but drops everything else."""
    st.query_params.from_dict({name: value for name, value in values.items() if value})
    st.session_state[CARRIED] = _current()
    _renew_widgets()


def widget_key(name: str) -> str:
    """The key for a widget whose default comes from the URL."""
    return f"{name}-{st.session_state.get(GENERATION, 0)}"


def _current() -> dict[str, list[str]]:
    return {name: get_all(name) for name in st.query_params}


def _renew_widgets() -> None:
    st.session_state[GENERATION] = st.session_state.get(GENERATION, 0) + 1
