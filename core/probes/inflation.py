"""Prices each leak: one model's score as the leaks of a random split are closed in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from splitproof.core.common.parallel import each
from splitproof.core.common.text import listing
from splitproof.core.measures.sampling import cap_classes
from splitproof.core.probes.context import ProbeContext
from splitproof.core.probes.forest import MODEL, TRAIN_ROWS, even_macro_f1, score_forest
from splitproof.core.probes.results import Detail, MissingInputError, ProbeOutcome, Step, flag_if
from splitproof.core.splits.assignment import random_split, time_split
from splitproof.core.splits.settings import TEST, TRAIN, SplitSettings

TOLERATED = 0.05
LEAST_TEST_ROWS = 5
RESAMPLES = 200
# With fewer of the classes than this compared, finding no drop clears nothing.
LEAST_COVERAGE = 0.5
TITLES = {
    "random": "Random split",
    "device": "Unseen devices",
    "twins": "Twins removed",
    "safe": "Safe features only",
    "time": "Later rows of each class",
    "own": "This run, as split",
}
BESIDE = ("time", "own")
UNSURE = (
    f" The score falls by more than {TOLERATED}, but there are too few test rows to tell that "
    "from noise."
)


@dataclass(frozen=True)
class Experiment:
    """One fit, and the test rows of each step that it serves."""

    columns: Sequence[str]
    train: np.ndarray
    tests: dict[str, np.ndarray]


def inflation(context: ProbeContext) -> ProbeOutcome:
    context.need_features()
    experiments, shared, skipped = _comparable(context, _experiments(context))

    def run(experiment: Experiment) -> list[Step]:
        train = cap_classes(experiment.train, context.y, TRAIN_ROWS, context.seed)
        tests = [rows[shared[context.y[rows]]] for rows in experiment.tests.values()]
        x = context.ranks(experiment.columns)
        results = score_forest(x, context.y, train, *tests, seed=context.seed)
        pairs = zip(experiment.tests, results, strict=True)
        return [_step(code, scored.counts, context.seed) for code, scored in pairs]

    steps = {step.code: step for group in each(run, experiments) for step in group}
    start = steps["random"]
    # The safe features are left out here, since guards drop honest signal along with leaks.
    honest = [steps[code] for code in ("device", "twins", "time") if code in steps]
    drops = [step for step in honest if _is_drop(start, step)]
    fall = start.score - min(step.score for step in honest)
    is_unsure = fall > TOLERATED and not drops
    is_whole = "device" in steps and shared.mean() >= LEAST_COVERAGE
    left_out = [name for name, kept in zip(context.classes, shared, strict=True) if not kept]
    return ProbeOutcome(
        status=flag_if(drops, is_open=is_unsure or not is_whole),
        message=_message(context, steps, shared) + (UNSURE if is_unsure else ""),
        value=fall,
        rows=context.size,
        scope=_scope(shared),
        steps=tuple(steps[code] for code in TITLES if code in steps),
        details=(
            *(
                Detail(subject=TITLES[c], note="Its test rows share too few classes.")
                for c in skipped
            ),
            *(
                Detail(subject=name, note="Not scored: too rare in a test set.")
                for name in left_out
            ),
        ),
    )


def _experiments(context: ProbeContext) -> list[Experiment]:
    reference, every, ratios = context.reference, context.candidates, SplitSettings().ratios
    train, clean = reference.rows(TRAIN), reference.rows(TEST)
    if reference.is_by_device:
        experiments = [
            _of_split("random", every, random_split(context.y, ratios, context.seed)),
            Experiment(every, train, {"device": reference.with_twins(TEST), "twins": clean}),
        ]
    else:
        tests = {"random": reference.with_twins(TEST), "twins": clean}
        experiments = [Experiment(every, train, tests)]
    safe = reference.safe_features(context.protocol.guards)
    experiments.append(Experiment(safe, train, {"safe": clean}))
    if context.has_time:
        experiments.append(_of_split("time", every, _later_rows(context, ratios)))
    if context.protocol.kind not in ("device", "stratified"):
        own = {"own": context.rows_in("test")}
        experiments.append(Experiment(context.retained, context.rows_in("train"), own))
    return [experiment for experiment in experiments if len(experiment.train)]


def _of_split(code: str, columns: Sequence[str], split_code: np.ndarray) -> Experiment:
    return Experiment(
        columns, np.flatnonzero(split_code == TRAIN), {code: np.flatnonzero(split_code == TEST)}
    )


def _later_rows(context: ProbeContext, ratios: tuple[float, float, float]) -> np.ndarray:
    """Attacks are staged one after another, so one cut in time would leave no class to compare."""
    time, split_code = context.tag("time"), np.full(context.size, -1)
    for code in np.unique(context.y[np.isfinite(time)]):
        split_code[context.y == code] = time_split(time[context.y == code], ratios)
    return split_code


def _comparable(
    context: ProbeContext, experiments: list[Experiment]
) -> tuple[list[Experiment], np.ndarray, list[str]]:
    """The classes that all test sets share. A side experiment that would leave one is skipped."""
    shared, kept = np.ones(len(context.classes), bool), []
    skipped: list[str] = []
    for experiment in experiments:
        sizes = [
            np.bincount(context.y[r], minlength=len(shared)) for r in experiment.tests.values()
        ]
        narrowed = shared & (np.min(sizes, axis=0) >= LEAST_TEST_ROWS)
        if narrowed.sum() >= 2:
            shared = narrowed
            kept.append(experiment)
        elif all(code in BESIDE for code in experiment.tests):
            skipped += experiment.tests
        else:
            found = listing(np.array(context.classes)[narrowed])
            raise MissingInputError(
                f"Comparing scores takes two classes with {LEAST_TEST_ROWS} rows in every test "
                f"set, and without shared devices and twins there is {found and 'only '}"
                f"{found or 'none'}. No score on this data can show that it generalises."
            )
    return kept, shared, skipped


def _step(code: Any, counts: np.ndarray, seed: int) -> Step:
    rows = counts.sum(axis=1)
    chances = counts / np.maximum(rows, 1)[:, None]
    rng = np.random.default_rng(seed)
    again = [even_macro_f1(rng.multinomial(rows, chances)) for _ in range(RESAMPLES)]
    return Step(
        code=code,
        title=TITLES[code],
        score=even_macro_f1(counts),
        margin=1.96 * float(np.std(again)),
        test_rows=int(rows.sum()),
        cumulative=code not in BESIDE,
    )


def _is_drop(start: Step, step: Step) -> bool:
    return start.score - step.score > max(TOLERATED, 1.5 * np.hypot(start.margin, step.margin))


def _scope(shared: np.ndarray) -> str:
    return f"{shared.sum()} of {len(shared)} known classes"


def _message(context: ProbeContext, steps: dict[Any, Step], shared: np.ndarray) -> str:
    where = "on unseen devices without twins" if "device" in steps else "without twins"
    sentences = [
        f"Macro-F1 is {steps['random'].score:.2f} on a random split, {steps['twins'].score:.2f} "
        f"{where}, and {steps['safe'].score:.2f} with safe features only."
    ]
    if "time" in steps:
        sentences.append(f"On the later rows of each class it is {steps['time'].score:.2f}.")
    if "own" in steps:
        sentences.append(f"This run's own split and columns give {steps['own'].score:.2f}.")
    if "device" not in steps:
        sentences.append("Without three devices, what they leak cannot be priced.")
    sentences.append(f"Scored with {MODEL} on {_scope(shared)}.")
    if shared.mean() < LEAST_COVERAGE:
        sentences.append(
            "The other classes lack leak-free test rows, so their scores are unproven."
        )
    return " ".join(sentences)
