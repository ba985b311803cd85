"""Gives every column a role, and the reason for it."""

from dataclasses import dataclass

from splitproof.core.datasets import hints
from splitproof.core.datasets.card import Column
from splitproof.core.datasets.cells import Tally
from splitproof.core.datasets.limits import MAX_CATEGORIES
from splitproof.core.datasets.names import UNNAMED, matches
from splitproof.core.datasets.profile import Profile, Role

Verdict = tuple[Role, str]


@dataclass(frozen=True)
class Evidence:
    """Everything that bears on roles. None of it depends on the order of rows or files."""

    profile: Profile
    decided: dict[str, Verdict]
    """By the user, or as the label, device or time."""
    partial: dict[str, str]
    tallies: dict[str, Tally]
    text: tuple[str, ...]
    observed: dict[str, Verdict]
    """What the rows show about columns that no name explains."""


def describe(name: str, evidence: Evidence) -> Column:
    tally, is_text = evidence.tallies[name], name in evidence.text
    role, reason = evidence.decided.get(name) or _inferred(name, evidence)
    if role == "feature" and is_text and len(tally.values) > MAX_CATEGORIES:
        role, reason = "ignored", f"Text with more than {MAX_CATEGORIES} different values."
    junk = 0 if is_text else tally.words
    if junk:
        reason += f" Cells that are not numbers, read as missing: {junk:,}."
    return Column(
        name=name, kind="text" if is_text else "number", role=role, reason=reason, junk_cells=junk
    )


def by_name(name: str, profile: Profile) -> Verdict | None:
    """The profile's word, or failing that what the name itself says."""
    listed: list[tuple[tuple[str, ...], Role, str]] = [
        (profile.label + profile.sublabel + profile.label_copies, "label", "a copy of the label"),
        (profile.time + profile.clocks, "time", "a clock"),
        (profile.device + profile.identifiers, "identifier", "an identifier"),
        (profile.ignored, "ignored", "not a measurement"),
        (profile.features, "feature", "a measurement"),
    ]
    if name in profile.roles:
        return profile.roles[name], f"Set in the {profile.name} profile."
    for patterns, role, what in listed:
        if matches(name, [pattern for pattern in patterns if not pattern.startswith("@")]):
            return role, f"The {profile.name} profile lists it as {what}."
    if hints.is_label_name(name):
        return "label", "Its name says that it is a label."
    if hints.is_time_name(name):
        return "time", "Its name says that it is a time."
    if word := hints.identifier_word(name):
        return "identifier", f"The word {word!r} in its name marks an identifier."
    return None


def _inferred(name: str, evidence: Evidence) -> Verdict:
    tally = evidence.tallies[name]
    verdict = by_name(name, evidence.profile) or _by_look(tally) or evidence.observed.get(name)
    if verdict and verdict[0] != "feature":
        return verdict
    if name in evidence.partial:
        return "ignored", f"Some files lack it, such as {evidence.partial[name]}."
    if UNNAMED.fullmatch(name) and not (tally.numbers or tally.words or tally.values):
        return "ignored", "It has no name and no values."
    if name == "column_1" and not all(map(UNNAMED.fullmatch, evidence.tallies)):
        return "identifier", "A first column without a name is a saved row number."
    kind = f"Text with at most {MAX_CATEGORIES} values" if name in evidence.text else "Numbers"
    return verdict or ("feature", f"{kind}, with no sign of an identifier, a time or a label.")


def _by_look(tally: Tally) -> Verdict | None:
    look = hints.look_of(tally.values)
    if look is None:
        return None
    return "identifier" if look.endswith("addresses") else "time", f"Its values are {look}."
