"""What every model is given to learn from, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from splitproof.core.common.parallel import thread_count
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record

Predict = Callable[[np.ndarray], np.ndarray]
CELLS_WORTH_THREADS = {"pass": 200_000, "leaf": 10_000_000}


def threads_for(rows: np.ndarray, woken_per: Literal["pass", "leaf"] = "pass") -> int:
    """On few rows, waking the other threads takes longer than the work that they are woken for."""
    return thread_count() if rows.size > CELLS_WORTH_THREADS[woken_per] else 1


@dataclass(frozen=True)
class Lesson:
    """Training and validation rows. A model is never handed a test row before it is fitted."""

    x: np.ndarray
    y: np.ndarray
    """Class codes from 0. For the binary task 0 is benign."""
    validation: tuple[np.ndarray, np.ndarray] | None = None
    """Needed by the deep and benign-only models."""
    seed: int = 0
    parameters: dict[str, Any] = field(default_factory=dict)
    balanced: bool = False
    epochs: int = 50
    progress: Progress = silent

    @property
    def classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def threads(self) -> int:
        return threads_for(self.x)

    def weights(self) -> np.ndarray:
        if not self.balanced:
            return np.ones(len(self.y))
        return len(self.y) / (self.classes * np.bincount(self.y)[self.y])


class Epoch(Record):
    loss: float
    validation_loss: float
    seconds: float


@dataclass(frozen=True)
class Fitted:
    probabilities: Predict
    """A column per class."""
    decide: Predict | None = None
    """Class codes, from models whose answer need not be their most probable class."""
    size: Callable[[], int | None] = lambda: None
    """Bytes in memory."""
    gain: np.ndarray | None = None
    """The importance of each input, from models that know it."""
    weight_count: int | None = None
    history: tuple[Epoch, ...] = ()
    attention: Predict | None = None
    """The mean attention on each input, over the rows given."""
