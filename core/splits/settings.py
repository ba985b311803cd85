"""The choices that decide a split."""

from typing import Literal

from pydantic import Field, field_validator

from splitproof.core.common.record import Record

SplitKind = Literal["device", "stratified", "random", "time", "file"]


class SplitSettings(Record):
    holdout: tuple[str, ...] | None = None
    """Classes or families. None takes the profile's default, and () holds nothing out."""
    split: SplitKind | None = None
    """None means by device, or stratified where the data names no device."""
    ratios: tuple[float, float, float] = (0.7, 0.15, 0.15)
    seed: int = Field(default=0, ge=0, lt=2**32)
    min_train_share: float = Field(default=0.1, ge=0, le=1)
    """The share of each known class that device-level routing must leave in train."""
    unknown_devices: Literal["quarantine", "test"] = "quarantine"

    @field_validator("ratios")
    @classmethod
    def _as_fractions(cls, ratios: tuple[float, ...]) -> tuple[float, ...]:
        for whole in 1, 100:
            if min(ratios) > 0 and abs(sum(ratios) / whole - 1) < 1e-6:
                return tuple(ratio / whole for ratio in ratios)
        raise ValueError(
            f"The ratios {'/'.join(f'{ratio:g}' for ratio in ratios)} must all be above 0 and "
            "add up to 1 or to 100."
        )
