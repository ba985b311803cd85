"""A user's corrections to how a dataset was read, and saving them as a profile."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from splitproof.core.common.errors import InputError
from splitproof.core.common.text import listing
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.names import UNNAMED, find_column, matches
from splitproof.core.datasets.profile import (
    NONE,
    KnownClass,
    Layout,
    Profile,
    ReadOptions,
    Role,
    chosen_profile,
    store_profile,
)


def corrected_options(
    card: DatasetCard,
    roles: Mapping[str, Role] | None = None,
    families: Mapping[str, str] | None = None,
    benign: str | None = None,
) -> ReadOptions:
    """Options that read the card's dataset with these changes. Unchanged entries may be given."""
    options = card.options
    current = {column.name: column.role for column in card.columns}
    wanted = {find_column(n, list(current), "to give a role"): r for n, r in (roles or {}).items()}
    changed = {name: role for name, role in wanted.items() if role != current[name]}
    update: dict[str, Any] = {
        "roles": options.roles | changed,
        "drop": [
            name for name in options.drop if find_column(name, list(current), "") not in changed
        ],
    }
    for role in ("label", "device", "time"):
        old, new = getattr(card, role), [name for name, given in changed.items() if given == role]
        if role == "device" and len(new) > 1:
            raise InputError(f"Only one column can be the device, not {listing(new)}.")
        if role == "device" and new:
            update[role] = new[0]
        elif old in changed or (old is None and new):
            # Several columns can have the role; a further one is a copy unless the place is free.
            rest = [name for name, given in (current | changed).items() if given == role]
            update[role] = next(iter(new or rest), NONE)
    if "label" in update:
        update |= {"families": {}, "benign": None}
    else:
        known = {entry.name: entry.family for entry in card.classes}
        moved = {n: family for n, family in (families or {}).items() if family != known.get(n)}
        update |= {"families": options.families | moved, "benign": benign or options.benign}
    return ReadOptions.from_user(options.model_dump() | update)


def save_profile(name: str, card: DatasetCard, *, replace: bool = False) -> Path:
    """Saves how the card's dataset was read. Files with its columns are then read that way."""
    if card.label is None:
        raise InputError("Choose the label column before you save a profile.")
    options = card.options
    base = chosen_profile(options) or Profile(name=name, other_labels="keep")
    keeps_label = not options.label and (
        card.label in base.label or matches(card.label, base.label)
    )
    classes = dict(base.classes) if keeps_label else {}
    if options.benign:
        classes = {n: known.model_copy(update={"benign": False}) for n, known in classes.items()}
    for entry in card.classes:
        if entry.resolved:
            aliases = base.classes[entry.name].aliases if entry.name in base.classes else ()
            classes[entry.name] = KnownClass(
                family=entry.family, policy=entry.policy, benign=entry.benign, aliases=aliases
            )
    update: dict[str, Any] = {
        "name": name,
        "title": card.name,
        "layouts": (_layout(card, base),),
        "classes": classes,
        "device": (card.device,) if card.device else (),
        "time": (card.time or NONE,),
        "roles": {c.name: "identifier" if c.role == "device" else c.role for c in card.columns},
    }
    if not keeps_label:
        update |= {
            "label": (card.label,),
            "sublabel": (),
            "other_labels": "keep",
            "blank_label": None,
        }
    settled = {"separator", "decimal", "encoding", "day_first"}
    update |= options.model_dump(include=settled, exclude_none=True)
    return store_profile(base.model_copy(update=update), replace=replace)


def _layout(card: DatasetCard, base: Profile) -> Layout:
    names = tuple(column.name for column in card.columns)
    if all(UNNAMED.fullmatch(name) for name in names):
        return Layout(name="saved", columns=names)
    usual = next((one for one in base.layouts if one.name == card.layout), Layout(name="saved"))
    # A file need not have the columns that play no part.
    needed = [column.name for column in card.columns if column.role != "ignored"]
    return usual.model_copy(update={"has": tuple(needed)})
