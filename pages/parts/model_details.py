"""The tabs on unknown attacks, training and importance."""

import streamlit as st

from splitproof.core.common.text import words
from splitproof.core.models import tables
from splitproof.core.models.results import Bench, Result
from splitproof.core.models.zoo import title
from splitproof.core.reports.charts import models as charts
from splitproof.pages.parts import show
from splitproof.pages.parts.model_store import pick_model, score_table
from splitproof.pages.parts.model_threshold import pick_threshold, scores_of

METHODS = {
    "gain": "Each feature's share of what the trees' splits gained on train.",
    "permutation": "How far the answers on validation rows move when a feature is shuffled.",
}
UNKNOWN_SCORES = (
    "How unfamiliar a row looks: 1 minus the top probability, the entropy of the probabilities, "
    "or the distance to the nearest class."
)


def open_set(bench: Bench) -> None:
    results = {name: one for name, one in tables.first_seeds(bench).items() if one.holdouts}
    if results:
        left, right = st.columns(2)
        with left:
            result = results[pick_model(list(results), "open-set-model")]
        kinds = list(dict.fromkeys(one.score for one in result.holdouts))
        kind = right.selectbox("Unknown score", kinds, format_func=words, help=UNKNOWN_SCORES)
        st.caption("Each holdout class against all known-class test rows. AUROC 0.5 is chance.")
        score_table(_holdout_rows(bench, result, kind))
        if counts := result.open_confusion:
            show.section(
                "With an answer for unknown",
                f"By the {kinds[0]} score, at the level that rejects 5% of validation rows.",
            )
            show.chart(
                lambda: charts.confusion_matrix(bench.labels, counts),
                "Confusion matrix with unknown",
                bench.id,
                result.model,
            )
    elif bench.rows["holdout"]:
        st.caption("These predictions have no unknown_score column. Add one to score holdouts.")
    else:
        st.caption("This run holds no class out. Choose a holdout on the Split page.")
    show.section("Leave one family out", "Refitted without a family, which then counts as unknown.")
    if bench.family_rotation:
        score_table(tables.rotation_rows(bench.family_rotation))
    else:
        st.caption("Train again with Leave a family out to try every family in turn.")


def _holdout_rows(bench: Bench, result: Result, kind: str) -> tables.Rows:
    """With the catch at the chosen threshold in place of the stored ones."""
    rows = tables.holdout_rows(result, kind)
    if (scores := scores_of(bench).get(result.model)) is None:
        return rows
    threshold = pick_threshold(bench, result.model)
    listed = [one for one in result.holdouts if one.score == kind]
    for row, one in zip(rows, listed, strict=True):
        del row["Called attack"], row["Caught at the suggested threshold"]
        row["Caught at this threshold"] = scores.caught(threshold, one.holdout, one.subset)
    return rows


def training(bench: Bench) -> None:
    results = {name: one for name, one in tables.first_seeds(bench).items() if one.history}
    if results:
        show.section("Deep models and ablation", "What each part of the hybrid adds, and costs.")
        score_table(tables.deep_rows(bench))
        result = results[pick_model(list(results), "training-model")]
        show.chart(lambda: charts.training_curve(result), "Loss by epoch", bench.id, result.model)
        st.caption("The dashed line marks the epoch whose weights were kept.")
    else:
        st.caption("Train a deep model, or the ablation variants, to see training curves.")
    if bench.tuning:
        show.section("Grid search", "Macro-F1 over folds inside train.")
        score_table(
            [
                {
                    "Model": title(one.model),
                    "Parameters": ", ".join(f"{name}={value}" for name, value in tried.items()),
                    "Macro-F1": score,
                    "Chosen": tried == one.chosen,
                }
                for one in bench.tuning
                for tried, score in one.tried
            ]
        )


def importance(bench: Bench) -> None:
    results = {name: one for name, one in tables.first_seeds(bench).items() if one.cost}
    if not results:
        st.caption("Importance needs the model itself. Train one here to see it.")
        return
    model = pick_model(list(results), "importance-model")
    found = results[model].explanation
    st.caption(METHODS[found.method or "gain"])
    show.chart(
        lambda: charts.feature_bars(found.importance, "Importance"), "Importance", bench.id, model
    )
    if found.attention:
        show.section("Attention", "Mean weights on validation rows. Neighbouring inputs share one.")
        show.chart(
            lambda: charts.feature_bars(found.attention, "Attention"), "Attention", bench.id, model
        )
