"""Headings, charts, tables and messages. Visitors get aliases in place of private names."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import streamlit as st

from splitproof.cache.jobs import Command
from splitproof.cache.views import cached
from splitproof.core.common.errors import InputError
from splitproof.pages.parts import url
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.streamlit_internals import with_names_kept
from splitproof.pages.parts.text import plain, shown, shown_data

if TYPE_CHECKING:
    from altair import TopLevelMixin

PAGES = Path(__file__).parents[1]


def page_file(name: str) -> str:
    """For `st.page_link` and `st.switch_page`."""
    return str(PAGES / f"{name}.py")


def heading(title: str, question: str) -> None:
    with st.container(gap=None):
        st.title(title, anchor=False)
        st.caption(question)


def section(title: str, explanation: str) -> None:
    with st.container(gap=None):
        st.subheader(title, anchor=False)
        st.caption(explanation)


def tabs(
    fillers: Mapping[str, Callable[..., object]], *arguments: object, in_url: str = ""
) -> None:
    """Tabs by title. Only the open one's function is called, with the arguments.

    `in_url` is the name under which a link or a refresh finds the open tab.
    """
    titles = list(fillers)
    key = f"tabs:{titles[0]}"
    if in_url:
        key = url.widget_key(key)
        if (asked := url.get(in_url)) in titles:
            st.session_state.setdefault(key, asked)
    made = st.tabs(titles, key=key, on_change="rerun")
    if in_url:
        url.put(in_url, None if made[0].open else st.session_state[key])
    for tab, fill in zip(made, fillers.values(), strict=True):
        if tab.open:
            with tab:
                fill(*arguments)


def chart(make: Callable[[], TopLevelMixin], alt: str, *key: object, **options: Any) -> Any:
    """Draws what `make` returns. With a `key`, which must name all that the chart depends on,
    `make` runs once. `options` go to `st.vega_lite_chart`; use `widget_key` for its `key`."""

    def specify() -> dict[str, Any]:
        return make().to_dict(validate=False)

    spec = cached(dict, specify, alt, *key) if key else specify()
    centred = {"labelFlush": False}  # Streamlit's theme pulls the outer labels off their ticks.
    spec["config"] = spec.get("config", {}) | {"view": {}, "axisY": centred, "axisBand": centred}
    spec = shown_data(spec)
    options.setdefault("width", "content" if {"facet", "hconcat"} & spec.keys() else "stretch")
    key_of_widget = options.pop("widget_key", None)
    return st.vega_lite_chart(spec=with_names_kept(spec), alt=alt, key=key_of_widget, **options)


def table(rows: Iterable[Mapping[str, Any]], **options: Any) -> Any:
    """A sortable table. Cells are plain text. `options` go to `st.dataframe`."""
    import pyarrow

    given = list(rows)
    blank = dict.fromkeys(heading for row in given for heading in row)
    listed = [blank | dict(row) for row in given]  # pyarrow would take the first row's columns.
    frame = pyarrow.Table.from_pylist(shown_data(listed))
    counts = [field.name for field in frame.schema if pyarrow.types.is_integer(field.type)]
    columns = dict.fromkeys(counts, st.column_config.NumberColumn(format="localized"))
    options["column_config"] = columns | options.get("column_config", {})
    return st.dataframe(frame, **{"hide_index": True, "placeholder": "", **options})


def text_table(rows: Iterable[Mapping[str, str]]) -> None:
    """A short table whose cells wrap, for sentences that `table` would cut off."""
    cells = [{shown(heading): plain(text) for heading, text in row.items()} for row in rows]
    st.table(cells, border="horizontal", hide_index=True)


def figures(*entries: tuple[str, str, str]) -> None:
    """A row of key figures, each a label, a value and a one-line explanation."""
    for column, (label, value, explanation) in zip(st.columns(len(entries)), entries, strict=True):
        column.metric(label, plain(value), help=explanation, border=True)


def command(*commands: Command) -> None:
    """The command line that repeats an action. It holds paths, so visitors do not get it."""
    if not is_visitor():
        # In a closed expander too, code makes the browser load its highlighter: half a second.
        with st.popover("Command that repeats this", icon=":material/terminal:", type="tertiary"):
            command_lines(*commands)


def command_lines(*commands: Command) -> None:
    lines = [shlex.join(["splitproof", *(_short(word) for word in words)]) for words in commands]
    st.code("\n".join(lines), language="bash", wrap_lines=True)


def empty(title: str, advice: str, page: str | None = None, link: str = "") -> NoReturn:
    """Says what to do next, with a link to the page for it, and ends this page."""
    with st.container(border=True, horizontal_alignment="center"):
        st.space("small")
        st.subheader(title, anchor=False, text_alignment="center")
        st.caption(advice, text_alignment="center")
        if page and not (is_visitor() and page == "datasets"):
            st.page_link(page_file(page), label=link, icon=":material/arrow_forward:")
        st.space("small")
    st.stop()


def error_message(error: Exception) -> bool:
    """The error boundary: any error on a page becomes one sentence."""
    if isinstance(error, InputError):
        message = str(error)
    elif isinstance(error, OSError) and not is_visitor():
        message = f"{error.strerror or error} ({error.filename}). Fix that and reload the page."
    else:
        message = "Something went wrong on this page. The server's terminal has the details."
    st.error(plain(message), icon=":material/error:")
    return True


def _short(word: object) -> str:
    if isinstance(word, Path) and word.is_relative_to(Path.cwd()):
        relative = str(word.relative_to(Path.cwd()))
        return f"./{relative}" if relative.startswith("-") else relative
    return str(word)
