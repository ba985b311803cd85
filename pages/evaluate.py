"""Evaluate: a detector's usual score beside its honest one, from folds at each level."""

from collections.abc import Sequence
from typing import Any, get_args

import streamlit as st

from splitproof.cache import jobs
from splitproof.cache.datasets import resolve_path
from splitproof.cache.jobs import Job
from splitproof.cache.results import stored_evaluations
from splitproof.core.common.errors import InputError
from splitproof.core.common.files import atomic_file, fingerprint
from splitproof.core.common.text import (
    BLANK,
    brief_score,
    listing,
    percent,
    plural,
    span,
    words,
)
from splitproof.core.common.workspace import workspace
from splitproof.core.evaluation.results import (
    LEVEL_TITLES,
    PROVEN_ROWS,
    Evaluation,
    EvaluationSettings,
    EvaluationTask,
    LevelResult,
)
from splitproof.core.evaluation.tables import level_rows
from splitproof.core.models.metrics import TITLES
from splitproof.core.models.tables import holdout_rows
from splitproof.core.models.zoo import MODELS, title
from splitproof.core.reports.aliases import device_alias
from splitproof.core.reports.charts import evaluation as charts
from splitproof.core.reports.charts.models import confusion_matrix
from splitproof.core.runs.run import Run
from splitproof.core.splits.folds import MAX_FOLDS, Level
from splitproof.pages.parts import choices, show
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.commands import Words, option
from splitproof.pages.parts.downloads import download_panel
from splitproof.pages.parts.job_panel import job_button
from splitproof.pages.parts.results import caveats, pick_stored, score_table
from splitproof.pages.parts.runs import require_run
from splitproof.pages.parts.text import advice, plain

POLL_SECONDS = 1
KEPT_APART: dict[Level, str] = {
    "strictest": "For each class, the strictest of devices, captures and blocks that it allows.",
    "random": "Nothing is kept apart. With its twins, this is the usual published figure.",
    "blocks": "Consecutive blocks of each class, with a gap, and sessions whole.",
    "future": "The last part of each class is tested, in one fold.",
    "files": "Whole capture files are kept out of training.",
    "devices": "Whole devices are kept out of training.",
    "group": "Rows that are equal in the chosen columns stay together.",
}
FEATURES = {
    "all": "All candidates",
    "retained": "Retained in each fold",
    "listed": "A list of my own",
}


def main() -> None:
    show.heading("Evaluate", "How good is a detector on traffic that it has not seen?")
    run = require_run()
    evaluations = stored_evaluations(run.path)
    job = None if is_visitor() else form(run, is_first=not evaluations)
    is_running = job is not None and job.state == "running"
    with st.container():  # Always there, so that what follows keeps its place and its state.
        if job and is_running:
            so_far(job.id)
    label = "Earlier results" if is_running else "Results"
    if evaluations:
        present(run, evaluations, label, job)
    elif is_visitor():
        show.empty("No evaluation yet", "The owner of this run has not evaluated a model.")
    elif not is_running:
        st.caption(
            "Every row is predicted once, by a model that never saw its device, capture or block. "
            "The defaults suit any labelled dataset."
        )


def form(run: Run, is_first: bool) -> Job | None:
    """Each field gives its words of the command, or None after it has shown its error."""
    topic = f"evaluate:{run.path}"
    state = last.state if (last := jobs.latest(topic)) else None
    # It makes way for the headline, and comes back if something needs changing.
    is_open = state == "failed" or (is_first and state != "running")
    with st.expander("Choose what to evaluate", expanded=is_open, icon=":material/tune:"):
        left, right = st.columns(2)
        with left:
            titles = {name: title(name) for name in MODELS}
            models = choices.some_of("Models", "e.models", titles, ["lightgbm"])
        with right:
            own = _own_model(run)
        fields = [[word for name in models for word in ("--model", name)], own]
        if not models and own == []:
            _refuse("Choose a model, or name your own.", left)
            fields.append(None)
        first, second, third = st.columns(3)
        with first:
            fields.append(_task(models))
        with second:
            fields.append(_features(run))
        with third:
            fields.append(_holdouts(run))
        fields.append(_folds(run))
    command = ["evaluate", run.path, *(word for field in fields for word in field or ())]
    return job_button("Evaluate", topic, command, disabled=None in fields)


def _refuse(message: str, place: Any = st) -> None:
    place.error(advice(message), icon=":material/error:")


def _own_model(run: Run) -> Words | None:
    # Not in the URL: someone else's link must not choose the code that the button runs.
    file = workspace("settings") / f"model-{fingerprint(str(run.path))}.txt"
    before = file.read_text("utf-8") if file.exists() else ""
    typed = st.text_input(
        "Your own model",
        before,
        key=f"own-model:{file.stem}",
        placeholder="module:object",
        help="An estimator, or a function that makes one, such as detectors:make_model. The "
        "module is installed, or lies in the folder where you started the dashboard.",
    ).strip()
    if typed != before:
        with atomic_file(file) as draft:
            draft.write_text(typed, encoding="utf-8")
    if not typed:
        return []
    module, _, name = typed.rpartition(":")
    is_file = module.endswith(".py")
    if not all(map(str.isidentifier, name.split(".") + ([] if is_file else module.split(".")))):
        _refuse("Write it as module:object, such as detectors:make_model.")
        return None
    try:
        return option("model", f"{resolve_path(module, {})}:{name}" if is_file else typed)
    except InputError as error:
        _refuse(str(error))
        return None


def _task(models: Sequence[str]) -> Words | None:
    tasks = sorted(get_args(EvaluationTask), key=lambda task: task != "class")
    about = "What a model names. False alarms and attack recall follow from any of them."
    task = choices.one_of("Task", "e.task", {name: words(name) for name in tasks}, help=about)
    if task != "binary" and (limited := [title(n) for n in models if MODELS[n].is_benign_only]):
        _refuse(f"Choose Binary: only benign rows train {listing(limited)}.")
        return None
    return ["--task", task]


def _features(run: Run) -> Words | None:
    about = "A device's fingerprint cannot raise a score on unseen devices, so all are safe to use."
    kind = choices.one_of("Features", "e.features", FEATURES, help=about)
    if kind != "listed":
        return [] if kind == "all" else ["--features", kind]
    # The command separates names with commas.
    names = {name: name for name in _columns(run) if "," not in name}
    if not (listed := choices.some_of("Columns to use", "e.columns", names)):
        _refuse("Choose at least one column.")
        return None
    return option("features", ",".join(listed))


def _holdouts(run: Run) -> Words:
    attacks = {one.name: one.name for one in run.card.classes if one.resolved and not one.benign}
    chosen = choices.some_of(
        "Holdout classes",
        "e.holdout",
        attacks,
        run.holdouts,
        placeholder="None",
        help="They train in no fold, and are scored as unknown attacks.",
    )
    if set(chosen) == set(run.holdouts):
        return []
    return [word for name in chosen or ["none"] for word in option("holdout", name)]


def _folds(run: Run) -> Words | None:
    usual = EvaluationSettings()
    first, second, third = st.columns(3)
    with first:
        about = "\n".join(f"- **{LEVEL_TITLES[n]}:** {text}" for n, text in KEPT_APART.items())
        levels = choices.some_of(
            "Levels", "e.levels", LEVEL_TITLES, placeholder="All that the data allows", help=about
        )
    with second:
        group = choices.some_of(
            "Group by",
            "e.group",
            {name: name for name in _columns(run)},
            placeholder="No groups",
            help="Adds a level at which rows that are equal in these columns stay together.",
        )
    with third, st.container(horizontal=True, wrap=False):
        folds = choices.whole_number("Folds", "e.folds", usual.folds, 2, MAX_FOLDS)
        seed = choices.whole_number("Seed", "e.seed", usual.seed, 0, 2**30 - 1)
    if "group" in levels and not group:
        _refuse(f"The level {LEVEL_TITLES['group']} needs a column to group by.", second)
        return None
    if group and levels and "group" not in levels:
        levels = [*levels, "group"]
    pairs: list[tuple[str, object]] = [("level", level) for level in levels]
    pairs += [("group", name) for name in group]
    pairs += [(n, x) for n, x in (("folds", folds), ("seed", seed)) if x != getattr(usual, n)]
    return [word for pair in pairs for word in option(*pair)]


def _columns(run: Run) -> list[str]:
    return [column.name for column in run.card.columns if column.role != "label"]


@st.fragment(run_every=POLL_SECONDS)
def so_far(name: str) -> None:
    """The levels that a running job has finished."""
    if (job := jobs.find(name)) is None or not job.early_results:
        return
    results = [LevelResult.model_validate(one) for one in job.early_results]
    with st.container(key="so-far"):
        show.section(
            f"So far: {plain(title(results[0].model))}",
            "These figures are final. The remaining levels and the details follow.",
        )
        headline([one for one in results if one.model == results[0].model], is_running=True)


def headline(results: Sequence[LevelResult], is_running: bool = False) -> None:
    """Of one model. The honest figure is that of the first level that keeps something apart."""
    usual = next((one for one in results if one.level == "random"), None)
    strict = next((one for one in results if one.level != "random"), None)
    absent = "This level has not run yet." if is_running else "This level was not evaluated."
    cards = [
        (
            "Usual figure",
            brief_score(usual.with_twins["macro_f1"] if usual else None),
            f"Macro-F1 on random rows, with twins. {absent * (usual is None)}",
        )
    ]
    if strict is None:
        cards.append(("Honest figure", BLANK, f"It needs a level that keeps rows apart. {absent}"))
    else:
        cards += _strict_cards(strict, usual)
    columns = st.columns(len(cards), border=True)
    for column, (label, value, caption) in zip(columns, cards, strict=True):
        with column.container(gap="xxsmall"):
            st.metric(label, value)
            st.caption(caption)


def _strict_cards(strict: LevelResult, usual: LevelResult | None) -> list[tuple[str, str, str]]:
    about = f"Macro-F1 at the level {LEVEL_TITLES[strict.level]}, without twins."
    if interval := strict.intervals.get("macro_f1"):
        about += " 95% interval: {:.2f} to {:.2f}.".format(*interval)
    cards = [("Honest figure", brief_score(strict.metrics["macro_f1"]), about)]
    if (rate := strict.metrics["false_alarm_rate"]) is not None:
        about = "Of benign rows at that level"
        if usual:
            about += f", against {percent(usual.with_twins['false_alarm_rate'])} usually"
        cards.append(("False alarms", percent(rate), f"{about}."))
    proven = [one for one in strict.classes.values() if one.is_proven]
    about = f"Those with {PROVEN_ROWS} scored rows or more."
    if strict.level == "strictest":
        about += f" On unseen devices: {sum(one.level == 'devices' for one in proven)}."
    return [*cards, ("Classes tested", f"{len(proven)} of {len(strict.confusion)}", about)]


def describe(evaluation: Evaluation) -> str:
    settings = evaluation.settings
    models = listing(map(title, evaluation.models), 2)
    return f"{models} · {evaluation.task} task · {settings.folds} folds · seed {settings.seed}"


def present(run: Run, evaluations: Sequence[Evaluation], label: str, job: Job | None) -> None:
    with st.container(horizontal=True):
        evaluation = pick_stored("evaluation", label, evaluations, describe, job)
        model = evaluation.models[0]
        if len(evaluation.models) > 1:
            titles = {name: title(name) for name in evaluation.models}
            model = choices.one_of("Model", "e.model", titles, width=260)
    headline([one for one in evaluation.results if one.model == model])
    st.markdown("\n".join(f"- {advice(claim)}" for claim in evaluation.claims))
    caveats(evaluation.notes, evaluation.failures)
    views = {
        "Levels": _levels,
        "Classes": _classes,
        "Confusion": _confusion,
        "False alarms": _false_alarms,
        "Holdouts": _unknown_attacks,
        "Folds": _fold_table,
        "Export": lambda *_: _export(run, evaluation),
    }
    show.tabs(views, evaluation, model, in_url="e.tab")


def _pick_level(evaluation: Evaluation, model: str) -> LevelResult:
    """One choice, which all tabs share."""
    results = {one.level: one for one in evaluation.results if one.model == model}
    titles = {level: LEVEL_TITLES[level] for level in results}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        level = choices.one_of("Level", "e.level", titles, width=220)
        st.caption(KEPT_APART[level])
    return results[level]


def _levels(evaluation: Evaluation, model: str) -> None:
    show.section("Each class at each level", "Without the rows that have a twin in training.")
    titles = {name: TITLES[name] for name in get_args(charts.ClassMetric)}
    metric = choices.one_of("Score", "e.score", titles, width=220)
    show.chart(
        lambda: charts.class_by_level(evaluation, model, metric),
        "Each class's score by level",
        evaluation.id,
        model,
        metric,
    )
    st.caption(plain(charts.MARKS))
    show.section("Macro-F1 at each level", "Lines are 95% intervals.")
    show.chart(
        lambda: charts.level_scores(evaluation, model), "Macro-F1 by level", evaluation.id, model
    )
    score_table(
        [row | {"Level": LEVEL_TITLES[row["Level"]]} for row in level_rows(evaluation, model)]
    )
    falls = [
        {
            "Level": LEVEL_TITLES[fall.level],
            "Random rows": fall.before["macro_f1"],
            "This level": fall.after["macro_f1"],
            "95% interval of the fall": span(fall.interval),
            "Rows": fall.rows,
            "Classes": len(fall.classes),
        }
        for fall in evaluation.falls
        if fall.model == model
    ]
    if falls:
        show.section(
            "Is the fall real?", "Macro-F1 on the rows and classes that both levels score."
        )
        score_table(falls)
    if evaluation.skipped:
        show.section("Skipped levels", "The data does not allow these.")
        st.markdown("\n".join(f"- {advice(why)}" for why in evaluation.skipped.values()))


def _classes(evaluation: Evaluation, model: str) -> None:
    result = _pick_level(evaluation, model)
    rows = []
    for name, one in result.classes.items():
        row = {
            "Class": name,
            "Proven at": LEVEL_TITLES[one.level] if one.is_proven else "Unproven",
            "Scored rows": one.scored_rows,
            "Training rows": one.train_rows,
        }
        for metric in get_args(charts.ClassMetric):
            interval = one.intervals.get(metric)
            around = " ({:.2f} to {:.2f})".format(*interval) if interval else ""
            row[TITLES[metric]] = brief_score(getattr(one, metric)) + around
        rows.append(row)
    score_table(rows)
    st.caption(
        "Scored rows have no twin in training. Training rows are the class's mean over its folds. "
        f"In brackets: the 95% interval. A class with under {PROVEN_ROWS} scored rows is unproven."
    )
    if untested := [name for name in evaluation.labels if name not in result.classes]:
        st.markdown(f"Not tested at this level: {plain(listing(untested, 40))}.")


def _confusion(evaluation: Evaluation, model: str) -> None:
    result = _pick_level(evaluation, model)
    kinds = {"shares": "Shares of each row", "counts": "Counts"}
    cells = choices.one_of("Cells", "e.cells", kinds, width=220)
    if not result.scored_rows:
        st.caption("No row is scored at this level: each has a twin in training.")
        return
    show.chart(
        lambda: confusion_matrix(evaluation.labels, result.confusion, cells == "shares"),
        "Confusion matrix",
        evaluation.id,
        model,
        result.level,
        cells,
    )
    st.caption(f"All folds together: {plural(result.scored_rows, 'row')} without a training twin.")


def _device(name: str) -> str:
    """Here even a name such as 17 is known to be a device's."""
    return device_alias(name) if is_visitor() else name


def _false_alarms(evaluation: Evaluation, model: str) -> None:
    result = _pick_level(evaluation, model)
    if (rate := result.metrics["false_alarm_rate"]) is None:
        st.caption("False alarms need benign rows that are scored, and this level has none.")
        return
    interval = result.intervals.get("false_alarm_rate")
    around = " (95% interval {} to {})".format(*map(percent, interval)) if interval else ""
    st.markdown(
        f"**{percent(rate)}** of benign rows raised an alert{around}, and "
        f"**{percent(result.metrics['attack_recall'])}** of attack rows."
    )
    if not result.false_alarms:
        st.caption(
            "No benign row names its device. If a column does, give it that role on Datasets."
        )
        return
    devices = tuple(
        one.model_copy(update={"name": _device(one.name)}) for one in result.false_alarms
    )
    named = result.model_copy(update={"false_alarms": devices})
    show.chart(lambda: charts.false_alarms(named), "False alarms by device")
    st.caption(f"The devices with the most false alarms, up to {charts.MOST_DEVICES}.")


def _unknown_attacks(evaluation: Evaluation, model: str) -> None:
    if not evaluation.settings.holdouts:
        how = "" if is_visitor() else " Choose one under Holdout classes, and evaluate again."
        st.caption(f"This evaluation holds no class out.{how}")
        return
    result = _pick_level(evaluation, model)
    if not result.holdouts:
        st.caption("This model gave no score for the holdout rows.")
        return
    for score in dict.fromkeys(one.score for one in result.holdouts):
        st.caption(
            f"Each holdout class against the known rows, by the {plain(score)} score. An AUROC of "
            "0.5 is chance."
        )
        score_table(holdout_rows(result.holdouts, score))


def _fold_table(evaluation: Evaluation, model: str) -> None:
    level = _pick_level(evaluation, model).level
    found = next(one for one in evaluation.levels if one.level == level)
    rows = []
    for number, fold in enumerate(found.folds, 1):
        names = [_device(name) for name in fold.devices[:3]]
        more = fold.device_count - len(names)
        rows.append(
            {
                "Fold": number,
                "Training rows": fold.train_rows,
                "Test rows": sum(fold.test_rows.values()),
                "Tested devices": ", ".join(names) + f" and {more:,} more" * (more > 0) or None,
                "Retained features": None if fold.features is None else listing(fold.features, 30),
            }
        )
    score_table(rows)
    caveats(found.notes, ())
    show.section(
        "Test rows by fold", "What a level keeps apart stays whole, so folds may be uneven."
    )
    show.chart(
        lambda: charts.fold_rows(evaluation, found), "Test rows by fold", evaluation.id, level
    )
    st.caption(f"Features: {plain(listing(evaluation.features, 100))}.")


def _export(run: Run, evaluation: Evaluation) -> None:
    download_panel(run, evaluation)
    if not is_visitor():
        show.section("Predictions and folds", "Parquet files with a line for each row of the data.")
        st.code(str(evaluation.path), language=None, wrap_lines=True)


if __name__ == "__main__":
    main()
