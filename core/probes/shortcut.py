"""Tests whether something far simpler than a detector already solves the task."""

from dataclasses import dataclass

import numpy as np

from splitproof.core.common.text import listing, percent
from splitproof.core.measures.counts import crosstab
from splitproof.core.measures.sampling import cap_classes, halves
from splitproof.core.models.metrics import balanced_accuracy, confusion
from splitproof.core.probes.context import ProbeContext, rank
from splitproof.core.probes.forest import score_forest
from splitproof.core.probes.results import Detail, MissingInputError, ProbeOutcome, flag_if

ROWS, LEAST_ROWS, MOST_BINS = 16_000, 20, 512
SOLVED_BY_FEATURE = 0.95
# Identifiers, time and order should tell nothing, so less is tolerated: this share of the way
# from chance to a perfect score.
SOLVED_BY_CONTEXT = 0.5
ISOLATING_AUC = 0.9


@dataclass(frozen=True)
class Task:
    name: str
    y: np.ndarray
    train: np.ndarray
    test: np.ndarray

    @property
    def chance(self) -> float:
        return 1 / len(np.unique(self.y[self.test]))


@dataclass(frozen=True)
class Attempt:
    means: str
    columns: tuple[str, ...]
    task: Task
    score: float
    bar: float = SOLVED_BY_FEATURE

    @property
    def solves(self) -> bool:
        noise = 2.5 / len(self.task.test) ** 0.5
        return self.score >= self.bar and self.score > self.task.chance + noise

    @property
    def note(self) -> str:
        return (
            f"tells {self.task.name} with a balanced accuracy of {percent(self.score)} "
            f"(chance: {percent(self.task.chance)})"
        )


def shortcut(context: ProbeContext) -> ProbeOutcome:
    context.need_features()
    tasks = _tasks(context)
    single = [_by_feature(context, name, tasks) for name in context.candidates]
    single.sort(key=lambda attempt: -attempt.score)
    by_context = _by_context(context, tasks)
    solvers = [attempt for attempt in (*single, *by_context) if attempt.solves]
    named = [attempt for attempt in (single[0], *by_context) if attempt.solves]
    unsure = [attempt for attempt in (*single, *by_context) if attempt.score >= attempt.bar]
    if solvers:
        message = " ".join(f"{attempt.means} {attempt.note}." for attempt in named or solvers[:1])
    elif unsure:
        message = f"{unsure[0].means} {unsure[0].note}, on too few rows to rule out luck."
    else:
        message = (
            f"No single feature, threshold, identifier or order solves the task. {single[0].means} "
            f"comes closest among the features: it {single[0].note}."
        )
    listed = [*by_context, *(a for i, a in enumerate(single[:15]) if i < 3 or a.solves)]
    return ProbeOutcome(
        status=flag_if(solvers, is_open=unsure),
        message=message,
        value=max(attempt.score for attempt in solvers or (single[0], *by_context)),
        columns=tuple(dict.fromkeys(name for attempt in solvers for name in attempt.columns)),
        rows=len(tasks[0].train) + len(tasks[0].test),
        details=(
            *(Detail(subject=attempt.means, note=f"It {attempt.note}.") for attempt in listed),
            *_isolated_classes(context),
        ),
    )


def _tasks(context: ProbeContext) -> list[Task]:
    """Naming the class, and telling attack from benign where that is another task."""
    targets = {"the class": context.y}
    if len(context.classes) > 2:
        targets["attack from benign"] = (~context.tags["benign"]).to_numpy().astype(int)
    tasks = []
    for name, y in targets.items():
        rows = np.flatnonzero(np.bincount(y)[y] >= LEAST_ROWS)
        if len(np.unique(y[rows])) > 1:
            rows = cap_classes(rows, y, ROWS, context.seed)
            tasks.append(Task(name, y, *halves(rows, y, context.seed)))
    if not tasks:
        raise MissingInputError(f"It needs two classes with {LEAST_ROWS} rows each.")
    return tasks


def _simple_rules(values: np.ndarray, task: Task) -> tuple[float, float]:
    """The scores of a lookup by range of values, and of the best single threshold."""
    y, classes = task.y, int(task.y.max()) + 1
    known = np.sort(values[task.train])
    edges = np.unique(known[:: max(4, len(known) // MOST_BINS)])
    bins, asked = edges.searchsorted(values[task.train]), edges.searchsorted(values[task.test])
    table = crosstab(bins, y[task.train], (len(edges) + 1, classes))
    recall = table / np.maximum(table.sum(axis=0), 1)
    below = recall.cumsum(axis=0)
    above = below[-1] - below
    cut = int(np.argmax(below.max(axis=1) + above.max(axis=1)))
    lookup = recall.argmax(axis=1)[asked]
    threshold = np.where(asked <= cut, below[cut].argmax(), above[cut].argmax())
    scores = [balanced_accuracy(confusion(y[task.test], g, classes)) for g in (lookup, threshold)]
    return scores[0], scores[1]


def _by_feature(context: ProbeContext, name: str, tasks: list[Task]) -> Attempt:
    values, attempts = context.ranks([name])[:, 0], []
    for task in tasks:
        lookup, threshold = _simple_rules(values, task)
        if threshold >= min(lookup, SOLVED_BY_FEATURE):
            attempts.append(Attempt(f"One threshold on {name}", (name,), task, threshold))
        else:
            attempts.append(Attempt(f"The feature {name} alone", (name,), task, lookup))
    return max(attempts, key=lambda attempt: attempt.score)


def _by_context(context: ProbeContext, tasks: list[Task]) -> list[Attempt]:
    task = tasks[0]
    bar = task.chance + SOLVED_BY_CONTEXT * (1 - task.chance)
    orders: list[tuple[str, tuple[str, ...], np.ndarray]]
    orders = [("Row order alone", (), np.arange(context.size))]
    if context.has_time:
        time = rank(context.tag("time"))
        orders.append(("Time alone", tuple(context.card.names("time")), time))
    attempts = [
        Attempt(means, columns, task, max(_simple_rules(values, task)), bar)
        for means, columns, values in orders
    ]
    if names := context.card.names("identifier", "device"):
        x = context.ranks(names)
        scored = score_forest(x, task.y, task.train, task.test, seed=context.seed, trees=15)
        telling = tuple(names[i] for i in np.argsort(-scored.gain)[:6] if scored.gain[i] > 0.01)
        means = f"A model of the identifiers alone ({listing(telling, 4)})"
        attempts.insert(0, Attempt(means, telling, task, balanced_accuracy(scored.counts), bar))
    return attempts


def _isolated_classes(context: ProbeContext) -> list[Detail]:
    """Classes that one column sets apart from all others. It may be honest, so it is no flag."""
    names = [*context.candidates, *filter(context.is_number, context.card.names("identifier"))]
    x, details = context.ranks(names), []
    for code, name in enumerate(context.classes):
        members = context.y == code
        if members.sum() >= 10 and not members.all():
            # Ranks run from 0 to 1, so this is the Mann-Whitney statistic.
            auc = 0.5 + np.abs(x[members].mean(axis=0, dtype=float) - 0.5) / (1 - members.mean())
            if auc.max() >= ISOLATING_AUC:
                note = f"{names[auc.argmax()]} alone sets this class apart (AUC {auc.max():.3f})."
                details.append(Detail(subject=name, note=note))
    return details
