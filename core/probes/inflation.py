"""Prices each leak: one model's score as the leaks of a random split are closed in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from splitproof.core.common.errors import listing
from splitproof.core.common.parallel import each
from splitproof.core.probes.findings import Detail, MissingInputError, Outcome, Step, flag_if
from splitproof.core.probes.scoring import MODEL, TRAIN_ROWS, even_macro_f1, score_forest, thinned
from splitproof.core.probes.subject import Subject
from splitproof.core.splits.by_rows import random_split, time_split
from splitproof.core.splits.places import TEST, TRAIN
from splitproof.core.splits.settings import SplitSettings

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


def inflation(subject: Subject) -> Outcome:
    subject.need_features()
    experiments, shared, skipped = _comparable(subject, _experiments(subject))

    def run(experiment: Experiment) -> list[Step]:
        train = thinned(experiment.train, subject.y, TRAIN_ROWS, subject.seed)
        tests = [rows[shared[subject.y[rows]]] for rows in experiment.tests.values()]
        x = subject.ranks(experiment.columns)
        results = score_forest(x, subject.y, train, *tests, seed=subject.seed)
        pairs = zip(experiment.tests, results, strict=True)
        return [_step(code, scored.counts, subject.seed) for code, scored in pairs]

    steps = {step.code: step for group in each(run, experiments) for step in group}
    start = steps["random"]
    # The safe features are left out here, since guards drop honest signal along with leaks.
    honest = [steps[code] for code in ("device", "twins", "time") if code in steps]
    drops = [step for step in honest if _is_drop(start, step)]
    fall = start.score - min(step.score for step in honest)
    is_unsure = fall > TOLERATED and not drops
    is_whole = "device" in steps and shared.mean() >= LEAST_COVERAGE
    left_out = [name for name, kept in zip(subject.classes, shared, strict=True) if not kept]
    return Outcome(
        status=flag_if(drops, is_open=is_unsure or not is_whole),
        message=_message(subject, steps, shared) + (UNSURE if is_unsure else ""),
        value=fall,
        rows=subject.size,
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


def _experiments(subject: Subject) -> list[Experiment]:
    reference, every, ratios = subject.reference, subject.candidates, SplitSettings().ratios
    train, clean = reference.rows(TRAIN), reference.rows(TEST)
    if reference.is_by_device:
        experiments = [
            _of_places("random", every, random_split(subject.y, ratios, subject.seed)),
            Experiment(every, train, {"device": reference.with_twins(TEST), "twins": clean}),
        ]
    else:
        tests = {"random": reference.with_twins(TEST), "twins": clean}
        experiments = [Experiment(every, train, tests)]
    safe = reference.safe_features(subject.protocol.guards)
    experiments.append(Experiment(safe, train, {"safe": clean}))
    if subject.has_time:
        experiments.append(_of_places("time", every, _later_rows(subject, ratios)))
    if subject.protocol.kind not in ("device", "stratified"):
        own = {"own": subject.rows_in("test")}
        experiments.append(Experiment(subject.retained, subject.rows_in("train"), own))
    return [experiment for experiment in experiments if len(experiment.train)]


def _of_places(code: str, columns: Sequence[str], place: np.ndarray) -> Experiment:
    return Experiment(
        columns, np.flatnonzero(place == TRAIN), {code: np.flatnonzero(place == TEST)}
    )


def _later_rows(subject: Subject, ratios: tuple[float, float, float]) -> np.ndarray:
    """Attacks are staged one after another, so one cut in time would leave no class to compare."""
    time, place = subject.tag("time"), np.full(subject.size, -1)
    for code in np.unique(subject.y[np.isfinite(time)]):
        place[subject.y == code] = time_split(time[subject.y == code], ratios)
    return place


def _comparable(
    subject: Subject, experiments: list[Experiment]
) -> tuple[list[Experiment], np.ndarray, list[str]]:
    """The classes that all test sets share. A side experiment that would leave one is skipped."""
    shared, kept = np.ones(len(subject.classes), bool), []
    skipped: list[str] = []
    for experiment in experiments:
        sizes = [
            np.bincount(subject.y[r], minlength=len(shared)) for r in experiment.tests.values()
        ]
        narrowed = shared & (np.min(sizes, axis=0) >= LEAST_TEST_ROWS)
        if narrowed.sum() >= 2:
            shared = narrowed
            kept.append(experiment)
        elif all(code in BESIDE for code in experiment.tests):
            skipped += experiment.tests
        else:
            found = listing(np.array(subject.classes)[narrowed])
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


def _message(subject: Subject, steps: dict[Any, Step], shared: np.ndarray) -> str:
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
