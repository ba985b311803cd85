"""`probe`, and the list of probes. Adding one takes a function and an entry here."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.text import listing
from splitproof.core.datasets.taxonomy import UNLABELLED
from splitproof.core.models import zoo
from splitproof.core.models.task import own_features
from splitproof.core.probes.confounding import confounding
from splitproof.core.probes.context import ProbeContext, RunProtocol
from splitproof.core.probes.device_probe import device_probe
from splitproof.core.probes.duplicates import label_conflict, near_twins, twins
from splitproof.core.probes.frontier import frontier
from splitproof.core.probes.inflation import inflation
from splitproof.core.probes.results import (
    MOST_DETAILS,
    Finding,
    MissingInputError,
    ProbeOutcome,
    ProbeResult,
    store_probes,
)
from splitproof.core.probes.shortcut import shortcut
from splitproof.core.probes.timing import clock, time_order
from splitproof.core.probes.validity import validity
from splitproof.core.runs import records
from splitproof.core.runs.preview import GIVEN
from splitproof.core.runs.run import Run, load_run
from splitproof.core.splits.settings import QUARANTINE, SPLITS

SAMPLE_ROWS, SAMPLE_CELLS = 60_000, 8_000_000


@dataclass(frozen=True)
class Probe:
    ask: Callable[[ProbeContext], ProbeOutcome]
    title: str
    question: str
    advice: str

    @property
    def code(self) -> str:
        return self.ask.__name__

    def __call__(self, context: ProbeContext) -> Finding:
        try:
            outcome = self.ask(context)
        except MissingInputError as missing:
            outcome = ProbeOutcome(status="NOT_CHECKED", message=str(missing))
        return Finding(
            **dict(outcome.model_copy(update={"details": outcome.details[:MOST_DETAILS]})),
            code=self.code,
            title=self.title,
            question=self.question,
            advice=self.advice if outcome.status == "FLAG" else "",
        )


_PROBES = (
    Probe(
        inflation,
        "Score inflation",
        "How much of a random split's score survives when its leaks are closed?",
        "Report the score on unseen devices without twins, not the random split's.",
    ),
    Probe(
        frontier,
        "Cost of the guards",
        "How do the features kept and the validation score move with the guards?",
        "Much of the signal lies in features that depend on the device or drift. Report scores "
        "with and without them, or loosen a guard with --guard and say so.",
    ),
    Probe(
        device_probe,
        "Device fingerprint",
        "Do the retained features together name the device, beyond what the class tells?",
        "Keep the split device-disjoint, and drop the most telling features with --drop.",
    ),
    Probe(
        shortcut,
        "Shortcuts",
        "Does one feature, one threshold, the identifiers, time or row order solve the task?",
        "Keep identifiers, time and order away from the model. Put a single-feature rule beside "
        "your detector as its baseline.",
    ),
    Probe(
        clock,
        "Hidden clock",
        "Does a feature hold wall-clock or capture time?",
        "Leave these columns out of any model, with --drop.",
    ),
    Probe(
        twins,
        "Twins",
        "How many rows equal another row in every feature?",
        "A split must keep twins on one side or remove them from test, as an audit does.",
    ),
    Probe(
        label_conflict,
        "Conflicting labels",
        "Which identical rows disagree on the label?",
        "Doubt any accuracy above this ceiling: it comes from identifiers or from dropped rows.",
    ),
    Probe(
        near_twins,
        "Near twins",
        "Is test nearer to train than train is to itself across devices?",
        "Look for one sender under several names, or one session cut in two.",
    ),
    Probe(
        confounding,
        "Confounding",
        "Which classes come from fewer than three devices or captures? Do sessions span splits?",
        "No split can tell such a class from its source. Say so, or add captures from others.",
    ),
    Probe(
        time_order,
        "Time order",
        "Does training data postdate test data?",
        "For a claim about future traffic, also seal a run with --split time.",
    ),
    Probe(
        validity,
        "Invalid values",
        "Are there values that cannot be right?",
        "Check the feature extractor, or drop these columns with --drop.",
    ),
)
PROBES = {probe.code: probe for probe in _PROBES}


def probe(
    run: Run | Path | str, *, model: zoo.Models = None, seed: int = 0, progress: Progress = silent
) -> ProbeResult:
    """Runs the probes and stores their findings in the run. Nothing sealed changes.

    Args:
        run: A run of `audit` or `check`, or its folder.
        model: The one model whose scores `inflation` and `frontier` price: a name,
            `module:object`, an object with `fit` and `predict`, or a function that makes one.
            By default a small random forest. If it cannot train, those two are `NOT_CHECKED`.
        seed: Of the sample, the folds and the models.
        progress: Called with a stage's name, its steps done and its steps in all.

    Raises:
        InputError: If the run cannot be opened, or `model` does not name exactly one model.
    """
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {seed}.")
    chosen, run = one_model(model), load_run(run)
    progress("Sampling rows", 0, 1)
    context, probes = context_of(run, seed, chosen), list(PROBES.values())
    # scikit-learn swaps the warning filters as it checks its input, and threads race to swap back.
    with warnings.catch_warnings():
        findings = each(lambda p: p(context), probes, "Probing", progress, threads=context.threads)
    result = ProbeResult(
        run_id=run.run_id,
        seed=seed,
        sample_rows=context.size,
        input_rows=context.input_rows,
        findings=tuple(findings),
    )
    store_probes(run, result)
    return result


def one_model(wanted: zoo.Models) -> zoo.Model | None:
    chosen = [] if wanted is None else zoo.choose(wanted)
    if len(chosen) > 1:
        raise InputError(
            f"The probes take one model, not {len(chosen)}: choose one of "
            f"{listing([model.name for model in chosen])}."
        )
    return chosen[0] if chosen else None


def context_of(run: Run, seed: int = 0, model: zoo.Model | None = None) -> ProbeContext:
    card, measured = run.card, run.measurements
    columns = card.names("feature", "identifier", "device")
    limit = min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, len(columns)))
    known = [c.name for c in measured.split.classes if c.is_known and c.name != UNLABELLED]
    columns = list(dict.fromkeys([*columns, *own_features(run, [model] if model else [])]))
    sample = run.rows([*SPLITS, QUARANTINE], columns, limit, seed)
    sample = sample.filter(pl.col("class").is_in(known))
    times = pl.scan_parquet([part.tags for part in run.table.parts], glob=False).select("time")
    assignments = pl.scan_parquet(run.file(records.ASSIGNMENTS), glob=False)
    kind, rows = measured.split.kind, measured.split.rows
    twins = measured.split.quarantine_reasons.get("validation_twin", 0)
    return ProbeContext(
        card=card,
        protocol=RunProtocol(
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
        model=model,
    )
