"""Finished fits wait in the workspace until their result is stored, so that a retry skips them.

A crash in a model's library ends the whole process, and no handler can save anything then.
"""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Literal

import numpy as np
import xxhash

from splitproof.core.census.sweeping import remove_older
from splitproof.core.common.errors import InputError
from splitproof.core.common.files import atomic_file, fingerprint
from splitproof.core.common.record import Record
from splitproof.core.common.workspace import workspace
from splitproof.core.models.explaining import Influence
from splitproof.core.models.learner import Epoch
from splitproof.core.models.results import Cost
from splitproof.core.models.trials import Outcome, Reply, Trial

SECONDS_WORTH_KEEPING = 1.0
SECONDS_KEPT = 7 * 86_400
LIBRARIES = "splitproof", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu", "keras", "jax"
_files: ContextVar[list[Path] | None] = ContextVar("kept_fits", default=None)


@contextmanager
def resumable() -> Iterator[None]:
    """Keeps the fits made inside it, and drops them if it ends well."""
    files: list[Path] = []
    token = _files.set(files)
    try:
        yield
    finally:
        _files.reset(token)
    with suppress(InputError, OSError):
        for file in files:
            file.unlink(missing_ok=True)
        remove_older(workspace("fits").iterdir(), SECONDS_KEPT)


class _Notes(Record):
    """An outcome apart from its replies."""

    cost: Cost
    history: tuple[Epoch, ...]
    method: Literal["gain", "permutation"] | None


@dataclass(frozen=True)
class Slot:
    """Where one trial's outcome waits. Any trouble with the file only costs a refit."""

    file: Path | None
    questions: int = 0

    @classmethod
    def of(cls, trial: Trial) -> Slot:
        # The name of the user's own estimator does not say what it does.
        if (files := _files.get()) is not None and trial.model.kind != "own":
            with suppress(InputError):
                files.append(workspace("fits") / f"{_key(trial)}.npz")
                return cls(files[-1], len(trial.questions))
        return cls(None)

    def keep(self, outcome: Outcome) -> None:
        cost, influence = outcome.cost, outcome.influence
        if self.file is None or cost.fit_seconds + cost.predict_seconds < SECONDS_WORTH_KEEPING:
            return
        method = influence.method if influence else None
        notes = _Notes(cost=cost, history=outcome.history, method=method)
        arrays = {"notes": np.array(notes.model_dump_json())}
        for n, reply in enumerate(outcome.replies):
            arrays |= {f"probabilities{n}": reply.probabilities, f"predicted{n}": reply.predicted}
        if influence:
            arrays["importance"] = influence.importance
            if influence.attention is not None:
                arrays["attention"] = influence.attention
        with suppress(OSError), atomic_file(self.file) as draft:
            np.savez(draft, allow_pickle=False, **arrays)

    def load(self) -> Outcome | None:
        if self.file is None:
            return None
        damage = OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile
        with suppress(*damage), self.file.open("rb") as stream:
            arrays = np.load(stream, allow_pickle=False)
            notes = _Notes.model_validate_json(arrays["notes"].item())
            replies = tuple(
                Reply(arrays[f"probabilities{n}"], arrays[f"predicted{n}"])
                for n in range(self.questions)
            )
            influence = None
            if notes.method:
                influence = Influence(notes.method, arrays["importance"], arrays.get("attention"))
            return Outcome(replies, notes.cost, notes.history, influence)
        return None


def _key(trial: Trial) -> str:
    """Everything that the outcome depends on."""
    lesson = trial.lesson
    asked = [array for one in trial.questions for array in (one.distinct, one.place)]
    contents = [
        (array.shape, xxhash.xxh3_128_hexdigest(array.ravel().data))
        for array in (lesson.x, lesson.y, *(lesson.validation or ()), *asked)
    ]
    choices = lesson.seed, lesson.parameters, lesson.balanced, lesson.epochs
    return fingerprint(
        trial.model.name, trial.classes, trial.explained, choices, contents, _versions()
    )


@cache
def _versions() -> list[list[str]]:
    return [sorted({found.version for found in distributions(name=name)}) for name in LIBRARIES]
