"""Named quantities in fixed units, how columns give them, and which ones datasets share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.text import listing
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.profile import Concept
from splitproof.core.transfer.formulas import AbsentColumn, Formula, parse

Fidelity = Literal["exact", "derived", "proxy"]
FIDELITIES: tuple[Fidelity, ...] = ("exact", "derived", "proxy")
UNITS = {
    "duration": "s",
    "forward_packets": "packets",
    "backward_packets": "packets",
    "forward_bytes": "IP bytes",
    "backward_bytes": "IP bytes",
    "packets": "packets",
    "bytes": "IP bytes",
    "packet_rate": "packets/s",
    "byte_rate": "IP bytes/s",
    "mean_packet_size": "IP bytes",
    "packet_size_deviation": "IP bytes",
    "inter_arrival_time": "s",
}
# Formulas over the concepts above them. A flow that takes no time has rate 0, as in Argus.
DERIVATIONS = {
    "packets": "forward_packets + backward_packets",
    "bytes": "forward_bytes + backward_bytes",
    "packet_rate": "when(duration > 0, max(packets - 1, 0) / duration, 0)",
    "byte_rate": "when(duration > 0, bytes / duration, 0)",
    "mean_packet_size": "bytes / packets",
    "inter_arrival_time": "when(packets > 1, duration / (packets - 1), 0)",
}


def weakest(fidelities: Iterable[Fidelity]) -> Fidelity:
    return max(fidelities, key=FIDELITIES.index)


@dataclass(frozen=True)
class ConceptMap:
    concepts: dict[str, Concept]
    from_columns: dict[str, Formula]
    from_concepts: dict[str, Formula]

    @classmethod
    def of(cls, card: DatasetCard, own: Mapping[str, Concept] | None = None) -> ConceptMap:
        """The profile's entries that fit this layout, the user's `own`, and what follows."""
        own = own or {}
        numbers, texts = usable_columns(card), usable_columns(card, "text")
        concepts, from_columns, from_concepts = {}, {}, {}
        for name, concept in (card.concepts | dict(own)).items():
            try:
                from_columns[name] = parse(concept.formula, numbers, texts)
            except AbsentColumn as error:
                if name in own:
                    raise InputError(f"In {card.name}: {error}") from None
            else:
                concepts[name] = concept.model_copy(update={"unit": _unit(name, concept)})
        for name, text in DERIVATIONS.items():
            try:
                formula = parse(text, concepts)
            except AbsentColumn:
                continue
            proxies = sorted({p for p in formula.columns if concepts[p].fidelity == "proxy"})
            fidelity: Fidelity = "proxy" if proxies else "derived"
            given = concepts.get(name)
            improves = given and given.fidelity == "proxy" != fidelity and name not in own
            if given is None or improves:
                note = f"Follows from a proxy: {listing(proxies)}." if proxies else ""
                concepts[name] = Concept(
                    formula=text, unit=UNITS[name], fidelity=fidelity, note=note
                )
                from_concepts[name] = formula
                from_columns.pop(name, None)
        order = [name for name in dict.fromkeys([*UNITS, *concepts]) if name in concepts]
        return cls({name: concepts[name] for name in order}, from_columns, from_concepts)

    @property
    def columns(self) -> list[str]:
        return sorted({name for formula in self.from_columns.values() for name in formula.columns})

    def values(self, rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
        found = {name: formula.values(rows) for name, formula in self.from_columns.items()}
        for name, formula in self.from_concepts.items():
            found[name] = formula.values(pl.DataFrame(found))
        return pl.DataFrame({name: found[name] for name in names})


def usable_columns(card: DatasetCard, kind: str = "number") -> list[str]:
    """No formula can reach the label, a copy of it, or a column that the user dropped."""
    barred = "label", "ignored"
    return [c.name for c in card.columns if c.kind == kind and c.role not in barred]


def _unit(name: str, concept: Concept) -> str:
    unit = UNITS.get(name, concept.unit)
    if concept.unit not in ("", unit):
        raise InputError(
            f"The concept {name} is in {unit!r}, not {concept.unit!r}: convert it in the formula."
        )
    return unit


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
