"""The features under the current guards, and the health of those that a run sealed."""

import streamlit as st

from splitproof.core.charts import features as charts
from splitproof.core.charts.style import rounded
from splitproof.core.features.health import HIGH_CORRELATION, Health
from splitproof.core.features.selection import above_chance
from splitproof.pages.parts import show
from splitproof.pages.parts.text import words
from splitproof.pages.parts.whatif import View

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
