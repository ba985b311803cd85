"""Other holdouts, and other ways to split."""

import streamlit as st

from splitproof.cache import previews
from splitproof.core.charts.gates import baseline_comparison
from splitproof.core.common.errors import listing
from splitproof.pages.parts import show, split_controls, url
from splitproof.pages.parts.sealing import govern_button
from splitproof.pages.parts.whatif import View

ROUTES = {"device_level": "✓ By device", "row_level_fallback": "By row only", "none": "None"}


def holdout_ranking(view: View) -> None:
    if view.is_given:
        st.caption("Their split is fixed. Build the governed split to try holdouts.")
        govern_button(view)
        return
    choices = previews.holdout_ranking(view.census_key, view.config)
    if not choices:
        st.caption("Nothing can be held out: a detector needs an attack class to train on.")
        return
    split_controls.holdouts(view)
    st.caption(
        "Each class and family as the only holdout, most feasible first. Routed by device, a "
        "holdout comes only from devices that training never saw. Select a row to preview it."
    )
    key = url.widget_key("ranking")

    def preview_selected() -> None:
        for row in st.session_state[key].selection.rows:
            url.change({"holdout": split_controls.holdout_query(view, choices[row].classes)})

    show.table(
        (
            {
                "Holdout": choice.name + " (family)" * choice.is_family,
                "Routing": ROUTES[choice.mode],
                "Rows": choice.rows,
                "Devices": choice.devices,
                "Fixed in test": choice.forced_share,
                "Blocked by": listing(choice.blocked_by, 3),
            }
            for choice in choices
        ),
        column_config={
            "Holdout": st.column_config.Column(width="medium"),
            "Fixed in test": st.column_config.ProgressColumn(
                format="percent", max_value=1, help="The share of all rows that must go to test."
            ),
            "Blocked by": st.column_config.Column(
                help="Known classes that routing by device would leave with too few training rows."
            ),
        },
        key=key,
        on_select=preview_selected,
        selection_mode="single-row",
        height="content" if len(choices) < 40 else 700,
    )


def baselines(view: View) -> None:
    if (run := view.run) is None:
        st.caption("Baselines read every row, so they come with the sealed run.")
        return
    st.caption(
        "The sealed run beside the splits that people usually make, through the same measures and "
        "at the sealed thresholds. The usual splits keep every numeric column, identifiers "
        "included; ± is the deviation over their seeds."
    )
    found = run.context.baselines
    show.chart(lambda: baseline_comparison(found, run.judgement), "Baselines", view.key)
    if (rows := found[0].feature_rows) < run.measurements.split.rows.total:
        st.caption(f"The baselines' FDSS and DFDI come from a sample of {rows:,} rows.")
