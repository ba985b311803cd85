"""Widgets whose value lives in the URL, so that it outlasts a change of tab and a refresh."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from splitproof.core.common.files import fingerprint
from splitproof.pages.parts import url
from splitproof.pages.parts.text import option_labels, real_name, shown

NOTHING = "none"
"""In a link, this clears a list whose default is not empty."""


def one_of[Option: str](
    label: str, name: str, titles: Mapping[Option, str], **options: Any
) -> Option:
    """The first option, unless the URL names another."""
    names = list(titles)
    asked = real_name(url.get(name) or "", names)
    start = next((at for at, option in enumerate(names) if option == asked), 0)
    key, labels = _key(name, names), option_labels({str(n): text for n, text in titles.items()})

    def record() -> None:
        url.put(name, shown(st.session_state[key]))

    return st.selectbox(label, names, start, labels.__getitem__, key, on_change=record, **options)


def some_of(
    label: str, name: str, titles: Mapping[Any, str], default: Sequence[str] = (), **options: Any
) -> list[str]:
    """For the owner's forms: the URL holds the options' real names."""
    start = [option for option in url.get_all(name) or default if option in titles]
    key, labels = _key(name, list(titles)), option_labels(titles)

    def record() -> None:
        chosen = st.session_state[key]
        url.put(name, None if chosen == list(default) else chosen or NOTHING)

    return st.multiselect(
        label, titles, start, labels.__getitem__, key, on_change=record, select_all=False, **options
    )


def whole_number(label: str, name: str, default: int, low: int, high: int, **options: Any) -> int:
    try:
        start = min(max(int(url.get(name) or default), low), high)
    except ValueError:
        start = default
    key = url.widget_key(name)

    def record() -> None:
        url.put(name, None if st.session_state[key] == default else str(st.session_state[key]))

    return st.number_input(label, low, high, start, key=key, on_change=record, **options)


def _key(name: str, options: Sequence[str]) -> str:
    return url.widget_key(f"{name}:{fingerprint(options)[:8]}")
