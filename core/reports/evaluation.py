"""An evaluation by folds as a paper's section: its tables, its figures and its methods."""

from collections.abc import Iterator, Sequence

import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.text import cell, listing, percent, plural
from splitproof.core.evaluation.claims import TESTED_ON, claims
from splitproof.core.evaluation.results import (
    LEVEL_TITLES,
    PROVEN_ROWS,
    ClassResult,
    Evaluation,
    LevelResult,
    list_evaluations,
)
from splitproof.core.models.metrics import CLOSED_SET, Curve, Ranking
from splitproof.core.models.tables import Rows, holdout_rows, titled
from splitproof.core.models.zoo import MODELS, title
from splitproof.core.reports.aliases import device_alias
from splitproof.core.reports.charts import evaluation as charts
from splitproof.core.reports.charts.models import confusion_matrix, pr_curves, roc_curves
from splitproof.core.reports.document import MOST_ROWS, Estimate, Figure, Item, Section, Table
from splitproof.core.reports.results import MOST_LABELS, MOST_NAMES, TASKS
from splitproof.core.runs.manifest import read_manifest
from splitproof.core.runs.run import Run
from splitproof.core.splits.folds import GAP_PERCENT, TRAIN_PERCENT, Level, session_columns

MOST_EVALUATIONS, MOST_MODELS, MOST_CURVES, DEVICES_PER_FOLD = 4, 8, 10, 2
SYNTHETIC = "Synthetic data."
USUAL_AND_HONEST = (
    "The usual macro-F1 is from random folds, with twins of training rows left in. The honest one "
    "is without them, at the level named, with its 95% interval."
)
_INTERVALS = "Brackets hold 95% intervals."
_WITHOUT_TWINS = "Scored rows are those without a twin in their fold's training rows."
# Notes that captions and methods give in their own words, from the verified fields.
_RESTATED_NOTES = "A stratified sample", "Left out as clocks"


def require_sound(run: Run, evaluation: Evaluation) -> None:
    """Hashes can be rewritten, so the scores are computed again from the predictions."""
    # Imported here, since most runs hold no evaluation and scoring loads scipy.
    from splitproof.core.evaluation.verification import evaluation_faults

    if fault := next(evaluation_faults(run, evaluation.path), None):
        raise InputError(
            f"The evaluation {evaluation.path.name} in the run {run.path.name} does not verify: "
            f"{fault.rstrip('.')}. Delete its folder, and make it again."
        )


def evaluation_count(run: Run, shown: int) -> list[str]:
    """A reader is told how many there were, since trying many and showing the best is a leak."""
    stored = len(list_evaluations(run.path))
    which = "newest first" if shown == stored else f"{shown} {'is' if shown == 1 else 'are'} shown"
    return [f"This run has {stored:,} evaluations; {which}."] * (stored > 1)


def evaluation_sections(
    run: Run, evaluations: Sequence[Evaluation], *, keep_addresses: bool
) -> Iterator[Section]:
    """Numbered as in the methods. Their folds are not the split, so they carry no verdict."""
    count = evaluation_count(run, len(evaluations)) if evaluations else []
    for number, evaluation in enumerate(evaluations, 1):
        name = f"evaluation-{number}"
        heading = f"Evaluation {number}" if len(evaluations) > 1 else "Evaluation"
        items = (
            *count * (number == 1),
            *claims(evaluation),
            *(f"{title(one.model)} failed: {one.message}" for one in evaluation.failures),
            *_level_items(run, evaluation, name),
            *_class_items(run, evaluation, name),
            *_alert_items(run, evaluation, name, keep_addresses),
            *_curve_figures(run, evaluation, name),
            *_fold_tables(run, evaluation, name, keep_addresses),
        )
        yield Section(
            title=f"{heading} by folds: {evaluation.task} task",
            key_figures=_key_figures(evaluation),
            items=items,
            caveats=(SYNTHETIC,) * run.card.synthetic,
        )


def headline_rows(evaluation: Evaluation) -> Rows:
    """Each model's usual figure beside its honest one. Random folds give no honest figure."""
    rows = []
    for model in evaluation.models:
        usual, result = evaluation.result("random", model), evaluation.headline(model)
        is_honest = result.level != "random"
        rows.append(
            {
                "Model": title(model),
                "Level": result.level,
                "Usual macro-F1": usual and usual.with_twins["macro_f1"],
                "Honest macro-F1": _estimate(result, "macro_f1") if is_honest else None,
                "Classes on unseen devices": _on_unseen_devices(evaluation, result),
                "False alarms": _estimate(result, "false_alarm_rate") if is_honest else None,
            }
        )
    return rows


def conditions(run: Run, evaluation: Evaluation, results: Sequence[LevelResult]) -> str:
    """All that a reader must know to quote these results' scores."""
    models = listing(dict.fromkeys(title(one.model) for one in results), MOST_NAMES)
    levels = list(dict.fromkeys(one.level for one in results))
    is_trained = any(one.cost for one in results)
    return " ".join(
        [
            f"{models} on {run.card.name}, {evaluation.task} task;",
            *[f"{_features_used(run, evaluation)};"] * is_trained,
            f"{_levels_with_folds(evaluation, levels)};",
            f"{_rows_used(evaluation)}; seed {evaluation.settings.seed}.",
            *["Classes were given equal weight in training."]
            * (is_trained and evaluation.settings.balanced),
            *_other_notes(evaluation),
            *[SYNTHETIC] * run.card.synthetic,
        ]
    )


def evaluation_methods(run: Run, evaluations: Sequence[Evaluation]) -> Iterator[str]:
    """A paragraph for each evaluation, which stands without the others."""
    for number, evaluation in enumerate(evaluations, 1):
        sentences = [
            *evaluation_count(run, len(evaluations)) * (number == 1),
            *[f"Evaluation {number}."] * (len(evaluations) > 1),
            *_data_sentences(run, evaluation),
            *_fold_sentences(run, evaluation),
            *_training_sentences(run, evaluation),
            *_scoring_sentences(evaluation),
            *_other_notes(evaluation),
            *run.judgement.disclosures,
        ]
        yield " ".join(sentences)


def curves(evaluation: Evaluation, result: LevelResult) -> dict[str, Curve]:
    """Of the scored rows: attack against benign, or else the largest classes against the rest."""
    rows = evaluation.read(result.predictions).filter(holdout=False, train_twin=False)
    if evaluation.benign is not None:
        sides = {"attack": (~rows["benign"], "score")}
    else:
        largest = sorted(result.classes, key=lambda name: -result.classes[name].scored_rows)
        sides = {n: (rows["truth"] == n, f"probability:{n}") for n in largest[:MOST_CURVES]}
    weights = rows["weight"].cast(pl.Float64).to_numpy()
    found = {
        name: Ranking(positive.to_numpy(), rows[column].to_numpy(), weights).curve()
        for name, (positive, column) in sides.items()
        if len(rows) and column in rows and not rows[column].has_nulls()
    }
    return {name: curve for name, curve in found.items() if curve.has_both}


def _key_figures(evaluation: Evaluation) -> dict[str, str]:
    row = headline_rows(evaluation)[0]
    usual, honest, alarms = row["Usual macro-F1"], row["Honest macro-F1"], row["False alarms"]
    shown = {
        "First model": row["Model"] * (len(evaluation.models) > 1),
        "Usual macro-F1": None if usual is None else cell(usual),
        f"Honest macro-F1 ({row['Level']})": honest and str(honest),
        "Classes on unseen devices": row["Classes on unseen devices"],
        "False alarms": alarms and percent(alarms.score),
    }
    return {label: text for label, text in shown.items() if text}


def _level_items(run: Run, evaluation: Evaluation, name: str) -> Iterator[Item]:
    first, everything = evaluation.models[0], conditions(run, evaluation, evaluation.results)
    yield Table.from_rows(
        f"{name}-headline", f"{USUAL_AND_HONEST} {everything}", headline_rows(evaluation)
    )
    yield Figure.of(
        f"{name}-levels",
        "Macro-F1 at each level, with its 95% interval, and with twins left in. "
        + conditions(run, evaluation, charts.loosest_first(evaluation, first)),
        charts.level_scores(evaluation, first),
    )
    results = [one for m in evaluation.models for one in charts.loosest_first(evaluation, m)]
    yield Table.from_rows(
        f"{name}-levels",
        f"Scores at each level. {_WITHOUT_TWINS} Macro-F1 averages over the classes that a level "
        f"scores; the trivial one always gives the commonest answer. {_INTERVALS} {everything}",
        [
            _model_and_level(evaluation, one.model, one.level)
            | {
                "Scored rows": one.scored_rows,
                "Classes": sum(bool(found.scored_rows) for found in one.classes.values()),
                "Macro-F1": _estimate(one, "macro_f1"),
                "With twins": one.with_twins["macro_f1"],
                "Trivial": one.baseline["macro_f1"],
            }
            | _alert_scores(evaluation, one)
            for one in results
        ],
    )
    averaged = (
        "All but accuracy and MCC are of attack against benign."
        if evaluation.task == "binary"
        else "Precision, recall and F1 are averaged by class size. The areas are plain means of "
        "each class against the rest."
    )
    others = [metric for metric in CLOSED_SET if metric != "macro_f1"]
    yield Table.from_rows(
        f"{name}-metrics",
        f"The other scores at each level, without twins. {averaged} {everything}",
        [
            _model_and_level(evaluation, one.model, one.level) | titled(one.metrics, others)
            for one in results
        ],
    )
    yield Table.from_rows(
        f"{name}-falls",
        "The fall in macro-F1 from random folds to each level, on the rows that both score "
        f"without twins, in classes that keep {PROVEN_ROWS} such rows or more. Brackets hold the "
        f"95% t interval of the paired difference. {everything}",
        [
            _model_and_level(evaluation, fall.model, fall.level)
            | {
                "Rows": fall.rows,
                "Classes": len(fall.classes),
                "Random folds": before,
                "This level": after,
                "Fall": Estimate(before - after, fall.interval),
            }
            for fall in evaluation.falls
            for before, after in [(fall.before["macro_f1"] or 0.0, fall.after["macro_f1"] or 0.0)]
        ],
    )


def _class_items(run: Run, evaluation: Evaluation, name: str) -> Iterator[Item]:
    unproven = f"A class with under {PROVEN_ROWS} scored rows is unproven."
    for number, model in enumerate(evaluation.models[:MOST_MODELS], 1):
        prefix = name if number == 1 else f"{name}-model-{number}"
        result, results = evaluation.headline(model), charts.loosest_first(evaluation, model)
        by_device = evaluation.result("devices", model) if result.level != "devices" else None
        context = conditions(run, evaluation, [result])
        both = conditions(run, evaluation, [result, by_device]) if by_device else context
        yield Table.from_rows(
            f"{prefix}-classes",
            f"Scores of each class, and the level that they prove. {_WITHOUT_TWINS} Training rows "
            f"are the class's own, on average over its folds. {unproven} {_INTERVALS} {both}",
            [_class_row(label, result, by_device) for label in evaluation.labels],
        )
        if by_device:
            yield Table.from_rows(
                f"{prefix}-unseen-devices",
                f"Each class at the level {result.level}, beside the level devices, which keeps "
                "every device whole however few training rows that leaves. "
                f"{unproven} {_INTERVALS} {both}",
                [_stricter_row(label, result, by_device) for label in evaluation.labels],
            )
        if number == 1 and len(results) > 1 and len(evaluation.labels) <= MOST_ROWS:
            yield Figure.of(
                f"{prefix}-classes",
                f"Recall of each class at each level, without twins. {charts.MARKS} "
                + conditions(run, evaluation, results),
                charts.class_by_level(evaluation, model),
            )
        usual = evaluation.result("random", model) if number == 1 else None
        for one in [result, *([usual] if usual and usual is not result else [])]:
            if one.scored_rows and len(evaluation.labels) <= MOST_LABELS:
                yield Figure.of(
                    f"{prefix}-confusion-{one.level}",
                    f"Confusion matrix at the level {one.level}, without twins, as shares of each "
                    f"true label. {conditions(run, evaluation, [one])}",
                    confusion_matrix(evaluation.labels, one.confusion, shares=True),
                )


def _class_row(label: str, result: LevelResult, by_device: LevelResult | None) -> dict[str, object]:
    found = result.classes.get(label)
    row = {
        "Class": label,
        "Level proved": _level_proved(found),
        "Scored rows": found.scored_rows if found else 0,
        "Training rows": found and found.train_rows,
        "Precision": _class_estimate(found, "precision"),
        "Recall": _class_estimate(found, "recall"),
        "F1": _class_estimate(found, "f1"),
    }
    if by_device is None:
        return row
    theirs = by_device.classes.get(label)
    return row | {
        "Recall on unseen devices": theirs.recall if theirs and theirs.is_proven else None
    }


def _stricter_row(label: str, result: LevelResult, by_device: LevelResult) -> dict[str, object]:
    ours, theirs = result.classes.get(label), by_device.classes.get(label)
    return {
        "Class": label,
        "Level proved": _level_proved(ours),
        "Training rows": ours and ours.train_rows,
        "Recall": _class_estimate(ours, "recall"),
        "Devices: scored rows": theirs.scored_rows if theirs else 0,
        "Devices: training rows": theirs and theirs.train_rows,
        "Devices: recall": _class_estimate(theirs, "recall"),
    }


def _alert_items(
    run: Run, evaluation: Evaluation, name: str, keep_addresses: bool
) -> Iterator[Item]:
    result = evaluation.headline()
    if any(one.alarms for one in result.false_alarms):
        devices = tuple(
            one.model_copy(update={"name": _device_name(one.name, keep_addresses)})
            for one in result.false_alarms
        )
        yield Figure.of(
            f"{name}-false-alarms",
            "Scored benign rows that raised an alert, on the devices with the most. "
            + "The counts are estimates for the whole dataset. " * _is_sampled(evaluation)
            + conditions(run, evaluation, [result]),
            charts.false_alarms(result.model_copy(update={"false_alarms": devices})),
        )
    headlines = [evaluation.headline(model) for model in evaluation.models]
    thresholded = "Called unknown", "Caught at the suggested threshold"
    yield Table.from_rows(
        f"{name}-holdouts",
        "Classes that no fold trained on, told from the scored rows of known classes by the "
        f"model's unknown score. {conditions(run, evaluation, headlines)}",
        [
            _model_and_level(evaluation, one.model, one.level)
            | {heading: value for heading, value in row.items() if heading not in thresholded}
            for one in headlines
            for row in holdout_rows(one.holdouts, "unknown")
        ],
    )


def _curve_figures(run: Run, evaluation: Evaluation, name: str) -> Iterator[Figure]:
    """The first model at each level, and then all models at their headlines."""
    subject = "attack against benign"
    by_level = charts.loosest_first(evaluation, evaluation.models[0])
    groups = {name: {LEVEL_TITLES[one.level]: one for one in by_level}}
    if evaluation.benign is None:
        subject = f"each class against the rest, for at most the {MOST_CURVES} largest"
        groups = {name: {"": evaluation.headline()}}
    elif len(evaluation.models) > 1:
        groups[f"{name}-models"] = {
            title(model): evaluation.headline(model) for model in evaluation.models[:MOST_CURVES]
        }
    for prefix, results in groups.items():
        lines = {
            line or label: curve
            for line, result in results.items()
            for label, curve in curves(evaluation, result).items()
        }
        if not lines:
            continue
        caption = (
            f"curves of {subject}, on the rows without a training twin, pooled over the folds. "
            f"The legend gives the areas. {conditions(run, evaluation, list(results.values()))}"
        )
        with_area = {f"{line} ({curve.roc_auc():.3f})": curve for line, curve in lines.items()}
        yield Figure.of(f"{prefix}-roc", f"ROC {caption}", roc_curves(with_area))
        with_area = {f"{line} ({curve.pr_auc():.3f})": curve for line, curve in lines.items()}
        # Levels and classes differ in their share of positives, so no one line marks chance.
        chart = pr_curves(with_area, with_chance=False)
        yield Figure.of(f"{prefix}-pr", f"Precision-recall {caption}", chart)


def _fold_tables(
    run: Run, evaluation: Evaluation, name: str, keep_addresses: bool
) -> Iterator[Item]:
    everything = conditions(run, evaluation, evaluation.results)
    yield Table.from_rows(
        f"{name}-costs",
        "Costs on the author's machine. Seconds are sums over the folds, latency is per distinct "
        f"row in batches, and the size is of the first fold's model. {everything}",
        [
            {
                "Model": title(one.model),
                "Level": one.level,
                "Fit (s)": one.cost.fit_seconds,
                "Predict (s)": one.cost.predict_seconds,
                "Latency (ms a row)": one.cost.latency_ms,
                "Size (kB)": one.cost.size_bytes and -(-one.cost.size_bytes // 1000),
            }
            for one in evaluation.results
            if one.cost
        ],
    )
    rows: Rows = []
    for level in evaluation.levels:
        for number, fold in enumerate(level.folds, 1):
            largest = (_device_name(one, keep_addresses) for one in fold.devices[:DEVICES_PER_FOLD])
            devices = {"Test devices": fold.device_count, "The largest": ", ".join(largest)}
            rows.append(
                {
                    "Level": level.level,
                    "Fold": number,
                    "Training rows": fold.train_rows,
                    "Test rows": sum(fold.test_rows.values()),
                    "Test classes": len(fold.test_rows),
                }
                | ({} if fold.features is None else {"Features kept": len(fold.features)})
                | (devices if fold.device_count else {})
            )
    yield Table.from_rows(
        f"{name}-folds", f"The folds. Test rows include twins. {everything}", rows
    )
    yield from _fold_notes(evaluation)
    yield from evaluation.skipped.values()


def _data_sentences(run: Run, evaluation: Evaluation) -> Iterator[str]:
    card, rows = run.card, evaluation.rows
    devices = run.measurements.split.device_counts["input"]
    version = read_manifest(evaluation.path).software["splitproof"]
    yield (
        f"We evaluated {listing(map(title, evaluation.models), MOST_NAMES)} on "
        f"{'the synthetic dataset ' * card.synthetic}{card.name} ({rows['available']:,} labelled "
        f"rows, {plural(devices, 'device') if devices else 'no device column'}) with Splitproof "
        f"{version} (run {run.run_id}, evaluation {evaluation.id})."
    )
    yield f"The task was to predict {TASKS[evaluation.task]} ({len(evaluation.labels)} labels)."
    if _is_sampled(evaluation):
        where = "the fit and the scores" if _trained(evaluation) else "the scores"
        yield (
            f"We used a sample of {rows['used']:,} rows, stratified by class so as to keep rare "
            f"classes, and weighted it back to the dataset's class mix in {where}."
        )
    if rows["holdout"]:
        yield (
            f"The {plural(rows['holdout'], 'row')} of "
            f"{listing(evaluation.settings.holdouts, MOST_NAMES)} trained in no fold, and were "
            "scored apart as unknown."
        )


def _fold_sentences(run: Run, evaluation: Evaluation) -> Iterator[str]:
    result = evaluation.headline()
    yield (
        "Each level of independence is a separate experiment on the same rows, scored on its "
        f"pooled out-of-fold predictions (seed {evaluation.settings.seed})."
    )
    for one in sorted(evaluation.levels, key=lambda one: one.level != result.level):
        is_headline = one.level == result.level and len(evaluation.levels) > 1
        yield (
            f"The {'headline ' * is_headline}level {one.level} ({plural(len(one.folds), 'fold')}) "
            f"{_fold_rule(run, evaluation, one.level)}."
        )
        if one.level == result.level == "strictest":
            for level, where in TESTED_ON.items():
                names = [n for n, c in result.classes.items() if _level_proved(c) == level]
                if names:
                    yield f"Tested on {where}: {listing(names, MOST_NAMES)}."
    yield from _fold_notes(evaluation)


def _fold_notes(evaluation: Evaluation) -> Iterator[str]:
    """Where the folds fall short of their rule: each note once, with the levels that have it."""
    for note in dict.fromkeys(note for one in evaluation.levels for note in one.notes):
        levels = [one.level for one in evaluation.levels if note in one.notes]
        yield f"{note.removesuffix('.')} (level{'s' * (len(levels) > 1)} {', '.join(levels)})."


def _fold_rule(run: Run, evaluation: Evaluation, level: Level) -> str:
    sessions = " and the rest of each tested session" * bool(session_columns(run.card))
    spared = (
        f"a gap of {GAP_PERCENT}%{sessions} {'were' if sessions else 'was'} kept out of training "
        "where the class could spare the rows"
    )
    strictest = (
        "kept devices whole; where that would leave a fold under "
        f"{TRAIN_PERCENT}% of a class to train on, the dominant device's rows of that class were "
        "divided by capture file or else into consecutive blocks"
        if run.measurements.split.device_counts["input"]
        else "had no devices to keep apart, and so divided each class by capture file where that "
        f"left every fold {TRAIN_PERCENT}% of it to train on, or else into consecutive blocks"
    )
    return {
        "strictest": f"{strictest}. Around a tested block, {spared}",
        "random": "dealt out each class's rows at random",
        "blocks": f"cut each class into consecutive blocks, around which {spared}",
        "future": "tested the latest rows of each class, and trained on its earlier ones",
        "files": "kept every capture file whole",
        "devices": "kept every device whole",
        "group": f"kept together the rows that are equal in {listing(evaluation.settings.group)}",
    }[level]


def _training_sentences(run: Run, evaluation: Evaluation) -> Iterator[str]:
    if not (trained := _trained(evaluation)):
        return
    settings = evaluation.settings
    yield f"Training used {_features_used(run, evaluation)}."
    if evaluation.left_out:
        yield f"Left out as clocks or copies of the label: {listing(evaluation.left_out, 60)}."
    yield "Preprocessing was fitted on each fold's training rows, and Splitproof tuned no model."
    if settings.balanced:
        yield "Classes were given equal weight in training."
    ours = [MODELS[name] for name in trained if name in MODELS]
    if validated := [model.title for model in ours if model.needs_validation]:
        yield f"A validation part was cut from those rows for {listing(validated, MOST_NAMES)}."
    if any(model.kind == "deep" for model in ours):
        yield f"Networks trained for at most {plural(settings.epochs, 'epoch')}."
    if len(ours) < len(trained) and _is_sampled(evaluation):
        yield "A model that takes no weights was fitted on rows drawn in proportion to them."


def _scoring_sentences(evaluation: Evaluation) -> Iterator[str]:
    result = evaluation.headline()
    yield (
        f"A test row that equals a training row of its fold in {len(evaluation.signed):,} "
        "candidate features (all but clocks) is a twin, and is left out of the scores: "
        f"{result.rows - result.scored_rows:,} of {result.rows:,} rows at the level {result.level}."
    )
    if any(one.level == "random" for one in evaluation.results):
        yield "The usual figure is that of the level random with its twins left in."
    if few := [n for n in evaluation.labels if _level_proved(result.classes.get(n)) == "unproven"]:
        yield (
            f"Unproven at the level {result.level}, with under {PROVEN_ROWS} scored rows: "
            f"{listing(few, MOST_NAMES)}. Macro-F1 averages over the classes with a scored row."
        )
    counts = {len(one.folds) for one in evaluation.levels}
    over_units = (
        "the level's units (its devices, files, groups, blocks or rows, in at most 50 sets)"
    )
    variance = (
        f"the jackknife variance over {over_units}"
        if counts == {1}
        else f"the larger of the jackknife variances over {over_units} and over its k folds, "
        f"raised by k/(k-1){' (with one fold, the first alone)' * (1 in counts)}"
    )
    yield (
        f"The 95% intervals take {variance}, and pass it through Wilson's interval with a t "
        "quantile. None is narrower than Wilson's interval on the score's own rows, and with "
        "under five units each also spans the range of the units' own scores."
    )
    if failed := dict.fromkeys(title(failure.model) for failure in evaluation.failures):
        yield f"Some or all fits failed for {listing(failed, MOST_NAMES)}."


def _features_used(run: Run, evaluation: Evaluation) -> str:
    used, candidates = len(evaluation.features), len(run.candidates)
    if evaluation.settings.features == "retained":
        kept = [len(fold.features or ()) for one in evaluation.levels for fold in one.folds]
        counts = " to ".join(map(str, dict.fromkeys([min(kept), max(kept)])))
        return f"{counts} of {plural(used, 'feature')}, selected by the guards inside each fold"
    if evaluation.settings.features != "all":
        return f"{plural(used, 'chosen feature')} ({listing(evaluation.features, MOST_NAMES)})"
    share = "all " * (used > 1) if used == candidates else f"{used:,} of "
    return share + plural(candidates, "candidate feature")


def _levels_with_folds(evaluation: Evaluation, levels: Sequence[Level]) -> str:
    by_count: dict[int, list[str]] = {}
    for one in evaluation.levels:
        if one.level in levels:
            by_count.setdefault(len(one.folds), []).append(one.level)
    return ", and ".join(
        f"{plural(count, 'fold')} at the level{'s' * (len(names) > 1)} {', '.join(names)}"
        for count, names in by_count.items()
    )


def _rows_used(evaluation: Evaluation) -> str:
    used, available = evaluation.rows["used"], evaluation.rows["available"]
    held = listing(evaluation.settings.holdouts, MOST_NAMES)
    rows = f"a weighted sample of {used:,} of" if used < available else "all"
    return f"{rows} {available:,} rows" + f", with {held} held out" * bool(held)


def _is_sampled(evaluation: Evaluation) -> bool:
    return evaluation.rows["used"] < evaluation.rows["available"]


def _other_notes(evaluation: Evaluation) -> list[str]:
    return [note for note in evaluation.notes if not note.startswith(_RESTATED_NOTES)]


def _trained(evaluation: Evaluation) -> list[str]:
    """A model that was trained elsewhere has no cost."""
    return list(dict.fromkeys(one.model for one in evaluation.results if one.cost))


def _model_and_level(evaluation: Evaluation, model: str, level: Level) -> dict[str, object]:
    return ({"Model": title(model)} if len(evaluation.models) > 1 else {}) | {"Level": level}


def _alert_scores(evaluation: Evaluation, result: LevelResult) -> dict[str, object]:
    names = {"Attack recall": "attack_recall", "False alarms": "false_alarm_rate"}
    return {h: _estimate(result, n) for h, n in names.items() if evaluation.benign is not None}


def _on_unseen_devices(evaluation: Evaluation, result: LevelResult) -> str:
    proven = sum(_level_proved(one) == "devices" for one in result.classes.values())
    return f"{proven} of {len(evaluation.labels)}"


def _level_proved(found: ClassResult | None) -> str:
    return found.level if found and found.is_proven else "unproven"


def _estimate(result: LevelResult, metric: str) -> Estimate | None:
    score = result.metrics[metric]
    return None if score is None else Estimate(score, result.intervals.get(metric))


def _class_estimate(found: ClassResult | None, metric: str) -> Estimate | None:
    if found is None or (score := getattr(found, metric)) is None:
        return None
    return Estimate(score, found.intervals.get(metric))


def _device_name(name: str, keep_addresses: bool) -> str:
    """Aliased here, since a name as short as `A` cannot be found in a document's text."""
    return name if keep_addresses else device_alias(name)
