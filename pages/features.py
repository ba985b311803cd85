"""Features: the guards, the features that they keep, and the health of those."""

from typing import Literal

import streamlit as st

from splitproof.core.common.text import plural, rounded, words
from splitproof.core.features.preprocessing import HIGH_CORRELATION, Health
from splitproof.core.features.selection import above_chance, suggest_guards
from splitproof.core.gates.verdict import GATES
from splitproof.core.probes.results import load_probes
from splitproof.core.reports.charts import data as charts
from splitproof.core.reports.charts.gates import guard_frontier
from splitproof.core.reports.charts.leakage import frontier as model_frontier
from splitproof.core.runs.figures import OUTCOMES
from splitproof.core.runs.preview import guard_sweep
from splitproof.pages.parts import show, url, verdict
from splitproof.pages.parts.sealing import governed_split_button, verdict_bar
from splitproof.pages.parts.text import plain
from splitproof.pages.parts.whatif import GUARD, View, require_view, slider_values, url_binding

GuardName = Literal["dfdi", "fdss", "missing"]
GUARDS: dict[GuardName, tuple[str, str, list[float]]] = {
    "dfdi": (
        "Device guard",
        "Drops a feature whose normalised mutual information (NMI) with the device is this far "
        "above chance.",
        slider_values(GATES["dfdi"]),
    ),
    "fdss": (
        "Drift guard",
        "Drops a feature that drifts this much from train to validation.",
        slider_values(GATES["fdss"], 1.6),
    ),
    "missing": (
        "Missing guard",
        "Drops a feature that is missing on this share of train.",
        [step / 20 for step in range(21)],
    ),
}
NOTHING_KEPT = "No feature is kept. Loosen a guard above, or take a suggestion."
WRAPPING_ROW = 61  # Streamlit wraps cells only in rows over 4 rem high.
NUMBERS = {
    "Label information": "The share of the label's entropy that it explains, on train.",
    "Device": "Normalised mutual information (NMI) with the device, above chance.",
    "Given class": "NMI with the device within each class. Attackers send only attacks, so an "
    "honest feature can tell the device; a fingerprint still does once the class is known.",
    "Drift": "Jensen-Shannon divergence plus Kolmogorov-Smirnov distance, train to validation.",
    "Missing": "The share of train that is missing or infinite.",
}
HEALTH = {
    "missing_rate": "The share of cells that are missing or infinite.",
    "clipping_rate": "The share of numbers beyond train's 0.1% and 99.9% quantiles.",
    "variance_retention": "The share of numeric features that still vary once clipped.",
    "near_zero_variance": "How many do not.",
    "entropy_median": "Bits in a feature's bins on train. Near 0, it is almost constant.",
    "entropy_iqr": "How much that differs between features.",
    "correlation_redundancy": "The mean absolute correlation between two features.",
    "high_correlation": f"Pairs that correlate by over {HIGH_CORRELATION}.",
    "iqr_outlier": "Train values over 1.5 interquartile ranges beyond the quartiles.",
    "z_outlier": "Train values over 3 standard deviations from the mean.",
    "mad_outlier": "Train values over 3.5 scaled median absolute deviations from the median. "
    "Undefined where most are equal.",
    "duplicate_rate": "The share of a split's rows that repeat another of its rows.",
}


def main() -> None:
    show.heading("Features", "What was kept, and why?")
    current = require_view()
    verdict.run_header(current.card, current.run, has_verdict=False)
    live(current)


def guards(view: View) -> None:
    config, base = view.config, view.base
    with st.container(border=True):
        *columns, last = st.columns([3, 3, 3, 2], gap="medium")
        for column, (name, (title, about, values)) in zip(columns, GUARDS.items(), strict=True):
            now, sealed = getattr(config.guards, name), getattr(base.guards, name)
            choices = sorted({*values, now, sealed})
            column.select_slider(
                title,
                choices,
                now,
                "{:.10g}".format,
                help=about,
                **url_binding(GUARD + name, sealed),
            )
        # Streamlit lets a number be cleared only if its `value` is None.
        tie = url_binding("max_features", base.max_features)
        st.session_state.setdefault(tie["key"], config.max_features)
        about = "Keeps only the best of the features within every guard. Empty keeps them all."
        last.number_input("Keep at most", 1, value=None, placeholder="All", help=about, **tie)
        _suggestions(view)


def _suggestions(view: View) -> None:
    found = suggest_guards(view.measured.features, view.config.guards)
    if not found:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "Train and validation suggest",
            width="content",
            help="The mildest guards that keep this share of the best feature's label "
            "information. Test is not consulted. The gates then show the price.",
        )
        for one in found:
            values = {GUARD + name: str(value) for name, value in one.guards}
            st.button(
                f"{one.signal_retention:.0%} of the signal, {plural(one.kept, 'feature')}",
                key=one.options,
                help=f"Device guard {one.guards.dfdi:g}, drift guard {one.guards.fdss:g}",
                on_click=url.change,
                args=(values,),
            )


def frontier(view: View) -> None:
    if view.is_checked_split:
        st.caption("Guards belong to a governed split.")
        governed_split_button(view)
        return
    st.caption(
        "What each guard keeps as it moves, with the others fixed. Signal is the best kept "
        "feature's label information, as a share of the best candidate's."
    )
    names: tuple[GuardName, ...] = ("dfdi", "fdss")
    for column, name in zip(st.columns(2, gap="medium"), names, strict=True):
        with column:
            _sweep(view, name)
    probes = load_probes(view.run) if view.run else None
    if probes and (points := probes["frontier"].frontier):
        show.section("With a model", "The sealed split's validation macro-F1, by guards.")
        show.chart(lambda: model_frontier(points), "Validation score against features kept")
    elif probes:
        st.caption(f"No model was scored. {plain(probes['frontier'].message)}")
    else:
        label = "Run the probes to add a model's validation score"
        st.page_link(show.page_file("leakage"), label=label, icon=":material/arrow_forward:")


def _sweep(view: View, name: GuardName) -> None:
    now = getattr(view.config.guards, name)
    title, _, choices = GUARDS[name]
    values = sorted({*choices[::2], now})
    show.chart(
        lambda: guard_frontier(guard_sweep(view.measured, view.config, name, values), title, now),
        f"Features and signal kept as the {name} guard moves",
        view.key,
    )


def selection(view: View) -> None:
    measured = view.measured
    st.caption(
        f"**{len(measured.retained):,} of {len(measured.features):,} kept.** A safe and useful "
        "feature lies high up and to the left. Selection sees train and validation, never test."
    )
    show.chart(lambda: charts.utility_against_device(measured), "Utility against device", view.key)
    by_name = {feature.name: feature for feature in measured.features}
    rows = []
    for choice in sorted(measured.selection, key=lambda choice: not choice.retained):
        f = by_name[choice.name]
        values = f.utility, above_chance(f), f.device_given_class, f.drift.value, f.missing.value
        outcome = OUTCOMES[choice.cause][0] + " (too close to call)" * (not choice.is_sure)
        numbers = dict(zip(NUMBERS, values, strict=True))
        rows.append({"Feature": f.name, "Outcome": outcome, **numbers, "Why": choice.reason})
    number = st.column_config.NumberColumn
    columns = {name: number(format="%.3f", help=about) for name, about in NUMBERS.items()}
    columns["Feature"] = st.column_config.Column(pinned=True)
    columns["Outcome"] = st.column_config.Column(width=115)
    columns["Why"] = st.column_config.Column(width=300)
    height = 9 * WRAPPING_ROW if len(rows) > 8 else "content"
    show.table(rows, column_config=columns, row_height=WRAPPING_ROW, height=height)


def drift(view: View) -> None:
    if not view.measured.retained:
        st.caption(NOTHING_KEPT)
        return
    st.caption(
        "The kept features that drift most, once twins are in quarantine. The FDSS gate judges "
        "the mean over all of them."
    )
    threshold = view.threshold("fdss")
    show.chart(lambda: charts.drift_by_split(view.measured, threshold), "Drift", view.key)


def correlation(view: View) -> None:
    if (found := _sealed_health(view)) is None:
        return
    if len(found.correlated) < 2:
        st.caption("Correlation needs two numeric features, and this run kept fewer.")
        return
    st.caption(
        "Pearson's correlation between the best numeric features, on transformed train rows."
    )
    show.chart(lambda: charts.correlation(found), "Correlation of features", view.key)


def health(view: View) -> None:
    if (found := _sealed_health(view)) is None:
        return
    st.caption(f"Context on the kept features that no gate judges, from {found.rows:,} rows.")
    show.text_table(
        {
            "Measure": words(name),
            "Value": "undefined" if value is None else rounded(value, 4),
            "What it is": next(text for start, text in HEALTH.items() if name.startswith(start)),
        }
        for name, value in found.summary.items()
    )
    show.section("Outliers", "The share of train that each of those three rules calls an outlier.")
    show.chart(lambda: charts.outliers(found), "Outliers by three rules", view.key)


def _sealed_health(view: View) -> Health | None:
    run = view.run
    if (
        run is None
        or not view.has_sealed_split
        or view.measured.retained != run.measurements.retained
    ):
        st.caption("This comes from the fitted preprocessor, so it appears once you seal the run.")
    elif not run.context.health.features:
        st.caption(NOTHING_KEPT)
    else:
        return run.context.health
    return None


@st.fragment
def live(view: View) -> None:
    view = view.again()
    if view.is_checked_split:
        st.caption("Nothing is selected in someone else's split: every column counts as used.")
    else:
        guards(view)
    verdict_bar(view)
    verdict.not_passing(view.judgement)
    show.tabs(TABS, view)


TABS = {
    "Selection": selection,
    "Drift": drift,
    "Frontier": frontier,
    "Correlation": correlation,
    "Health": health,
}

if __name__ == "__main__":
    main()
