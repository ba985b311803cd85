"""Split codes, the settings of a split, and the classes that are held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.record import Record
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.profile import NONE

TRAIN, VALIDATION, TEST = 0, 1, 2
VALIDATION_TWIN, TEST_TWIN, UNKNOWN_DEVICE, UNKNOWN_LABEL, UNKNOWN_TIME = 3, 4, 5, 6, 7
SPLIT_CODES = 8

SPLITS = ("train", "validation", "test")
QUARANTINE = "quarantine"
QUARANTINE_REASONS = {
    VALIDATION_TWIN: "validation_twin",
    TEST_TWIN: "test_twin",
    UNKNOWN_DEVICE: "unknown_device",
    UNKNOWN_LABEL: "unknown_label",
    UNKNOWN_TIME: "unknown_time",
}
SplitKind = Literal["device", "stratified", "random", "time", "file"]


def before_quarantine(split_code: np.ndarray) -> np.ndarray:
    """Puts the twins back in the split that they were assigned to."""
    assigned = np.arange(SPLIT_CODES, dtype=np.int8)
    assigned[[VALIDATION_TWIN, TEST_TWIN]] = VALIDATION, TEST
    return assigned[split_code]


def split_rows(by_code: np.ndarray) -> np.ndarray:
    """Counts per split code, along the last axis, as train, validation, test and quarantine."""
    quarantined = by_code[..., VALIDATION_TWIN:].sum(axis=-1, keepdims=True)
    return np.concatenate([by_code[..., :VALIDATION_TWIN], quarantined], axis=-1)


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


@dataclass(frozen=True)
class ClassRoles:
    """Per class of the card. A class that is neither has a label the profile does not know."""

    is_known: np.ndarray
    is_holdout: np.ndarray

    @classmethod
    def of(
        cls, card: DatasetCard, holdouts: Sequence[str], *, keep_unresolved: bool = False
    ) -> ClassRoles:
        is_holdout = np.array([entry.name in holdouts for entry in card.classes])
        is_usable = np.array([entry.resolved or keep_unresolved for entry in card.classes])
        return cls(is_usable & ~is_holdout, is_holdout)


def resolve_holdouts(card: DatasetCard, asked: Sequence[str] | None) -> tuple[str, ...]:
    """The class names that the asked classes and families stand for."""
    usable = [entry for entry in card.classes if entry.resolved]
    attacks = {entry.name for entry in usable if not entry.benign}
    if asked is None:
        default = attacks.intersection(card.default_holdouts)
        return () if default == attacks else tuple(sorted(default))
    names: set[str] = set()
    if list(asked) == [NONE] and NONE not in attacks:
        return ()
    for text in asked:
        matches = (
            [entry for entry in usable if entry.name == text]
            or [entry for entry in usable if _letters(entry.name) == _letters(text)]
            or [entry for entry in usable if _letters(entry.family) == _letters(text)]
        )
        if not matches:
            options = sorted(attacks | {entry.family for entry in usable if not entry.benign})
            raise InputError(
                f"The holdout {text!r} is not a class or family in this data: "
                + choices(text, options)
            )
        if any(entry.benign for entry in matches):
            raise InputError(
                f"The holdout {text!r} is benign traffic, which a detector must train on: "
                "hold out an attack class."
            )
        names.update(entry.name for entry in matches)
    if names and names == attacks:
        raise InputError(
            "These holdouts cover every attack class, leaving none to train on: hold out fewer."
        )
    return tuple(sorted(names))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold())) or text
