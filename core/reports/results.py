"""The methods paragraph of a run's split, and the sections on benches and probes."""

from collections.abc import Iterator, Sequence

from splitproof.core.common.text import listing, percent, plural
from splitproof.core.datasets.taxonomy import UNLABELLED
from splitproof.core.gates.verdict import GATES
from splitproof.core.models import tables
from splitproof.core.models.results import FITTED_UNWEIGHTED, UNWEIGHTED, Bench
from splitproof.core.models.zoo import title
from splitproof.core.probes.results import ProbeResult
from splitproof.core.reports.charts import leakage
from splitproof.core.reports.charts import models as charts
from splitproof.core.reports.document import (
    Callout,
    Figure,
    Item,
    Section,
    Table,
    answers_sentence,
    verdict_sentence,
)
from splitproof.core.runs.run import Run

MOST_BENCHES, MOST_NAMES, MOST_LABELS = 6, 20, 40
TASKS = {
    "binary": "attack or benign",
    "family": "each row's family",
    "class": "each row's class",
    "policy": "each row's response policy",
    "device": "each row's device",
}
_SPLITS = {
    "device": "Whole devices were assigned to train, validation and test",
    "stratified": "Rows were split by class, keeping identical rows together",
    "random": "Rows were split at random within each class, with nothing repaired",
    "time": "Rows were split in order of time",
    "file": "Whole files were assigned to train, validation and test",
    "given": "The split was taken as given, with nothing repaired",
}
_UNKNOWN_SCORES = {
    "probability": "a low top probability",
    "entropy": "entropy",
    "distance": "distance from the known classes",
    "anomaly": "the anomaly score",
    "own": "the score in the predictions file",
}


def split_methods(
    run: Run, probes: ProbeResult | None, benches: Sequence[Bench], *, follows_folds: bool
) -> str:
    """With `follows_folds`, the paragraph follows an evaluation's, and is told apart from it."""
    # "We kept" would tell a reader that every model was trained on the retained features.
    is_selection_used = not follows_folds and all(
        bench.settings.features == "retained" and not _trained_elsewhere(bench) for bench in benches
    )
    apart = "The rest concerns one fixed split: its gates and verdict do not apply to the folds."
    sentences = [
        *[apart] * follows_folds,
        *_split_sentences(run),
        *_feature_sentences(run, is_selection_used),
        *_verdict_sentences(run),
    ]
    if probes and (steps := {step.code: step.score for step in probes["inflation"].steps}):
        unseen = " on unseen devices" if "device" in steps else ""
        sentences.append(
            f"On {probes['inflation'].scope}, {probes['inflation'].model or 'a small forest'} "
            f"reached a class-balanced macro-F1 of {steps['random']:.2f} on a random split and "
            f"{steps['twins']:.2f}{unseen} without duplicate rows."
        )
    return " ".join([*sentences, *_bench_sentences(run, benches)])


def bench_sections(run: Run, benches: Sequence[Bench]) -> Iterator[Section]:
    """The newest in full, numbered as in the methods paragraph."""
    for number, bench in enumerate(benches[:MOST_BENCHES], 1):
        # In every caption, since a table or figure is quoted without the text around it.
        context = " ".join(
            [
                *[f"Bench {number} of {len(benches)}."] * (len(benches) > 1),
                _bench_conditions(bench, run),
                answers_sentence(run.judgement.summary),
                verdict_sentence(bench.headline),
            ]
        )
        items = list(_bench_items(bench, f"models-{number}", context))
        if number == 1 and len(benches) > 1:
            items.insert(0, _bench_count(benches))
        heading = f"Models, bench {number}" if len(benches) > 1 else "Models"
        features = f", {bench.settings.features} features" if bench.features else ""
        yield Section(title=f"{heading}: {bench.settings.task} task{features}", items=tuple(items))


def probe_section(result: ProbeResult | None) -> Section:
    absent = "The leakage probes were not run, so nothing here rules out what they look for."
    return Section(title="Leakage", items=tuple(_probe_items(result)) if result else (absent,))


def exceptions(run: Run) -> Iterator[str]:
    """How the run was judged more leniently, or set up otherwise, than by default."""
    for name, threshold in run.judgement.loosened.items():
        yield f"The {name} threshold was loosened from {GATES[name].default:g} to {threshold:g}."
    for name, result in run.judgement.gates.items():
        if result.waiver:
            yield f"The {name} gate failed and was waived ({result.waiver})."
    yield from run.judgement.disclosures


def _split_sentences(run: Run) -> Iterator[str]:
    split, card = run.measurements.split, run.card
    rows, devices = split.rows, split.device_counts["input"]
    senders = plural(devices, "device") if devices else "no device column"
    yield (
        f"We audited {'the synthetic dataset ' * card.synthetic}{card.name} ({rows.total:,} rows, "
        f"{plural(len(split.classes), 'class', 'classes')}, {senders}) "
        f"with Splitproof {run.manifest.software['splitproof']} (run {run.run_id})."
    )
    target = ""
    if split.ratios:
        target = (
            f" (target {'/'.join(f'{100 * r:g}' for r in split.ratios)}, seed {run.config.seed})"
        )
    yield (
        f"{_SPLITS[split.kind]}{target}, giving {rows.train:,} training, {rows.validation:,} "
        f"validation and {rows.test:,} test rows."
    )
    if run.holdouts:
        names, zero_day = listing(run.holdouts, MOST_NAMES), split.zero_day
        yield {
            "device_level": f"The zero-day classes ({names}) were sent to test with every device "
            "that carries them.",
            "row_level_fallback": f"The rows of the zero-day classes ({names}) were sent to test; "
            "they are unseen attacks, not unseen devices.",
            "none": f"The classes declared as zero-day ({names}) were not moved.",
        }[zero_day.mode]
    else:
        yield "No class was held out, so the split is closed-set."
    twins = f"{percent(run.measurements.test_twin_share)} of the known-class test rows"
    if split.is_repaired:
        yield (
            f"Before repair, {twins} equalled a training row on all candidate features. "
            "Known-class evaluation rows that repeat an earlier split were quarantined. With rows "
            f"of unknown device, label or time, the quarantine holds {rows.quarantine:,} rows."
        )
    else:
        yield f"{twins.capitalize()} equal a training row on all candidate features."


def _feature_sentences(run: Run, is_used: bool) -> Iterator[str]:
    measured = run.measurements
    if (guards := measured.guards) is None:
        yield f"All {len(measured.retained)} columns besides labels and device counted as features."
        return
    device = f"dependency on the device (NMI at most {guards.dfdi:g} above chance), "
    cap = f", capped at {run.config.max_features}" if run.config.max_features else ""
    kept = "we kept" if is_used else "the audit's selection passed"
    yield (
        f"Using train and validation only, {kept} {len(measured.retained)} of "
        f"{len(measured.features)} candidate features by their "
        f"{device * bool(measured.split.device_counts['input'])}drift (at most {guards.fdss:g}) "
        f"and missing share (at most {guards.missing:g}){cap}. Preprocessing was fitted on train."
    )


def _verdict_sentences(run: Run) -> Iterator[str]:
    judgement = run.judgement
    statuses = [result.status for result in judgement.gates.values()]
    applicable = len(statuses) - statuses.count("NOT_APPLICABLE")
    answers = ", ".join(
        f"{part} {answer.replace('_', ' ')}" for part, answer in run.judgement.summary
    )
    yield (
        f"The split passed {statuses.count('PASS')} of {applicable} applicable integrity gates "
        f"({answers}); the verdict was {run.verdict.replace('_', ' ').lower()}."
    )
    for status, opening in ("FAIL", "Failed"), ("NOT_CHECKED", "Not checked"):
        if titles := [GATES[n].title for n, r in judgement.gates.items() if r.status == status]:
            yield f"{opening}: {', '.join(titles)}."
    yield from exceptions(run)


def _bench_sentences(run: Run, benches: Sequence[Bench]) -> Iterator[str]:
    if len(benches) > 1:
        yield _bench_count(benches)
    for number, bench in enumerate(benches[:MOST_BENCHES], 1):
        names = listing((title(standing.model) for standing in bench.standings), MOST_NAMES)
        yield f"{f'In bench {number} we' if len(benches) > 1 else 'We'} scored {names}."
        yield _bench_conditions(bench, run)
        if bench.device_rotation:
            yield "Models were also refitted with each fold of devices held out in turn."
        if bench.family_rotation:
            yield "Models were also refitted with each attack family held out in turn."


def _bench_count(benches: Sequence[Bench]) -> str:
    """A reader is told how many there were, since trying many and showing the best is a leak."""
    shown = f"the newest {MOST_BENCHES} follow" if len(benches) > MOST_BENCHES else "newest first"
    return f"This run has {len(benches):,} benches; {shown}."


def _bench_conditions(bench: Bench, run: Run) -> str:
    """All that a reader must know to quote one of the bench's scores, but for the verdict."""
    task, rows, external = bench.settings.task, bench.rows, _trained_elsewhere(bench)
    sentences = [f"The task was {task}: to predict {TASKS[task]}."]
    if len(external) < len(bench.standings):
        sentences += _training_sentences(bench, run)
    if external:
        sentences.append(
            "Scored from a file of predictions, so Splitproof cannot vouch for the features, rows "
            f"or tuning behind them: {listing(external, MOST_NAMES)}."
        )
    held = f" and, apart from them, {plural(rows['holdout'], 'zero-day row')}"
    sentences.append(
        f"Testing used {plural(rows['test'], 'known-class row')}{held if rows['holdout'] else ''}."
    )
    # A binary score hides which attacks it rests on, so this is said for every task.
    scored = {UNLABELLED, *(share.name for share in bench.results[0].classes)}
    known = {one.name for one in run.measurements.split.classes if not one.is_holdout}
    if unscored := sorted(known - scored):
        sentences.append(f"Not in test, so not scored: {listing(unscored, MOST_NAMES)}.")
    failed = dict.fromkeys(title(failure.model) for failure in bench.failures)
    failures = [f"Some or all fits failed for {listing(failed, MOST_NAMES)}."] if failed else []
    return " ".join(dict.fromkeys([*sentences, *bench.notes, *failures]))


def _trained_elsewhere(bench: Bench) -> list[str]:
    """The models that were trained elsewhere, and so have no cost."""
    return [result.model for result in bench.results if result.cost is None]


def _training_sentences(bench: Bench, run: Run) -> Iterator[str]:
    settings, used = bench.settings, len(bench.features)
    features = plural(used, "retained feature")
    if settings.features == "all":
        features = f"{'all ' * (used > 1)}{plural(used, 'candidate feature')}"
    last = settings.seed + settings.seeds - 1
    seeds = f"{settings.seed} to {last}" if settings.seeds > 1 else last
    yield (
        f"Training used {features}, {plural(bench.rows['train'], 'row')} (and "
        f"{bench.rows['validation']:,} for validation) and {plural(settings.seeds, 'seed')} "
        f"({seeds})."
    )
    if tuned := [title(one.model) for one in bench.tuning]:
        yield f"Tuned by grid search on folds of train: {listing(tuned, MOST_NAMES)}."
    else:
        yield "Splitproof tuned no model."
    limit, available = settings.limit("train"), run.measurements.split.rows.train
    is_sampled = limit is not None and limit <= bench.rows["train"] < available
    if settings.balanced:
        yield "Classes were given equal weight in training."
    elif is_sampled and not {UNWEIGHTED, FITTED_UNWEIGHTED} & set(bench.notes):
        yield "The sampled training rows were weighted back to the class mix of train."
    if any(result.history for result in bench.results):
        yield f"Networks trained for at most {plural(settings.epochs, 'epoch')}."


def _bench_items(bench: Bench, name: str, context: str) -> Iterator[Item]:
    yield from (f"{title(one.model)} failed: {one.message}" for one in bench.failures)
    means = ", as means over the seeds" if bench.settings.seeds > 1 else ""
    unit = bench.interval_unit
    intervals = f" The 95% intervals allow for variation between test {unit}." if unit else ""
    yield Figure.of(
        f"{name}-leaderboard",
        f"Test macro-F1 beside the trivial baseline{means}.{intervals} {context}",
        charts.leaderboard(bench),
    )
    scores, open_set = tables.closed_and_open_rows(bench)
    caption = f"Scores on known-class test rows{means}.{intervals} {context}"
    yield Table.from_rows(f"{name}-scores", caption, scores)
    # The leaderboard is ranked on test, so its first model is shown but not called the best.
    firsts = tables.first_seeds(bench)
    model, result = next(iter(firsts.items()))
    one_fit = title(model) + f" with seed {result.seed}" * (result.cost is not None)
    if len(bench.labels) <= MOST_LABELS:
        yield Figure.of(
            f"{name}-confusion",
            f"Confusion matrix of {one_fit}, as shares of each true label. {context}",
            charts.confusion_matrix(bench.labels, result.confusion, shares=True),
        )
    # A model's first score is the one behind its open-set metrics.
    kinds = {model: one.holdouts[0].score for model, one in firsts.items() if one.holdouts}
    flagged_by = " or ".join(
        dict.fromkeys(_UNKNOWN_SCORES.get(kind, kind) for kind in kinds.values())
    )
    refit = f"refitted with seed {bench.settings.seed}"
    elsewhere = (
        "These fits use other rows than the audited split, so the verdict does not cover them. "
        "What follows describes the bench's main fit."
    )
    optional = {
        "open-set": (
            f"Telling the zero-day holdouts from the known classes by {flagged_by}{means}.",
            open_set,
        ),
        "holdouts": (
            f"Zero-day holdouts under {one_fit}.",
            tables.holdout_rows(result.holdouts, kinds[model]) if model in kinds else [],
        ),
        "comparisons": (
            f"Paired comparisons{means}, Holm-corrected.",
            tables.comparison_rows(bench),
        ),
        "deep": (
            "Deep models and their ablation, each with its first seed.",
            tables.deep_rows(bench),
        ),
        "devices": (
            f"Each fold of devices held out in turn, {refit}. {elsewhere}",
            tables.rotation_rows(bench.device_rotation),
        ),
        "families": (
            f"Each family held out in turn, {refit}. {elsewhere}",
            tables.rotation_rows(bench.family_rotation),
        ),
    }
    for suffix, (caption, found) in optional.items():
        yield Table.from_rows(f"{name}-{suffix}", f"{caption} {context}", found)


def _probe_items(result: ProbeResult) -> Iterator[Item]:
    yield (
        f"Probes that count use all {result.input_rows:,} rows. The others draw on "
        f"{result.sample_rows:,} known-class rows. Findings do not change the verdict."
    )
    if steps := result["inflation"].steps:
        caption = (
            f"One model's macro-F1 as each leak is closed, on {result['inflation'].scope}. Each "
            "class weighs the same."
        )
        yield Figure.of("inflation", caption, leakage.waterfall(steps))
        yield Table.of(
            "inflation",
            caption,
            {"Step": "l", "Macro-F1": "r", "95% margin": "r", "Test rows": "r"},
            ((step.title, step.score, f"±{step.margin:.3f}", step.test_rows) for step in steps),
        )
    for finding in result.by_urgency:
        yield Callout(
            status=finding.status, title=finding.title, text=finding.message, advice=finding.advice
        )
    yield Table.of(
        "flags",
        "The columns and classes behind the flags, at most four for each probe.",
        {"Probe": "l", "Subject": "l", "Finding": "p"},
        (
            (finding.title, detail.subject, detail.note)
            for finding in result.findings
            if finding.status == "FLAG" and not finding.steps
            for detail in finding.details[:4]
        ),
    )
    if points := result["frontier"].frontier:
        yield Figure.of(
            "frontier",
            "Validation macro-F1 and features kept under other guards. This run's are outlined.",
            leakage.frontier(points),
        )
