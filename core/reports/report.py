"""Builds and writes the report of a run, an evaluation or a cross-dataset study."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.text import amount, cell, listing, percent, plus_minus
from splitproof.core.evaluation.results import EVALUATION_FILE, Evaluation, list_evaluations
from splitproof.core.gates.verdict import GATES, PARTS, part_reason
from splitproof.core.models.results import list_benches
from splitproof.core.probes.results import load_probes
from splitproof.core.reports.aliases import NO_NAMES, PrivateNames, aliased, names_in
from splitproof.core.reports.charts import data as charts
from splitproof.core.reports.charts.leakage import twins_per_class
from splitproof.core.reports.comparison import comparison_document
from splitproof.core.reports.cross import cross_document
from splitproof.core.reports.document import (
    Callout,
    Document,
    Figure,
    Item,
    Section,
    Table,
    answers_sentence,
    as_html,
    verdict_sentence,
)
from splitproof.core.reports.evaluation import (
    MOST_EVALUATIONS,
    SYNTHETIC,
    evaluation_methods,
    evaluation_sections,
    require_sound,
)
from splitproof.core.reports.output import new_file
from splitproof.core.reports.results import bench_sections, exceptions, probe_section, split_methods
from splitproof.core.runs.baselines import COMPARED, Baseline
from splitproof.core.runs.manifest import manifest_faults
from splitproof.core.runs.records import SUMMARY
from splitproof.core.runs.run import Run, load_run
from splitproof.core.runs.store import load_result
from splitproof.core.transfer.results import CROSS_FILE, Cross, load_cross

CORRELATED = 16
_SPLIT_COLUMNS = {"Train": "r", "Validation": "r", "Test": "r", "Quarantine": "r"}
_SHORT_TITLES = {
    "simple_device": "By device",
    "before_repair": "Unrepaired",
    "this_run": "This run",
}
Result = Run | Evaluation | Cross | Path | str


def report(run: Result, out: str | Path, *, keep_addresses: bool = False) -> Path:
    """Writes one self-contained HTML report, and returns its path.

    For example: `report("run", "report.html")`.

    Args:
        run: A run, with its evaluations, probes and benches; one evaluation; or a cross-dataset
            study. Each may be an object or its folder.
        out: The HTML file to write. It must not exist yet.
        keep_addresses: Show device names and addresses, instead of their aliases.

    Raises:
        InputError: If `out` is taken, or if `verify` would reject the result.
    """
    opened = open_result(run)
    with new_file(Path(out), sealed_path(opened)) as draft:
        draft.write_text(as_html(build_document(opened, keep_addresses=keep_addresses)), "utf-8")
    return Path(out)


def build_document(result: Result, *, keep_addresses: bool = False) -> Document:
    """Every format is rendered from a document, so names are aliased as it is built."""
    opened = open_result(result)
    if isinstance(opened, Cross):
        return aliased(cross_document(opened), keep_addresses=keep_addresses)
    run = run_of(opened)
    evaluations = _sound_evaluations(run, opened, MOST_EVALUATIONS)
    document = _run_document(run, evaluations, keep_addresses, with_split=opened is run)
    names = NO_NAMES if keep_addresses else names_in(run)
    return aliased(document, names, keep_addresses=keep_addresses)


def build_comparison(
    results: Sequence[Run | Evaluation | Cross], *, keep_addresses: bool = False
) -> Document:
    """The table across opened results. A run stands for its newest evaluation."""
    pairs: dict[Path, tuple[Run, Evaluation]] = {}
    for result in results:
        if isinstance(result, Cross):
            raise InputError(f"{result.path} is a cross-dataset study: export it by itself.")
        run = run_of(result)
        if not (evaluations := _sound_evaluations(run, result, 1)):
            raise InputError(
                f"The run {run.path.name} has no evaluation to put in the table: run "
                f"`splitproof evaluate {shlex.quote(str(run.path))}` first."
            )
        pairs[evaluations[0].path] = run, evaluations[0]
    names = PrivateNames.union(names_in(run) for run, _ in pairs.values() if not keep_addresses)
    document = comparison_document(list(pairs.values()))
    return aliased(document, names, keep_addresses=keep_addresses)


def open_result(result: Result, progress: Progress = silent) -> Run | Evaluation | Cross:
    """Nothing is handed over that `verify` would reject."""
    if isinstance(result, Evaluation):
        result = result.path
    if isinstance(result, Path | str) and (Path(result) / EVALUATION_FILE).is_file():
        evaluation = load_result(Evaluation, Path(result) / EVALUATION_FILE)
        run_of(evaluation).require_intact(progress, with_results=True)
        return evaluation
    if isinstance(result, Path | str) and (Path(result) / CROSS_FILE).is_file():
        result = load_cross(result)
    if isinstance(result, Cross):
        if faults := manifest_faults(result.path):
            raise InputError(f"{result.path} has changed since it was sealed: {listing(faults)}.")
        return result
    run = load_run(result)
    run.require_intact(progress, with_results=True)
    return run


def run_of(result: Run | Evaluation) -> Run:
    if isinstance(result, Run):
        return result
    if not ((folder := result.path.parent.parent) / SUMMARY).is_file():
        raise InputError(
            f"{result.path} cannot be checked without its run: put it back in the run's "
            "evaluations folder."
        )
    return load_run(folder)


def sealed_path(result: Run | Evaluation | Cross) -> Path:
    """The folder that nothing may be written into."""
    return result.path if isinstance(result, Cross) else run_of(result).path


def _sound_evaluations(run: Run, asked: Run | Evaluation, most: int) -> list[Evaluation]:
    evaluations = [asked] if isinstance(asked, Evaluation) else list_evaluations(run.path)[:most]
    for evaluation in evaluations:
        require_sound(run, evaluation)
    return evaluations


def _run_document(
    run: Run, evaluations: Sequence[Evaluation], keep_addresses: bool, *, with_split: bool
) -> Document:
    """Without the split, it is about the evaluations alone."""
    measured, split = run.measurements, run.measurements.split
    probes = load_probes(run) if with_split else None
    flags = [one.title for one in probes.findings if one.status == "FLAG"] if probes else []
    sections = list(evaluation_sections(run, evaluations, keep_addresses=keep_addresses))
    methods = list(evaluation_methods(run, evaluations))
    if with_split:
        benches = [b for b in list_benches(run.path) if b.run_id == run.run_id and b.standings]
        sections += [
            Section(title="Gates", items=tuple(_gate_items(run))),
            probe_section(probes),
            *bench_sections(run, benches),
            Section(title="Split", items=tuple(_split_items(run))),
            Section(title="Features", items=tuple(_feature_items(run))),
        ]
        methods.append(split_methods(run, probes, benches, follows_folds=bool(evaluations)))
    provenance = _provenance(run)
    if not with_split:
        provenance = provenance.model_copy(update={"caveats": sections[0].caveats})
    kind = "A given split, checked" if run.kind == "check" else f"A {split.kind} split, audited"
    apart = (
        "The answers and the verdict judge the run's one train, validation and test split. They do "
        "not apply to the evaluation, which has its own folds."
    )
    return Document(
        title=run.card.name + " (synthetic)" * run.card.synthetic,
        subtitle=f"{kind} on {run.manifest.created[:10]} · run {run.run_id}",
        answers=tuple(_answers(run)),
        verdict=run.verdict,
        scope=apart * bool(evaluations),
        summary=" ".join(_summary_sentences(run, flags)),
        caveats=(*[SYNTHETIC] * run.card.synthetic, *exceptions(run)),
        key_figures={
            "Rows": cell(split.rows.total),
            "Classes": cell(len(split.classes)),
            "Devices": cell(split.device_counts["input"] or None),
            "Features retained": f"{len(measured.retained)} of {len(measured.features)}",
            "Test twins before repair" if split.is_repaired else "Test twins": percent(
                split.before_repair.twin_share
            ),
        },
        sections=(*sections, provenance),
        methods="\n\n".join(methods),
    )


def _answers(run: Run) -> Iterator[Callout]:
    for name, part in PARTS.items():
        text = f"{part.question} {part_reason(run.judgement, name)}"
        yield Callout(status=run.judgement.summary[name], title=part.title, text=text)


def _summary_sentences(run: Run, flags: list[str]) -> Iterator[str]:
    gates = run.judgement.gates
    for status, opening in ("FAIL", "Failed"), ("NOT_CHECKED", "Could not be checked"):
        if titles := [GATES[name].title for name, gate in gates.items() if gate.status == status]:
            yield f"{opening}: {listing(titles, len(titles))}."
    if all(gate.status in ("PASS", "NOT_APPLICABLE") for gate in gates.values()):
        yield "Every gate that applies is met."
    if run.judgement.is_closed_set:
        yield "The run is closed-set: no class is held out."
    if flags:
        yield f"The probes flag: {listing(flags, len(flags)).lower()}."


def _gate_items(run: Run) -> Iterator[Item]:
    results = [(GATES[name], result) for name, result in run.judgement.gates.items()]
    yield Table.of(
        "summary",
        "The three answers on the run's split, and the paper's verdict.",
        {"Part": "l", "Answer": "s", "Why": "p"},
        [
            *((one.title, one.status.replace("_", " "), one.text) for one in _answers(run)),
            ("Verdict", run.verdict.replace("_", " "), " ".join(_summary_sentences(run, []))),
        ],
    )
    yield Table.of(
        "gates",
        f"The integrity gates. {answers_sentence(run.judgement.summary)} "
        + verdict_sentence(run.judgement.headline),
        {
            "Gate": "l",
            "Kind": "l",
            "Value": "r",
            "Threshold": "r",
            "Before repair": "r",
            "Status": "s",
        },
        (
            (
                gate.title,
                gate.kind,
                amount(result.value, gate.unit, result.threshold),
                # A threshold of many digits must not be rounded past the value either.
                f"{'≤' if gate.goal == 'min' else '≥'} "
                + amount(result.threshold, gate.unit, result.value),
                amount(result.before_repair, gate.unit, result.threshold),
                "WAIVED" if result.waiver else result.status.replace("_", " "),
            )
            for gate, result in results
        ),
    )
    if built := [gate.title for gate, result in results if result.by_construction]:
        yield f"A governed split meets these by construction: {', '.join(built)}."
    for gate, result in results:
        if result.status in ("FAIL", "NOT_CHECKED"):
            waiver = f" Waived, with the reason: {result.waiver}" if result.waiver else ""
            yield Callout(
                status="WAIVED" if result.waiver else result.status,
                title=gate.title,
                text=f"{gate.help} {result.reason}{waiver}",
                advice=result.advice,
            )
    if baselines := run.context.baselines:
        yield _baseline_table(run, baselines)


def _baseline_table(run: Run, baselines: tuple[Baseline, ...]) -> Table:
    rows, results = run.measurements.split.rows.total, run.judgement.gates

    def spread(baseline: Baseline, gate: str) -> str:
        mean, deviation = baseline.spread(gate)
        return amount(mean, GATES[gate].unit, results[gate].threshold) + plus_minus(deviation)

    sampled = min(baseline.feature_rows for baseline in baselines)
    return Table.of(
        "baselines",
        "The usual splits through the same measures, as mean ± deviation over seeds. All but this "
        "run are without quarantine or feature selection."
        + (f" FDSS and DFDI of the other splits use {sampled:,} rows." if sampled < rows else ""),
        {"Measure": "l"} | {_SHORT_TITLES.get(b.name, b.name.capitalize()): "r" for b in baselines},
        ((GATES[gate].title, *(spread(b, gate) for b in baselines)) for gate in COMPARED),
    )


def _split_items(run: Run) -> Iterator[Item]:
    split, zero_day = run.measurements.split, run.measurements.split.zero_day
    rows = split.rows.model_dump()
    yield Table.of(
        "split",
        "Rows and devices in each split. Devices are those with known-class rows.",
        {"Split": "l", "Rows": "r", "Share": "r", "Devices": "r", "Holdout rows": "r"},
        (
            (
                name.capitalize(),
                count,
                percent(count / split.rows.total),
                split.device_counts.get(name) if split.device_counts["input"] else None,
                getattr(zero_day.rows, name),
            )
            for name, count in rows.items()
        ),
    )
    if reasons := split.quarantine_reasons:
        causes = (f"{count:,} ({name.replace('_', ' ')})" for name, count in reasons.items())
        yield f"Rows in quarantine: {', '.join(causes)}."
    yield zero_day.reason + (
        f" Of the holdout rows, {percent(zero_day.seen_device_share)} come from a device that also "
        "occurs in train."
        if zero_day.seen_device_share
        else ""
    )
    yield Figure.of("classes", "Where each class's rows went.", charts.classes_by_split(split))
    caption = "Each family's share of a split's known-class rows."
    yield Figure.of("families", caption, charts.family_mix(split))
    yield Table.of(
        "classes",
        "Rows of each class in each split.",
        {"Class": "l", "Family": "l", "Devices": "r", **_SPLIT_COLUMNS},
        (
            (
                c.name + " (holdout)" * c.is_holdout,
                c.family,
                c.devices or None,
                *dict(c.rows).values(),
            )
            for c in sorted(split.classes, key=lambda entry: -entry.rows.total)
        ),
    )
    if any(entry.test_twins for entry in split.classes):
        caption = "Test rows with a twin in train, before any quarantine."
        yield Figure.of("twins", caption, twins_per_class(split.classes))


def _feature_items(run: Run) -> Iterator[Item]:
    measured, health = run.measurements, run.context.health
    measures = {feature.name: feature for feature in measured.features}
    if any(feature.device.value is not None for feature in measured.features):
        caption = "What each feature tells about the label, against what it tells about the device."
        yield Figure.of("selection", caption, charts.utility_against_device(measured))
    columns = {"Feature": "l", "Utility": "r", "Device NMI": "r", "Drift": "r"}

    def numbers(name: str) -> tuple[object, ...]:
        return name, measures[name].utility, measures[name].device.value, measures[name].drift.value

    kept = "Columns in use" if run.kind == "check" else "Retained features"
    if not measured.retained:
        yield "No feature is within every guard."
    yield Table.of(
        "features",
        f"{kept}. Utility is the share of the label's entropy that one explains.",
        columns,
        map(numbers, measured.retained),
    )
    yield Table.of(
        "dropped-features",
        "Dropped features, each with its first cause.",
        columns | {"Cause": "l"},
        (
            (*numbers(choice.name), choice.cause)
            for choice in measured.selection
            if not choice.retained
        ),
    )
    if len(health.correlated) > 1:
        caption = "Correlation of the best numeric features on train."
        best = {
            "correlated": health.correlated[:CORRELATED],
            "correlation": [line[:CORRELATED] for line in health.correlation[:CORRELATED]],
        }
        chart = charts.correlation(health.model_copy(update=best))
        yield Figure.of("correlation", caption, chart)


def _provenance(run: Run) -> Section:
    card = run.card
    facts = {
        "Run": run.run_id,
        "Sealed": run.manifest.created,
        "Profile": card.profile or "none",
        "Source files": f"{len(card.sources):,}",
        "Malformed rows": f"{sum(source.malformed_rows for source in card.sources):,}",
        "Seed": str(run.config.seed),
        "Assignment SHA-256": run.proof.assignment_sha256,
        "Software": ", ".join(f"{name} {v}" for name, v in run.manifest.software.items()),
    }
    table = Table.of(
        "provenance", "How to identify this run.", {"Item": "l", "Value": "p"}, facts.items()
    )
    check = (
        "This report restates a sealed run and proves nothing by itself. To check it, ask for the "
        "evidence bundle and run: splitproof verify BUNDLE --source DATA"
    )
    return Section(title="Provenance", items=(table, *card.notes, check))
