"""The tabs that work from stored scores: the curves, and the operating point."""

from functools import lru_cache

import streamlit as st

from splitproof.core.common.text import percent
from splitproof.core.models.metrics import BINARY_LABELS
from splitproof.core.models.operating import AttackScores, attack_scores, operating_point
from splitproof.core.models.results import Bench
from splitproof.core.models.tables import first_seeds
from splitproof.core.models.zoo import title
from splitproof.core.reports.charts.models import confusion_matrix, pr_curves, roc_curves
from splitproof.pages.parts import show
from splitproof.pages.parts.model_store import pick_model, score_table

PREVALENCES = 0.00001, 0.0001, 0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 0.9
NO_SCORES = "This needs attack scores on benign and attack test rows: train on the binary task."
_read = lru_cache(maxsize=32)(attack_scores)


def scores_of(bench: Bench) -> dict[str, AttackScores]:
    files = {name: one.predictions for name, one in first_seeds(bench).items()}
    found = {name: _read(bench.predictions_file(file)) for name, file in files.items()}
    return {name: scores for name, scores in found.items() if scores and bench.scores_attacks}


def curves(bench: Bench) -> None:
    found = {title(name): scores.curve for name, scores in scores_of(bench).items()}
    if not found:
        st.caption(NO_SCORES)
        return
    zoomed = st.toggle("Zoom the ROC curve to false-positive rates under 1%")
    left, right = st.columns(2)
    with left:
        show.chart(lambda: roc_curves(found, zoomed), "ROC curves", bench.id, zoomed)
    with right:
        show.chart(lambda: pr_curves(found), "Precision-recall curves", bench.id)
    st.caption("Attack against benign, on known-class test rows. The dashed line is chance.")


def pick_threshold(bench: Bench, model: str) -> float:
    """One threshold per model, which every tab shares."""
    suggested = first_seeds(bench)[model].suggested_threshold
    key = f"threshold:{bench.id}:{model}"
    # Streamlit forgets a widget's value when its tab is left.
    start = st.session_state.get(f"kept:{key}", 0.5 if suggested is None else suggested)
    st.session_state.setdefault(key, start)
    threshold = st.slider("Alert above this score", 0.0, 1.0, step=0.001, format="%.3f", key=key)
    st.session_state[f"kept:{key}"] = threshold
    if suggested is not None:
        st.caption(
            f"Validation suggests {suggested:.4g}. A threshold chosen by looking at these test "
            "rows flatters the score."
        )
    return threshold


@st.fragment
def operating(bench: Bench) -> None:
    found = scores_of(bench)
    if not found:
        st.caption(NO_SCORES)
        return
    first, second, third = st.columns(3)
    with first:
        model = pick_model(list(found), "operating-model")
    prevalence = second.select_slider(
        "Share of attacks on your network", PREVALENCES, 0.001, lambda share: f"{share * 100:g}%"
    )
    volume = third.number_input("Rows a day", 1, None, 1_000_000, 100_000)
    threshold = pick_threshold(bench, model)
    point = operating_point(found[model].curve, threshold, prevalence, volume)
    precision = "No alerts" if point.precision is None else percent(point.precision)
    show.figures(
        ("Recall", percent(point.recall), "The share of known attacks that raise an alert."),
        ("Precision", precision, "The share of alerts that are attacks, on your network."),
        ("False alerts a day", f"{point.false_alerts_per_day:,.0f}", "Benign rows that alert."),
        ("Missed a day", f"{point.missed_attacks_per_day:,.0f}", "Attack rows that do not."),
    )
    if held := found[model].holdouts["class"].unique().sort().to_list():
        show.section("Zero-day holdouts", "Never trained on, and not among the figures above.")
        caught = ((name, found[model].caught(threshold, name)) for name in held)
        score_table([{"Holdout": name, "Caught at this threshold": n} for name, n in caught])
    show.chart(lambda: confusion_matrix(BINARY_LABELS, point.confusion), "Confusion at threshold")
    if not point.false_positive_rate:
        benign = found[model].benign_rows
        st.caption(
            f"No false alert among {benign:,} benign test rows still allows up to about "
            f"{min(1, 3 / benign) * (1 - prevalence) * volume:,.0f} a day."
        )
