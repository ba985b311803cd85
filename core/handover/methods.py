"""A paragraph for a paper's methods section, which says only what the run did."""

from collections.abc import Iterator

from splitproof.core.common.errors import listing
from splitproof.core.evidence.run import Run
from splitproof.core.gates.catalog import GATES
from splitproof.core.handover.document import share
from splitproof.core.probes.findings import ProbeResult

_SPLITS = {
    "device": "Whole devices were assigned to train, validation and test",
    "stratified": "Rows were split by class, keeping identical rows together",
    "random": "Rows were split at random within each class, with nothing repaired",
    "time": "Rows were split in order of time",
    "file": "Whole files were assigned to train, validation and test",
    "given": "The split was taken as given, with nothing repaired",
}


def methods(run: Run, probes: ProbeResult | None) -> str:
    sentences = [*_split(run), *_features(run), *_verdict(run)]
    if probes and (steps := {step.code: step.score for step in probes["inflation"].steps}):
        unseen = " on unseen devices" if "device" in steps else ""
        sentences.append(
            f"On the {probes['inflation'].scope} that every test set holds, a small random forest "
            f"reached a class-balanced macro-F1 of {steps['random']:.2f} on a random split and "
            f"{steps['twins']:.2f}{unseen} without duplicate rows."
        )
    return " ".join(sentences)


def _split(run: Run) -> Iterator[str]:
    split, card = run.measurements.split, run.card
    rows, devices = split.rows, split.device_counts["input"]
    senders = f"{devices:,} devices" if devices else "no device column"
    yield (
        f"We audited {'the synthetic dataset ' * card.synthetic}{card.name} ({rows.total:,} rows, "
        f"{len(split.classes):,} classes, {senders}) "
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
        names, zero_day = listing(run.holdouts, 20), split.zero_day
        yield {
            "device_level": f"The zero-day classes ({names}) were sent to test with every device "
            "that carries them.",
            "row_level_fallback": f"The rows of the zero-day classes ({names}) were sent to test; "
            "they are unseen attacks, not unseen devices.",
            "none": f"The classes declared as zero-day ({names}) were not moved.",
        }[zero_day.mode]
    else:
        yield "No class was held out, so the evaluation is closed-set."
    twins = f"{share(run.measurements.test_twin_share)} of the known-class test rows"
    if split.is_repaired:
        yield (
            f"Before repair, {twins} equalled a training row on all candidate features. "
            "Known-class evaluation rows that repeat an earlier split were quarantined. With rows "
            f"of unknown device, label or time, the quarantine holds {rows.quarantine:,} rows."
        )
    else:
        yield f"{twins.capitalize()} equal a training row on all candidate features."


def _features(run: Run) -> Iterator[str]:
    measured = run.measurements
    if (guards := measured.guards) is None:
        yield f"All {len(measured.retained)} columns besides labels and device counted as features."
        return
    device = f"dependency on the device (NMI at most {guards.dfdi:g} above chance), "
    cap = f", capped at {run.config.max_features}" if run.config.max_features else ""
    yield (
        f"Using train and validation only, we kept {len(measured.retained)} of "
        f"{len(measured.features)} candidate features by their "
        f"{device * bool(measured.split.device_counts['input'])}drift (at most {guards.fdss:g}) "
        f"and missing share (at most {guards.missing:g}){cap}. Preprocessing was fitted on train."
    )


def _verdict(run: Run) -> Iterator[str]:
    judgement = run.judgement
    statuses = [result.status for result in judgement.gates.values()]
    applicable = len(statuses) - statuses.count("NOT_APPLICABLE")
    yield (
        f"The split passed {statuses.count('PASS')} of {applicable} applicable integrity gates; "
        f"the verdict was {run.verdict.replace('_', ' ').lower()}."
    )
    for status, opening in ("FAIL", "Failed"), ("NOT_CHECKED", "Not checked"):
        if titles := [GATES[n].title for n, r in judgement.gates.items() if r.status == status]:
            yield f"{opening}: {', '.join(titles)}."
    yield from exceptions(run)


def exceptions(run: Run) -> Iterator[str]:
    """Each way in which the run was judged more leniently than by default."""
    for name, threshold in run.judgement.loosened.items():
        yield f"The {name} threshold was loosened from {GATES[name].default:g} to {threshold:g}."
    for name, result in run.judgement.gates.items():
        if result.waiver:
            yield f"The {name} gate failed and was waived ({result.waiver})."
