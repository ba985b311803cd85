"""Which features a set of datasets has in common."""

from collections.abc import Mapping

from splitproof.core.common.errors import InputError
from splitproof.core.common.text import listing
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.transfer.concepts import ConceptMap


def shared_concepts(maps: Mapping[str, ConceptMap]) -> list[str]:
    first, *others = maps.values()
    names = [name for name in first.concepts if all(name in other.concepts for other in others)]
    for name in names:
        if len(units := {one.concepts[name].unit for one in maps.values()} - {""}) > 1:
            raise InputError(
                f"The concept {name} has the units {listing(sorted(units))}: convert them to one "
                "in the formulas."
            )
    return names


def shared_columns(cards: Mapping[str, DatasetCard]) -> list[str]:
    """Equal names mean equal things only within one schema: `Duration` can be a TTL."""
    first, *others = cards.values()
    is_one_profile = first.profile and all(card.profile == first.profile for card in others)
    if not is_one_profile and any(_schema(card) != _schema(first) for card in others):
        return []
    features = [{(c.name, c.kind) for c in card.columns if c.role == "feature"} for card in others]
    return [
        column.name
        for column in first.columns
        if column.role == "feature" and all((column.name, column.kind) in f for f in features)
    ]


def choose_features(
    cards: Mapping[str, DatasetCard], maps: Mapping[str, ConceptMap], wanted: str | None
) -> tuple[list[str], bool]:
    """The features' names, and whether they are concepts."""
    if wanted != "columns" and (concepts := shared_concepts(maps)):
        return concepts, True
    if wanted != "concepts" and (columns := shared_columns(cards)):
        return columns, False
    if wanted == "columns":
        raise InputError("These datasets do not share one schema: use --features concepts.")
    held = "; ".join(f"{name} has {listing(m.concepts, 30) or 'none'}" for name, m in maps.items())
    raise InputError(
        f"These datasets have no concept in common: {held}. Leave one out, or map its columns "
        "with --config or on the Cross-dataset page."
    )


def _schema(card: DatasetCard) -> set[str]:
    return set(card.names("feature", "identifier", "ignored"))
