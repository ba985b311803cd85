"""Builds and writes the report of a run."""

from collections.abc import Iterator
from pathlib import Path

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.text import amount, cell, listing, percent, plus_minus
from splitproof.core.gates.verdict import GATES
from splitproof.core.models.results import list_benches
from splitproof.core.probes.results import load_probes
from splitproof.core.reports.aliases import NO_NAMES, aliased, names_in
from splitproof.core.reports.charts import data as feature_charts
from splitproof.core.reports.charts import data as split_charts
from splitproof.core.reports.charts.leakage import twins_per_class
from splitproof.core.reports.cross import cross_document
from splitproof.core.reports.document import (
    Callout,
    Document,
    Figure,
    Item,
    Section,
    Table,
    as_html,
)
from splitproof.core.reports.output import new_file
from splitproof.core.reports.results import bench_sections, exceptions, methods, probe_section
from splitproof.core.runs.baselines import COMPARED, Baseline
from splitproof.core.runs.manifest import manifest_faults
from splitproof.core.runs.run import Run, load_run
from splitproof.core.transfer.results import CROSS_FILE, Cross, load_cross

CORRELATED = 16
_SPLIT_COLUMNS = {"Train": "r", "Validation": "r", "Test": "r", "Quarantine": "r"}
_SHORT_TITLES = {
    "simple_device": "By device",
    "before_repair": "Unrepaired",
    "this_run": "This run",
}
Result = Run | Cross | Path | str


def run_sections(run: Run) -> Iterator[Section]:
    yield Section(title="Gates", items=tuple(_gates(run)))
    yield Section(title="Split", items=tuple(_split(run)))
    yield Section(title="Features", items=tuple(_features(run)))


def _gates(run: Run) -> Iterator[Item]:
    results = [(GATES[name], result) for name, result in run.judgement.gates.items()]
    yield Table.of(
        "gates",
        f"The integrity gates. Verdict: {run.judgement.headline.replace('_', ' ')}.",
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
                amount(result.value, gate.unit),
                f"{'≤' if gate.goal == 'min' else '≥'} {amount(result.threshold, gate.unit)}",
                amount(result.before_repair, gate.unit),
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
        yield _baselines(baselines, run.measurements.split.rows.total)


def _baselines(baselines: tuple[Baseline, ...], rows: int) -> Table:
    def spread(baseline: Baseline, gate: str) -> str:
        mean, deviation = baseline.spread(gate)
        return amount(mean, GATES[gate].unit) + plus_minus(deviation)

    sampled = min(baseline.feature_rows for baseline in baselines)
    return Table.of(
        "baselines",
        "The usual splits through the same measures, as mean ± deviation over seeds. All but this "
        "run are without quarantine or feature selection."
        + (f" FDSS and DFDI of the other splits use {sampled:,} rows." if sampled < rows else ""),
        {"Measure": "l"} | {_SHORT_TITLES.get(b.name, b.name.capitalize()): "r" for b in baselines},
        ((GATES[gate].title, *(spread(b, gate) for b in baselines)) for gate in COMPARED),
    )


def _split(run: Run) -> Iterator[Item]:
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
    yield Figure.of(
        "classes", "Where each class's rows went.", split_charts.classes_by_split(split)
    )
    caption = "Each family's share of a split's known-class rows."
    yield Figure.of("families", caption, split_charts.family_mix(split))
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


def _features(run: Run) -> Iterator[Item]:
    measured, health = run.measurements, run.context.health
    measures = {feature.name: feature for feature in measured.features}
    if any(feature.device.value is not None for feature in measured.features):
        caption = "What each feature tells about the label, against what it tells about the device."
        yield Figure.of("selection", caption, feature_charts.utility_against_device(measured))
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
        chart = feature_charts.correlation(health.model_copy(update=best))
        yield Figure.of("correlation", caption, chart)


def provenance(run: Run) -> Section:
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


def open_result(result: Result, progress: Progress = silent) -> Run | Cross:
    """Nothing is handed over that `verify` would reject."""
    if isinstance(result, Path | str) and (Path(result) / CROSS_FILE).is_file():
        result = load_cross(result)
    if isinstance(result, Cross):
        if faults := manifest_faults(result.path):
            raise InputError(f"{result.path} has changed since it was sealed: {listing(faults)}.")
        return result
    run = load_run(result)
    run.require_intact(progress, with_results=True)
    return run


def build_document(result: Result, *, keep_addresses: bool = False) -> Document:
    """Every format is rendered from this, so this is the one place where names are aliased."""
    opened = open_result(result)
    document = cross_document(opened) if isinstance(opened, Cross) else _run_document(opened)
    names = NO_NAMES if keep_addresses or isinstance(opened, Cross) else names_in(opened)
    return aliased(document, names, keep_addresses=keep_addresses)


def _run_document(run: Run) -> Document:
    measured, split, probes = run.measurements, run.measurements.split, load_probes(run)
    flags = (
        [finding.title for finding in probes.findings if finding.status == "FLAG"] if probes else []
    )
    gates, *others = run_sections(run)
    kind = "A given split, checked" if run.kind == "check" else f"A {split.kind} split, audited"
    return Document(
        title=run.card.name + " (synthetic)" * run.card.synthetic,
        subtitle=f"{kind} on {run.manifest.created[:10]} · run {run.run_id}",
        verdict=run.verdict,
        summary=" ".join(_summary(run, flags)),
        caveats=(*["Synthetic data."] * run.card.synthetic, *exceptions(run)),
        key_figures={
            "Rows": cell(split.rows.total),
            "Classes": cell(len(split.classes)),
            "Devices": cell(split.device_counts["input"] or None),
            "Features in use": f"{len(measured.retained)} of {len(measured.features)}",
            "Test twins before repair" if split.is_repaired else "Test twins": percent(
                split.before_repair.twin_share
            ),
        },
        sections=(
            gates,
            probe_section(probes),
            *bench_sections([b for b in list_benches(run.path) if b.run_id == run.run_id]),
            *others,
            provenance(run),
        ),
        methods=methods(run, probes),
    )


def _summary(run: Run, flags: list[str]) -> Iterator[str]:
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


def report(run: Result, out: str | Path, *, keep_addresses: bool = False) -> Path:
    """Writes the report of a run, with its probes and benches, or of a cross-dataset result."""
    opened = open_result(run)
    with new_file(Path(out), opened.path) as draft:
        draft.write_text(as_html(build_document(opened, keep_addresses=keep_addresses)), "utf-8")
    return Path(out)
