"""The settings in the URL on top of a run's or a dataset's own. Nothing sealed is ever changed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import streamlit as st

from splitproof.cache import previews
from splitproof.core.common.errors import InputError
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.gates.gate import Gate, Measurements
from splitproof.core.gates.verdict import GATES, Judgement, judge
from splitproof.core.runs.config import Config
from splitproof.core.runs.disclosures import disclosures
from splitproof.core.runs.preview import with_data_defaults
from splitproof.core.runs.run import Run
from splitproof.core.splits.settings import resolve_holdouts
from splitproof.core.splits.statistics import SplitFacts
from splitproof.pages.parts import runs, show, url
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.text import real_name, shown

THRESHOLD, GUARD, WAIVER = "t.", "g.", "w."
SLIDER_STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)
"""A slider's steps within each power of ten."""
NONE = "none"
"""In a link, this takes back a run's holdouts or its limit on features."""


@dataclass(frozen=True)
class View:
    run: Run | None
    card: DatasetCard
    data_key: str
    base: Config
    """The run's settings, or the dataset's defaults."""

    def again(self) -> View:
        """For a fragment's rerun, which is handed the view from before the widget moved."""
        return _usable(replace(self))

    @cached_property
    def config(self) -> Config:
        asked = self.base.updated(**self._asked())
        waivers = self.base.waivers | url.with_prefix(WAIVER)
        # `updated` can only add, so what a link takes back is set here.
        values = asked.model_dump()
        values["waivers"] = {name: reason for name, reason in waivers.items() if reason.strip()}
        if (most := url.get("max_features")) and not self.is_checked_split:
            values["max_features"] = None if most == NONE else most
        config = Config.from_user(values)
        return config.model_copy(update={"holdout": resolve_holdouts(self.card, config.holdout)})

    def _asked(self) -> dict[str, Any]:
        asked: dict[str, Any] = {"thresholds": url.with_prefix(THRESHOLD)}
        if self.is_checked_split:
            return asked
        classes = [entry.name for entry in self.card.classes]
        holdout = [real_name(name, classes) for name in url.get_all("holdout")]
        ratios = url.get("ratios")
        return asked | {
            "holdout": [] if holdout == [NONE] else holdout or None,
            "ratios": ratios.split("-") if ratios else None,
            "guards": url.with_prefix(GUARD),
            "split": url.get("split"),
            "seed": url.get("seed"),
        }

    @property
    def is_checked_split(self) -> bool:
        """Someone else's split has no settings but its thresholds and waivers."""
        return self.run is not None and self.run.kind == "check"

    @property
    def has_sealed_split(self) -> bool:
        settings = previews.split_settings
        return self.run is not None and settings(self.config) == settings(self.base)

    @property
    def is_preview(self) -> bool:
        return self.run is None or _without_defaults(self.config) != _without_defaults(self.base)

    @cached_property
    def index_key(self) -> str:
        try:
            previews.dataset_index(self.data_key)
        except InputError:
            if self.run is None:
                raise
            with st.spinner("This run was made elsewhere: counting its rows, once"):
                return self.run.dataset_index().table.key
        return self.data_key

    @property
    def facts(self) -> SplitFacts:
        if self.run and self.has_sealed_split:
            return self.run.measurements.split
        return previews.split_facts(self.index_key, self.config)

    @cached_property
    def measured(self) -> Measurements:
        config = self.config
        if self.run is None or not self.has_sealed_split:
            return previews.measurements(self.index_key, config)
        if self.is_checked_split:
            return self.run.measurements
        return self.run.measurements.with_guards(config.guards, config.max_features)

    @cached_property
    def judgement(self) -> Judgement:
        if self.run and not self.is_preview:
            return self.run.judgement
        judged = judge(self.measured, self.config.thresholds, self.config.waivers)
        disclosed = disclosures(self.card, self.measured.guards)
        return judged.model_copy(update={"disclosures": disclosed})

    @property
    def key(self) -> list[object]:
        """Names all that this view's figures depend on."""
        sealed = self.run and [self.run.run_id, self.run.manifest.created]
        return [sealed, self.data_key, self.config.toml()]

    def threshold(self, gate: str) -> float:
        return self.config.thresholds.get(gate, GATES[gate].default)


def current_view() -> View | None:
    if run := runs.current_run():
        return View(run, run.card, run.index_key, run.config)
    if (key := url.get("data")) and not is_visitor():
        indexed = previews.dataset_index(key)
        return View(None, indexed.table.card, key, with_data_defaults(indexed, Config()))
    return None


def require_view() -> View:
    """The current run or dataset. Without either, an empty state ends the page."""
    if (view := current_view()) is None:
        runs.without_run()
    return _usable(view)


def _usable(view: View) -> View:
    """Settings that make no sense end the page, with the way back."""
    try:
        _ = view.config
    except InputError as error:
        show.error_message(error)
        if st.button("Discard the what-if", icon=":material/undo:"):
            discard()
            st.rerun()
        st.stop()
    return view


def discard() -> None:
    url.replace({name: url.get(name) for name in ("run", "data", "job")})


def url_binding(name: str, sealed: object = None) -> dict[str, Any]:
    """Options that tie a widget to a name in the URL. The name is left out at the sealed value."""
    key = url.widget_key(name)

    def record() -> None:
        value = st.session_state[key]
        url.put(name, None if value == sealed else NONE if value is None else str(value))

    return {"key": key, "on_change": record}


def _without_defaults(config: Config) -> Config:
    """A threshold at its default is the same whether or not it is stated."""
    stated = {name: x for name, x in config.thresholds.items() if x != GATES[name].default}
    return config.model_copy(update={"thresholds": stated})


def slider_values(gate: Gate, *also: float | None) -> list[float]:
    """A slider's thresholds, reaching past `also`. Limits near zero get steps that grow."""
    low, high, step = gate.slider
    high = max([high, *(1.25 * x for x in also if x and x > high)])
    if gate.goal == "max" and not gate.unit.startswith("feat"):
        values = [low + n * step for n in range(round((gate.slider[1] - low) / step) + 1)]
    else:
        powers = range(math.floor(math.log10(step)), math.ceil(math.log10(high)) + 1)
        values = [low, *(rung * 10.0**power for power in powers for rung in SLIDER_STEPS)]
        if high > gate.slider[1]:
            high = min(x for x in values if x >= high)
        values = [x for x in values if x == low or (step <= x <= high and (step < 1 or x % 1 == 0))]
    return sorted({round(float(x), 10) for x in [*values, gate.default]})


def holdout_picker(view: View) -> None:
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
