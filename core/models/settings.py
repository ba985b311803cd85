"""What a user can choose about a bench."""

from typing import Literal

from pydantic import Field

from splitproof.core.common.record import Record

Task = Literal["binary", "family", "class", "policy", "device"]
UnknownScore = Literal["probability", "entropy", "distance"]
SHARES = {"train": 0.7, "validation": 0.15, "test": 0.15}


class TrainingSettings(Record):
    seed: int = Field(default=0, ge=0, lt=2**30)
    sample: int = Field(default=200_000, ge=0)
    epochs: int = Field(default=50, ge=1)
    balanced: bool = False

    def limit(self, split: str) -> int | None:
        """Fixed shares, so that the size of the test split has no say in the training rows."""
        return max(1, round(self.sample * SHARES[split])) if self.sample else None


class BenchSettings(TrainingSettings):
    task: Task = "binary"
    features: Literal["retained", "all"] = "retained"
    seeds: int = Field(default=1, ge=1, le=100)
    tune: bool = False
    unknown_score: UnknownScore = "probability"
    rotate: bool = False
    leave_family_out: bool = False
    borrow_validation: bool = False
