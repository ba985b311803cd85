"""One fit and its predictions: the unit of work that a cluster can take."""

import time
from dataclasses import dataclass

import numpy as np

from splitproof.core.models import zoo
from splitproof.core.models.distinct import distinct_rows
from splitproof.core.models.explaining import Influence, explain
from splitproof.core.models.learner import Epoch, Fitted, Lesson
from splitproof.core.models.results import Cost

ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Reply:
    probabilities: np.ndarray
    predicted: np.ndarray

    def take(self, rows: np.ndarray) -> Reply:
        return Reply(self.probabilities[rows], self.predicted[rows])


@dataclass(frozen=True)
class Question:
    """Rows to predict. Repeats are asked once, which also makes equal rows tie exactly."""

    distinct: np.ndarray
    place: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> Question:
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


def carry_out(trial: Trial) -> Outcome:
    zoo.load_libraries(trial.model)
    start = time.perf_counter()
    fitted = zoo.fit(trial.model, trial.lesson, trial.classes)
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
    influence = explain(fitted, trial.lesson) if trial.explained else None
    return Outcome(tuple(replies), cost, fitted.history, influence)
