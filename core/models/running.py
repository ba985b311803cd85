"""Runs trials here or on a cluster, so that one model's failure costs no other's result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from splitproof.core.common.errors import InputError
from splitproof.core.common.parallel import stream
from splitproof.core.common.progress import Progress, silent
from splitproof.core.models.results import Failure
from splitproof.core.models.resuming import Slot
from splitproof.core.models.trials import Outcome, Trial, carry_out


def run_trials(trials: Sequence[Trial], stage: str, progress: Progress) -> list[Outcome | Failure]:
    slots = [Slot.of(trial) for trial in trials]
    outcomes: dict[int, Outcome | Failure] = {
        number: kept for number, slot in enumerate(slots) if (kept := slot.load())
    }
    pending = [(number, trial) for number, trial in enumerate(trials) if number not in outcomes]
    work = partial(_attempt, _Reporter(stage, progress, len(trials)))
    # The models use every core themselves.
    finished = stream(work, pending, stage, progress, portable=True, threads=1)
    for (number, _), outcome in zip(pending, finished, strict=True):
        outcomes[number] = outcome
        if isinstance(outcome, Outcome):
            slots[number].keep(outcome)
    return [outcomes[number] for number in range(len(trials))]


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
        return carry_out(replace(trial, lesson=lesson))
    except InputError as error:
        return Failure(model=trial.model.name, message=str(error))
    except Exception as error:  # Whatever one library raises, the other models' results stay.
        cause = str(error).strip().partition("\n")[0]
        return Failure(model=trial.model.name, message=f"{type(error).__name__}: {cause}")
