"""The choices that decide a split."""

from collections.abc import Sequence

import streamlit as st

from splitproof.pages.parts import url
from splitproof.pages.parts.text import shown
from splitproof.pages.parts.whatif import NONE, View, bound

KINDS = {
    "device": "By device",
    "stratified": "Stratified, twins together",
    "time": "By time",
    "file": "By file",
    "random": "Random rows, unrepaired",
}


def controls(view: View) -> None:
    config = view.config
    with st.container(border=True):
        first, second = st.columns([3, 2], gap="medium")
        with first:
            holdouts(view)
            _ratios(view)
        second.selectbox(
            "Strategy",
            list(KINDS),
            list(KINDS).index(config.split or "device"),
            KINDS.__getitem__,
            help="By device, a model is tested on devices that it has never seen.",
            **bound("split", view.base.split),
        )
        second.number_input(
            "Seed",
            0,
            2**32 - 1,
            config.seed,
            help="The same data and seed always give the same split.",
            **bound("seed", view.base.seed),
        )


def holdouts(view: View) -> None:
    attacks = [entry for entry in view.card.classes if entry.resolved and not entry.benign]
    families = {entry.name: entry.family for entry in attacks}
    key = url.widget_key("holdout")
    st.multiselect(
        "Holdout classes",
        sorted(families, key=lambda name: (families[name], name)),
        view.config.holdout,
        shown,
        key=key,
        on_change=lambda: url.put("holdout", holdout_query(view, st.session_state[key])),
        placeholder="None: a closed-set run",
        select_all=False,
        help="Zero-day attacks: they appear only in test, so no model can learn them.",
    )


def holdout_query(view: View, classes: Sequence[str]) -> list[str]:
    if tuple(sorted(classes)) == view.base.holdout:
        return []
    return [shown(name) for name in classes] or [NONE]


def _ratios(view: View) -> None:
    key = url.widget_key("ratios")

    def record() -> None:
        first, second = asked = st.session_state[key]
        second = max(second, 2)
        first = min(first, second - 1)  # Validation may not be empty.
        ratios = f"{first}-{second - first}-{100 - second}"
        if (first, second) == asked:
            url.put("ratios", ratios)  # A renewed slider would lose the keyboard's focus.
        else:
            url.change({"ratios": ratios})

    train, validation, test = (100 * share for share in view.config.ratios)
    cuts = [min(99, max(1, round(cut))) for cut in (train, train + validation)]
    st.slider(
        f"Ratios: train **{train:.3g}%**, validation **{validation:.3g}%**, test **{test:.3g}%**",
        1,
        99,
        (cuts[0], cuts[1]),
        format="%d%%",
        key=key,
        on_change=record,
        help="The handles mark where train ends and where test begins.",
    )
