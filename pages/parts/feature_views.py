"""The features under the current guards, and the health of those that a run sealed."""

import streamlit as st

from splitproof.core.charts import features as charts
from splitproof.core.features.health import Health
from splitproof.core.features.selection import above_chance
from splitproof.pages.parts import show
from splitproof.pages.parts.text import words
from splitproof.pages.parts.whatif import View

NOTHING_KEPT = "No feature is kept. Loosen a guard above, or take a suggestion."
NUMBERS = {
    "Label information": "The share of the label's entropy that it explains, on train.",
    "Device": "Normalised mutual information (NMI) with the device, above chance.",
    "Given class": "NMI with the device within each class. Attackers send only attacks, so an "
    "honest feature can tell the device; a fingerprint still does once the class is known.",
    "Drift": "Jensen-Shannon divergence plus Kolmogorov-Smirnov distance, train to validation.",
    "Missing": "The share of train that is missing or infinite.",
}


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
        outcome = charts.OUTCOMES[choice.cause][0] + " (too close to call)" * (not choice.is_sure)
        numbers = dict(zip(NUMBERS, values, strict=True))
        rows.append({"Feature": f.name, "Outcome": outcome, **numbers, "Why": choice.reason})
    number = st.column_config.NumberColumn
    columns = {name: number(format="%.3f", help=about) for name, about in NUMBERS.items()}
    columns["Feature"] = st.column_config.Column(pinned=True)
    columns["Why"] = st.column_config.Column(help="Double-click a cell to read all of it.")
    show.table(rows, column_config=columns)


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
    summary, outliers = st.columns([2, 3], gap="medium")
    with summary:
        st.caption(f"Context that no gate judges, from {found.rows:,} rows.")
        show.table(
            ({"Measure": words(name), "Value": value} for name, value in found.summary.items()),
            column_config={"Value": st.column_config.NumberColumn(format="%.4g")},
            height="content",
        )
    with outliers:
        st.caption(
            "The share of train that each rule calls an outlier.",
            help="Beyond the quartiles by 1.5 interquartile ranges (IQR), 3 standard deviations "
            "from the mean, or 3.5 scaled median absolute deviations (MAD) from the median.",
        )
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
