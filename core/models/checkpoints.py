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
from typing import Any

import numpy as np
import xxhash

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import atomic_file, fingerprint
from splitproof.core.common.record import Record
from splitproof.core.common.workspace import workspace
from splitproof.core.models.folds import Fold
from splitproof.core.models.predictions import Fit, Predictions
from splitproof.core.models.results import Cost, Epoch, Explanation
from splitproof.core.reading.cache import remove_older
from splitproof.core.runs.samples import Samples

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
    """A fit apart from its predictions."""

    tests: int
    cost: Cost
    history: tuple[Epoch, ...]
    explanation: Explanation


@dataclass(frozen=True)
class Checkpoint:
    """Where one fit waits. Any trouble with the file only costs a refit."""

    file: Path | None

    @classmethod
    def of(cls, fold: Fold, *choices: object) -> Checkpoint:
        """Named by everything that the fit depends on."""
        if (files := _files.get()) is not None:
            with suppress(InputError):
                parts = fold.train, fold.validation, *fold.tests
                rows = [_digest(fold, part) for part in parts if part is not None]
                key = fingerprint(choices, fold.is_prepared, fold.is_scaled, rows, _versions())
                files.append(file := workspace("fits") / f"{key}.npz")
                return cls(file)
        return cls(None)

    def save(self, fit: Fit) -> None:
        cost = fit.cost
        if self.file is None or cost.fit_seconds + cost.predict_seconds < SECONDS_WORTH_KEEPING:
            return
        notes = _Notes(
            tests=len(fit.predictions), cost=cost, history=fit.history, explanation=fit.explanation
        )
        arrays: dict[str, Any] = {"notes": np.array(notes.model_dump_json())}
        for n, one in enumerate(fit.predictions):
            arrays |= {f"probabilities{n}": one.probabilities, f"predicted{n}": one.predicted}
        with suppress(OSError), atomic_file(self.file) as draft:
            np.savez(draft, allow_pickle=False, **arrays)

    def load(self) -> Fit | None:
        if self.file is None:
            return None
        damage = OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile
        with suppress(*damage), self.file.open("rb") as stream:
            arrays = np.load(stream, allow_pickle=False)
            notes = _Notes.model_validate_json(arrays["notes"].item())
            predictions = tuple(
                Predictions(arrays[f"predicted{n}"], arrays[f"probabilities{n}"])
                for n in range(notes.tests)
            )
            return Fit(predictions, notes.cost, notes.history, notes.explanation)
        return None


def _digest(fold: Fold, rows: Samples) -> tuple[list[str], str]:
    """polars' hashes change between its versions, which at worst costs a refit."""
    values = fold.raw(rows)
    hashes = values.hash_rows().to_numpy() if values.width else np.zeros(0)
    arrays = hashes, rows.weights, *([rows.y] if "code" in rows.tags else [])
    return values.columns, xxhash.xxh3_128_hexdigest(b"".join(one.tobytes() for one in arrays))


@cache
def _versions() -> list[list[str]]:
    return [sorted({found.version for found in distributions(name=name)}) for name in LIBRARIES]
