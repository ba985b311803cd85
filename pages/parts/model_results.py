"""A bench's headline and its tabs."""

import streamlit as st

from splitproof.core.common.text import words
from splitproof.core.models import tables
from splitproof.core.models.metrics import TITLES
from splitproof.core.models.results import Bench
from splitproof.core.models.zoo import title
from splitproof.core.reports.charts import models as charts
from splitproof.pages.parts import model_details, model_threshold, show
from splitproof.pages.parts.model_store import (
    EXPLANATIONS,
    caveats,
    pick_model,
    score_table,
)
from splitproof.pages.parts.text import plain


def describe(bench: Bench) -> str:
    names = [title(standing.model) for standing in bench.standings]
    models = ", ".join(names) if len(names) <= 2 else f"{len(names)} models"
    return f"{models} · {bench.settings.task} task · {bench.settings.features} features"


def present(bench: Bench) -> None:
    best = bench.standings[0]
    seeds = f", as the mean of {bench.settings.seeds} seeds" * (bench.settings.seeds > 1)
    st.markdown(
        f"**{plain(title(best.model))}** has the highest macro-F1 on this run's test rows{seeds}."
    )
    show.figures(
        ("Macro-F1", f"{best.mean['macro_f1']:.4f}", EXPLANATIONS["Macro-F1"]),
        (
            "Trivial baseline",
            f"{bench.baseline['macro_f1']:.4f}",
            "The macro-F1 of always giving the commonest answer in train.",
        ),
        ("Test rows", f"{bench.rows['test']:,}", "Rows of known classes. Holdouts come on top."),
        ("Run's verdict", words(bench.verdict), "A score is only as sound as its split."),
    )
    caveats(bench.notes, bench.failures)
    views = {
        "Leaderboard": _leaderboard,
        "Confusion": _confusion,
        "Curves": model_threshold.curves,
        "Operating point": model_threshold.operating,
        "Classes and devices": _classes_and_devices,
        "Open set": model_details.open_set,
        "Training": model_details.training,
        "Importance": model_details.importance,
    }
    show.tabs(views, bench)


def _leaderboard(bench: Bench) -> None:
    metrics = tables.defined_metrics(bench)
    metric = st.selectbox(
        "Score", metrics, metrics.index("macro_f1"), format_func=TITLES.__getitem__
    )
    resampled = (
        f" Lines are 95% intervals over {bench.interval_unit}." if bench.interval_unit else ""
    )
    st.caption(EXPLANATIONS[TITLES[metric]] + resampled)
    show.chart(lambda: charts.leaderboard(bench, metric), "Each model's score", bench.id, metric)
    scores, open_set = tables.closed_and_open_rows(bench, metric)
    score_table(scores)
    if open_set:
        show.section("Zero-day holdouts", "How well each model tells them from the known classes.")
        score_table(open_set)
    if bench.comparisons:
        show.section("Is the gap real?", f"Pairs of models on the same {bench.interval_unit}.")
        score_table(tables.comparison_rows(bench))
    if costs := tables.cost_rows(bench):
        show.section(
            "Cost", "Of the first seed. Latency is per distinct row, in batches. Size is in memory."
        )
        score_table(costs)


def _confusion(bench: Bench) -> None:
    results = tables.first_seeds(bench)
    left, right = st.columns(2)
    with left:
        result = results[pick_model(list(results), "confusion-model")]
    cells = right.segmented_control("Cells", ["Counts", "Shares"], default="Counts", required=True)
    show.chart(
        lambda: charts.confusion_matrix(bench.labels, result.confusion, cells == "Shares"),
        "Confusion matrix",
        bench.id,
        result.model,
        cells,
    )
    st.caption(f"Known-class test rows, seed {result.seed}.")
    score_table(tables.label_rows(bench, result))


def _classes_and_devices(bench: Bench) -> None:
    show.section("Classes", "The share of each class's test rows that got the right answer.")
    show.chart(lambda: charts.share_heatmap(bench, "classes"), "Right answers by class", bench.id)
    if not bench.results[0].devices:
        st.caption("This dataset names no devices. Audit it again with a device column.")
        return
    show.section(
        "Devices",
        f"The same for each test device, up to {charts.MOST_DEVICES}. From a sample, these rows "
        "are estimates for the whole split.",
    )
    show.chart(lambda: charts.share_heatmap(bench, "devices"), "Right answers by device", bench.id)
    show.section("Device rotation", "Refitted without some devices, and tested on them.")
    if bench.device_rotation:
        score_table(tables.rotation_rows(bench.device_rotation))
    else:
        st.caption("Train again with Rotate devices to see how much the score owes to one split.")
