"""One fit and its predictions: the unit of work that a cluster can take."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from splitproof.core.common.errors import InputError
from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress, silent
from splitproof.core.models import zoo
from splitproof.core.models.distinct import distinct_rows
from splitproof.core.models.explaining import Influence, explain
from splitproof.core.models.learner import Epoch, Fitted, Lesson
from splitproof.core.models.results import Cost, Failure

ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Reply:
    probabilities: np.ndarray
    predicted: np.ndarray

    def take(self, rows: np.ndarray) -> "Reply":
        return Reply(self.probabilities[rows], self.predicted[rows])


@dataclass(frozen=True)
class Question:
    """Rows to predict. Repeats are asked once, which also makes equal rows tie exactly."""

    distinct: np.ndarray
    place: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Question":
        first, place = distinct_rows(rows)
        return cls(rows[first], place)

    def put_to(self, model: Fitted) -> Reply:
        blocks = np.array_split(self.distinct, 1 + len(self.distinct) // ROWS_AT_ONCE)
        shares = np.concatenate([model.probabilities(block) for block in blocks])
        predicted = model.decide(self.distinct) if model.decide else shares.argmax(axis=1)
        return Reply(shares, predicted).take(self.place)


@dataclass(frozen=True)
class Trial:
    model: zoo.Model
    lesson: Lesson
    classes: int
    questions: tuple[Question, ...]
    explained: bool = False


@dataclass(frozen=True)
class Outcome:
    replies: tuple[Reply, ...]
    cost: Cost
    history: tuple[Epoch, ...]
    influence: Influence | None


def run_trials(trials: Sequence[Trial], stage: str, progress: Progress) -> list[Outcome | Failure]:
    # The models use every core themselves.
    work = partial(_attempt, _Reporter(stage, progress, len(trials)))
    return each(work, list(enumerate(trials)), stage, progress, portable=True, threads=1)


@dataclass(frozen=True)
class _Reporter:
    stage: str
    progress: Progress
    trials: int

    def epoch(self, trial: int, title: str, _: str, done: int, total: int) -> None:
        self.progress(f"{self.stage} {title} ({trial + 1} of {self.trials})", done, total)

    def __reduce__(self) -> tuple[Any, ...]:
        """On another machine nobody is listening."""
        return _Reporter, (self.stage, silent, self.trials)


def _attempt(reporter: _Reporter, task: tuple[int, Trial]) -> Outcome | Failure:
    number, trial = task
    lesson = replace(trial.lesson, progress=partial(reporter.epoch, number, trial.model.title))
    try:
        return _carry_out(trial, lesson)
    except InputError as error:
        return Failure(model=trial.model.name, message=str(error))
    except Exception as error:  # Whatever one library raises, the other models' results stay.
        cause = str(error).strip().partition("\n")[0]
        return Failure(model=trial.model.name, message=f"{type(error).__name__}: {cause}")


def _carry_out(trial: Trial, lesson: Lesson) -> Outcome:
    zoo.load_libraries(trial.model)
    start = time.perf_counter()
    fitted = zoo.fit(trial.model, lesson, trial.classes)
    marks, replies = [time.perf_counter()], []
    for question in trial.questions:
        replies.append(question.put_to(fitted))
        marks.append(time.perf_counter())
    cost = Cost(
        fit_seconds=marks[0] - start,
        predict_seconds=marks[-1] - marks[0],
        latency_ms=1000 * (marks[-1] - marks[-2]) / max(1, len(trial.questions[-1].distinct)),
        size_bytes=fitted.size() if trial.explained else None,
        weights=fitted.weight_count,
    )
    influence = explain(fitted, lesson) if trial.explained else None
    return Outcome(tuple(replies), cost, fitted.history, influence)
