"""Which classes are held out as zero-day attacks, and which are known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from splitproof.core.common.errors import InputError, choices
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.options import NONE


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
