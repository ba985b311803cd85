"""The taxonomy lock: every spelling of a label becomes one class, with its family and policy."""

import re
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatch

from splitproof.core.common.errors import InputError, choices
from splitproof.core.datasets.card import ClassEntry
from splitproof.core.datasets.names import squash
from splitproof.core.datasets.profile import Profile, ReadOptions
from splitproof.core.reading.base import tidy

UNLABELLED = "(no label)"
BENIGN_NAMES = {"benign", "normal", "benigntraffic", "normaltraffic"}
_SEPARATORS = re.compile(r"(?:[\s_./:,\x96\ufffd\u2010-\u2015-]|ï¿1\u20442|â€“)+")
_SYMBOLS = re.compile(r"""[!"#$%&'()*+;<=>?@[\\\]^`{|}~]""")


def class_name(label: str) -> str:
    """snake_case, but numbers and labels with symbols keep what tells them apart.

    >>> [class_name(label) for label in ("Web Attack - XSS", "-1", "1.0", "<b>X")]
    ['web_attack_xss', '-1', '1', '<b>x']
    """
    label = tidy(unicodedata.normalize("NFKC", label)).lower()
    if re.fullmatch(r"-?\d+(\.\d+)?", label):
        return re.sub(r"\.0+$", "", label)
    return label if _SYMBOLS.search(label) else _SEPARATORS.sub("_", label).strip("_") or label


class Taxonomy:
    def __init__(self, profile: Profile, options: ReadOptions) -> None:
        self._profile, self._options = profile, options
        self._families = {class_name(label): family for label, family in options.families.items()}
        spellings = {
            class_name(spelling): name
            for name, known in profile.classes.items()
            for spelling in (*known.aliases, name)
        }
        is_locked = bool(profile.classes) and profile.other_labels == "quarantine"
        loose = {_loose(spelling): name for spelling, name in spellings.items() if is_locked}
        self._spellings, self._is_locked = loose | spellings, is_locked
        self._patterns = {
            "*".join(map(squash, alias.split("*"))): name
            for name, known in profile.classes.items()
            for alias in known.aliases
            if "*" in alias and squash(alias)
        }

    def known(self, label: str) -> str | None:
        name = class_name(label)
        return self._spellings.get(name) or self._spellings.get(_loose(name))

    def by_pattern(self, label: str) -> str | None:
        """The class that takes this label in through an alias with `*`.

        A label that the profile lists, or that the user gave a family, is never taken in.
        """
        if not self._patterns or self.known(label) or class_name(label) in self._families:
            return None
        return next((to for one, to in self._patterns.items() if fnmatch(squash(label), one)), None)

    def resolve(self, label: str | None, sublabel: str | None = None) -> str:
        label = label or self._profile.blank_label
        if not label or not tidy(label):
            return UNLABELLED
        if sublabel and squash(sublabel) != squash(label):
            label = f"{label} {sublabel}"
        return self.known(label) or self.by_pattern(label) or class_name(label)

    def entries(
        self, classes: Iterable[str], flagged: set[str] | None = None
    ) -> tuple[ClassEntry, ...]:
        """`flagged` are the classes that a column such as `is_benign` calls benign."""
        names = sorted(classes)
        for label in self._options.families:
            self._present(label, names, "to give a family")
        benign = self._benign(names, flagged)
        families = {self.resolve(label): tidy(to) for label, to in self._families.items()}
        entries = []
        for name in names:
            known = self._profile.classes.get(name)
            # A label that the user has placed is no longer unknown.
            is_placed = (
                bool(known) or name in families or (name in benign and bool(self._options.benign))
            )
            entries.append(
                ClassEntry(
                    name=name,
                    family=families.get(name) or (known.family if known else name),
                    policy=known.policy if known else None,
                    benign=name in benign,
                    resolved=is_placed or (name != UNLABELLED and not self._is_locked),
                )
            )
        return tuple(entries)

    def _present(self, label: str, names: list[str], purpose: str) -> str:
        name = self.resolve(label)
        if name not in names:
            raise InputError(f"There is no class named {label!r} {purpose}: {choices(name, names)}")
        return name

    def _benign(self, names: list[str], flagged: set[str] | None) -> set[str]:
        if self._options.benign:
            return {self._present(self._options.benign, names, "to count as benign")}
        known = self._profile.classes
        if listed := {name for name in names if name in known and known[name].benign}:
            return listed
        if self._is_locked:
            return set()
        named = {name for name in names if squash(name) in BENIGN_NAMES}
        if flagged is not None:
            return named | flagged
        is_binary = set(names) - {UNLABELLED} in ({"0", "1"}, {"false", "true"})
        return {"0", "false"} if is_binary else named


def _loose(name: str) -> str:
    return name if name.lstrip("-").isdigit() else squash(name)
