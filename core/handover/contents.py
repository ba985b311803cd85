"""Opens a run or a cross-dataset study, and gathers what there is to hand over."""

from collections.abc import Iterator
from pathlib import Path

from splitproof.core.common.errors import InputError, listing
from splitproof.core.common.files import file_sha256
from splitproof.core.evidence.run import Run, load_run
from splitproof.core.gates.catalog import GATES
from splitproof.core.handover.aliases import aliased
from splitproof.core.handover.bench_section import bench_sections
from splitproof.core.handover.cross_document import cross_document
from splitproof.core.handover.document import Document, cell, share
from splitproof.core.handover.methods import exceptions, methods
from splitproof.core.handover.probe_section import probe_section
from splitproof.core.handover.run_sections import provenance, run_sections
from splitproof.core.models.results import list_benches
from splitproof.core.probes.stored import load_probes
from splitproof.core.transfer.results import CROSS_FILE, Cross, load_cross

Result = Run | Cross | Path | str


def open_result(result: Result) -> Run | Cross:
    if isinstance(result, Cross):
        return result
    if not isinstance(result, Run) and (Path(result) / CROSS_FILE).is_file():
        return load_cross(result)
    run = load_run(result)
    for name, sha256 in run.manifest.artifacts.items():
        is_stated = name.startswith("meta/") and not name.endswith(".parquet")
        if is_stated and file_sha256(run.file(name)) != sha256:
            raise InputError(f"{name} has changed since the run was sealed: `verify` says more.")
    return run


def document_of(result: Result, *, keep_addresses: bool = False) -> Document:
    """Every format is rendered from this, so this is the one place where addresses are removed."""
    opened = open_result(result)
    document = cross_document(opened) if isinstance(opened, Cross) else _run_document(opened)
    return aliased(document, keep_addresses=keep_addresses)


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
            "Test twins before repair" if split.is_repaired else "Test twins": share(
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
