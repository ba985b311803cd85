"""Text that comes from data, made fit to show."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

import streamlit as st

from splitproof.cache import runs
from splitproof.core.common.files import fingerprint
from splitproof.core.reports.aliases import ALIAS, PrivateNames, alias_text, aliased
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.streamlit_internals import WORD_JOINER

PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Emoji, icons, bare links and signs such as -> and <= are found after escapes are resolved, so
# these need breaking up.
STILL_ACTIVE = re.compile(r":(?=\S)|@|www(?=\.)|(?<!\S)[-<>~](?=(?:->|[->=])(?!\S))", re.IGNORECASE)
CONTROLS = {
    r"with --holdout": "on the Split page",
    r"with --waive \w+=REASON": "on the Gates page",
    r"--threshold \w+=X( \w+)": r"its threshold\1 on the Gates page",
    r"(?<=\d) (?=--guard )": " and ",
    r"--guard (\w+)=": r"the \1 guard at ",
    r"--guard (dfdi|fdss)\b": r"the \1 guard",
    r"with --guard\b": "on the Features page",
    r"`splitproof bench --features all`": "the Models page",
    r"--task (\w+)": r"the \1 task",
    r"--features (all|retained)\b": r"the choice of \1 features",
    r"add --borrow-validation": "turn on Borrow validation",
    r"with --(time|device|drop)\b": "on the Datasets page",
    r"with --split time": "that is split by time, on the Split page",
    r"`splitproof inspect`": "the Datasets page",
    r"with `splitproof audit --split device`": "by building the governed split",
    r"`splitproof audit`": "Splitproof",
    r"`splitproof cross`": "the Cross-dataset page",
    r"`splitproof evaluate`": "the Evaluate page",
    r"(^|(?<=\. ))the (?=\S+ page|choice)": "The ",
    r"`": "",
}
"""Advice for the command line, and what it means on a page."""


def load_private_names() -> None:
    """Once per rerun, since it lists the runs and a page shows hundreds of texts."""
    if is_visitor():
        st.session_state["private names"] = runs.private_names()


def _private_names() -> PrivateNames:
    return st.session_state["private names"]


def shown_data[Value](value: Value) -> Value:
    """For the rows of a table and the specification of a chart."""
    return aliased(value, _private_names()) if is_visitor() else value


def shown(text: object) -> str:
    """For places that do not render Markdown: select boxes, code, `st.text`."""
    return alias_text(str(text), _private_names()) if is_visitor() else str(text)


def real_name(name: str, names: Collection[str]) -> str:
    """The one of `names` that a link means. A link from a visitor's screen holds an alias."""
    if name in names or not ALIAS.search(name):
        return name
    private = runs.private_names()
    return next((one for one in names if alias_text(one, private) == name), name)


def option_labels(texts: Mapping[str, str]) -> dict[str, str]:
    """Labels by option. A select box knows only the label, so of two alike it returns the last."""
    labels = {option: shown(text) for option, text in texts.items()}
    uses = Counter(labels.values())
    return {
        option: label if uses[label] == 1 else f"{label} #{fingerprint(option)[:4]}"
        for option, label in labels.items()
    }


def plain(text: object) -> str:
    """For places that render Markdown: labels, captions, alerts, help and metrics."""
    broken_up = STILL_ACTIVE.sub(rf"\g<0>{WORD_JOINER}", " ".join(shown(text).split()))
    return PUNCTUATION.sub(r"\\\g<0>", broken_up)


def advice(message: str) -> str:
    """Like `plain`, for the engine's messages: it names the page's controls in place of options."""
    for option, control in CONTROLS.items():
        message = re.sub(option, control, message)
    return plain(message)
