"""`probe`: run every leakage experiment on a sealed run."""

from pathlib import Path

import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress, silent
from splitproof.core.datasets.taxonomy import UNLABELLED
from splitproof.core.evidence import records
from splitproof.core.evidence.run import Run, load_run
from splitproof.core.planning.exact import GIVEN
from splitproof.core.probes.catalogue import PROBES
from splitproof.core.probes.findings import ProbeResult
from splitproof.core.probes.reference import Protocol
from splitproof.core.probes.stored import store_probes
from splitproof.core.probes.subject import Subject
from splitproof.core.splits.places import QUARANTINE, SPLITS

SAMPLE_ROWS, SAMPLE_CELLS = 60_000, 8_000_000


def probe(run: Run | Path | str, *, seed: int = 0, progress: Progress = silent) -> ProbeResult:
    """Runs the probes and stores their findings in the run. Nothing sealed changes."""
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {seed}.")
    run = load_run(run)
    progress("Sampling rows", 0, 1)
    context = subject_of(run, seed)
    result = ProbeResult(
        run_id=run.run_id,
        seed=seed,
        sample_rows=context.size,
        input_rows=context.input_rows,
        findings=tuple(each(lambda one: one(context), list(PROBES.values()), "Probing", progress)),
    )
    store_probes(run, result)
    return result


def subject_of(run: Run, seed: int = 0) -> Subject:
    card, measured = run.card, run.measurements
    columns = card.names("feature", "identifier", "device")
    limit = min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, len(columns)))
    known = [c.name for c in measured.split.classes if c.is_known and c.name != UNLABELLED]
    sample = run.rows([*SPLITS, QUARANTINE], columns, limit, seed)
    sample = sample.filter(pl.col("class").is_in(known))
    times = pl.scan_parquet([part.tags for part in run.table.parts], glob=False).select("time")
    assignments = pl.scan_parquet(run.file(records.ASSIGNMENTS), glob=False)
    kind, rows = measured.split.kind, measured.split.rows
    twins = measured.split.quarantine_reasons.get("validation_twin", 0)
    return Subject(
        card=card,
        protocol=Protocol(
            kind=kind,
            guards=run.config.guards,
            max_features=None if kind == GIVEN else run.config.max_features,
            measures=measured.features,
            measured_rows=(rows.train, rows.validation + twins),
        ),
        retained=tuple(run.retained),
        tags=sample.tags,
        values=sample.values,
        population=assignments,
        timeline=pl.concat([assignments, times], how="horizontal").filter(
            pl.col("class").is_in(known)
        ),
        input_rows=rows.total,
        seed=seed,
    )
