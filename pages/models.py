"""Models: training on the run's own split, and each view of the scores."""

from pathlib import Path
from typing import get_args

import streamlit as st
from xxhash import xxh3_128_hexdigest

from splitproof.cache.jobs import Job
from splitproof.cache.results import stored_benches, stored_scores
from splitproof.core.common.files import atomic_file
from splitproof.core.common.text import percent, words
from splitproof.core.common.workspace import workspace
from splitproof.core.models import tables
from splitproof.core.models.metrics import BINARY_LABELS, TITLES
from splitproof.core.models.operating import AttackScores, operating_point
from splitproof.core.models.results import Bench, Result, Task
from splitproof.core.models.task import default_features
from splitproof.core.models.zoo import GROUPS, title
from splitproof.core.reports.charts import models as charts
from splitproof.core.runs.run import Run
from splitproof.pages.parts import show
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.commands import Words
from splitproof.pages.parts.job_panel import job_button
from splitproof.pages.parts.results import (
    EXPLANATIONS,
    caveats,
    model_words,
    pick_model,
    pick_stored,
    score_table,
    size_words,
)
from splitproof.pages.parts.runs import require_run
from splitproof.pages.parts.text import plain

SWITCHES = {
    "--tune": ("Grid search", "Five folds inside train, by device. For the classical models."),
    "--balanced": ("Class weights", "Rare classes count as much as common ones in training."),
    "--rotate": ("Rotate devices", "Also tests on each fold of devices in turn."),
    "--leave-family-out": ("Leave a family out", "Also treats each attack family as unknown."),
}
METHODS = {
    "gain": "Each feature's share of what the trees' splits gained on train.",
    "permutation": "How far the answers on validation rows move when a feature is shuffled.",
}
UNKNOWN_SCORES = (
    "How unfamiliar a row looks: 1 minus the top probability, the entropy of the probabilities, "
    "or the distance to the nearest class."
)
PREVALENCES = 0.00001, 0.0001, 0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 0.9
NO_SCORES = "This needs attack scores on benign and attack test rows: train on the binary task."


def main() -> None:
    show.heading("Models", "How good is a detector on this run's own split?")
    run = require_run()
    benches = stored_benches(run.path)
    job = None if is_visitor() else form(run, is_first=not benches)
    if benches:
        present(pick_stored("bench", "Results", benches, describe, job))
    elif is_visitor():
        show.empty("No model yet", "The owner of this run has not trained one.")
    elif not (job and job.state == "running"):
        st.caption("No model has been trained on this run yet. Choose some above and train them.")


def form(run: Run, is_first: bool) -> Job | None:
    with st.expander("Choose models to train", expanded=is_first, icon=":material/tune:"):
        models = model_words(GROUPS["classical"], with_ablation=True)
        options = _task_words(run) + size_words()
        options += _switches(run)
        own = _own_predictions()
    command = ["bench", run.path, *models, *options, *own]
    return job_button("Train models", f"bench:{run.path}", command, disabled=not (models or own))


def _task_words(run: Run) -> Words:
    counts = {"retained": len(run.retained), "all": len(run.candidates)}
    has_too_few = default_features(run)[0] == "all"
    first, second, third = st.columns(3)
    about = "What a model names: benign or attack, or a row's family, class, policy or device."
    task = first.selectbox("Task", get_args(Task), format_func=words, help=about)
    features = second.selectbox(
        "Features",
        counts,
        int(has_too_few),
        format_func=lambda name: f"{words(name)} ({counts[name]})",
        help="The run's verdict covers the retained features. The others may leak.",
    )
    seeds = third.number_input("Seeds", 1, 100, 1)
    if has_too_few:
        st.caption("This run retained too little to learn from, so all features are suggested.")
    repeats: Words = ["--seeds", seeds] if seeds > 1 else []
    return ["--task", task, "--features", features, *repeats]


def _switches(run: Run) -> Words:
    with st.container(horizontal=True, gap="medium"):
        flags: Words = [flag for flag, (text, why) in SWITCHES.items() if st.toggle(text, help=why)]
        lacks_validation = not run.measurements.split.rows.validation
        why = "Training needs validation rows. In a run without any, part of train stands in."
        if st.toggle("Borrow validation", lacks_validation, help=why):
            flags.append("--borrow-validation")
    return flags


def _own_predictions() -> Words:
    upload = st.file_uploader(
        "Or score a model that was trained elsewhere",
        ["csv", "parquet"],
        help="A row for each test row, with source_file, source_row, predicted and maybe score.",
    )
    if upload is None:
        return []
    folder = workspace("predictions", xxh3_128_hexdigest(upload.getbuffer()))
    stem = "".join(c if c.isalnum() else "-" for c in Path(upload.name).stem)[:60]
    file = folder / f"{stem}{'.parquet' if upload.name.lower().endswith('.parquet') else '.csv'}"
    if not file.exists():
        with atomic_file(file) as draft:
            draft.write_bytes(upload.getbuffer())
    return ["--predictions", file]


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
        "Curves": curves,
        "Operating point": operating,
        "Classes and devices": _classes_and_devices,
        "Open set": open_set,
        "Training": training,
        "Importance": importance,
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


def scores_of(bench: Bench) -> dict[str, AttackScores]:
    files = {name: one.predictions for name, one in tables.first_seeds(bench).items()}
    found = {name: stored_scores(bench.predictions_file(file)) for name, file in files.items()}
    return {name: scores for name, scores in found.items() if scores and bench.scores_attacks}


def curves(bench: Bench) -> None:
    found = {title(name): scores.curve for name, scores in scores_of(bench).items()}
    if not found:
        st.caption(NO_SCORES)
        return
    zoomed = st.toggle("Zoom the ROC curve to false-positive rates under 1%")
    left, right = st.columns(2)
    with left:
        show.chart(lambda: charts.roc_curves(found, zoomed), "ROC curves", bench.id, zoomed)
    with right:
        show.chart(lambda: charts.pr_curves(found), "Precision-recall curves", bench.id)
    st.caption("Attack against benign, on known-class test rows. The dashed line is chance.")


def pick_threshold(bench: Bench, model: str) -> float:
    """One threshold per model, which every tab shares."""
    suggested = tables.first_seeds(bench)[model].suggested_threshold
    threshold = st.slider(
        "Alert above this score",
        0.0,
        1.0,
        0.5 if suggested is None else suggested,
        0.001,
        "%.3f",
        key=f"threshold:{bench.id}:{model}",
        persist_state="session",
    )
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
    show.chart(
        lambda: charts.confusion_matrix(BINARY_LABELS, point.confusion), "Confusion at threshold"
    )
    if not point.false_positive_rate:
        benign = found[model].benign_rows
        st.caption(
            f"No false alert among {benign:,} benign test rows still allows up to about "
            f"{min(1, 3 / benign) * (1 - prevalence) * volume:,.0f} a day."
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
    rows = tables.holdout_rows(result.holdouts, kind)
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


if __name__ == "__main__":
    main()
