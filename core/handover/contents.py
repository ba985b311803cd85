"""Opens a run or a cross-dataset study, and gathers what there is to hand over."""

from collections.abc import Iterator
from pathlib import Path

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.text import cell, listing, percent
from splitproof.core.evidence.manifest import manifest_faults
from splitproof.core.evidence.run import Run, load_run
from splitproof.core.gates.catalog import GATES
from splitproof.core.handover.aliases import NO_NAMES, aliased, names_in
from splitproof.core.handover.bench_section import bench_sections
from splitproof.core.handover.cross_document import cross_document
from splitproof.core.handover.document import Document
from splitproof.core.handover.methods import exceptions, methods
from splitproof.core.handover.probe_section import probe_section
from splitproof.core.handover.run_sections import provenance, run_sections
from splitproof.core.models.results import list_benches
from splitproof.core.probes.stored import load_probes
from splitproof.core.transfer.results import CROSS_FILE, Cross, load_cross

Result = Run | Cross | Path | str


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


def document_of(result: Result, *, keep_addresses: bool = False) -> Document:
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
