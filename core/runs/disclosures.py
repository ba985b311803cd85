"""Choices in a run's settings that can change its verdict, and that no gate shows."""

from splitproof.core.common.text import listing, plural
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.features.selection import Guards

MOST_NAMES = 12


def disclosures(card: DatasetCard, guards: Guards | None) -> tuple[str, ...]:
    """Plain sentences, to show beside the verdict."""
    usual, found = Guards(), []
    looser = [
        f"{name} {limit:g} (default {getattr(usual, name):g})"
        for name, limit in guards or ()
        if limit > getattr(usual, name)
    ]
    if looser:
        found.append(f"Feature guards were loosened: {', '.join(looser)}.")
    roles = card.options.roles
    dropped = [*card.options.drop, *(name for name in roles if roles[name] == "ignored")]
    if dropped:
        found.append(
            f"Columns were dropped by hand: {listing(dict.fromkeys(dropped), MOST_NAMES)}."
        )
    if chosen := [f"{name} as {role}" for name, role in roles.items() if name not in dropped]:
        found.append(f"Roles were set by hand: {listing(chosen, MOST_NAMES)}.")
    if card.options.definition:
        found.append(f"Roles and classes follow {card.profile}, a profile of the author's own.")
    if unread := sum(source.malformed_rows for source in card.sources):
        rows = plural(unread, "malformed row was", "malformed rows were")
        found.append(f"{rows} left out; `splitproof inspect` gives the line numbers.")
    return tuple(found)
