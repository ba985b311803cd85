"""What is settled from names alone, before any rows are read."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest

from splitproof.core.common.errors import InputError, listing
from splitproof.core.common.progress import Progress
from splitproof.core.datasets import hints
from splitproof.core.datasets.alignment import Aligned, align
from splitproof.core.datasets.catalog import chosen_profile
from splitproof.core.datasets.heads import Head, HeadReader
from splitproof.core.datasets.names import find_column, first_present, matches
from splitproof.core.datasets.options import NONE, ReadOptions
from splitproof.core.datasets.paths import FROM_PATH, PATH, device_in_path
from splitproof.core.datasets.profile import Profile, Role
from splitproof.core.datasets.recognition import recognise
from splitproof.core.datasets.roles import Verdict, by_name
from splitproof.core.datasets.sources import Listing, no_data

NO_PROFILE = Profile(name=NONE)


@dataclass(frozen=True)
class ReadingPlan:
    original: Profile | None
    profile: Profile
    """The original as the options leave it, or an empty profile."""
    layout: str | None
    files: Aligned
    label: str | None
    """A column or a part of the path; None if the values must decide. So too for `time`."""
    sublabel: str | None
    device: str | None
    time: str | None
    decided: dict[str, Verdict]

    @property
    def pinned(self) -> tuple[str, ...]:
        """Labels and devices stay text, so that `007` and a 64-bit id keep their digits."""
        return tuple(
            name
            for name in self.files.columns
            if name in (self.label, self.sublabel, self.device)
            or matches(name, self.profile.text)
            or (not self.label and hints.is_label_name(name) and name not in self.decided)
        )

    @property
    def shortened(self) -> tuple[tuple[str, int], ...]:
        """Features that only some files hold as short floats, with the fewest bits.

        At its own precision in each file, a row would not be found to have a twin in the other.
        """
        widths = defaultdict(set)
        for columns, bits in {(head.columns, head.float_bits) for head in self.files.heads}:
            for name, width in zip_longest(columns, bits, fillvalue=64):
                widths[name].add(width)
        return tuple(
            (name, min(widths[name]))
            for name in self.files.columns
            if len(widths[name]) > 1 and self._may_be_feature(name)
        )

    def _may_be_feature(self, name: str) -> bool:
        verdict = self.decided.get(name) or by_name(name, self.profile)
        return verdict is None or verdict[0] == "feature"


def plan_reading(found: Listing, options: ReadOptions, progress: Progress) -> ReadingPlan:
    heads = _heads(found, _with_dialect(options, chosen_profile(options)), progress)
    release = recognise(heads, found, options)
    if (informed := _with_dialect(options, release.profile)) != options and not options.profile:
        release = recognise(_heads(found, informed, progress), found, options)
    files = align(release, found, options)
    profile = release.profile or NO_PROFILE
    roles: dict[str, Role] = {
        find_column(name, files.columns, "to give a role"): role
        for name, role in options.roles.items()
    }
    roles |= {find_column(name, files.columns, "to drop"): "ignored" for name in options.drop}
    picker = _Picker(files, profile, roles)
    label = picker.pick("label", options.label, profile.label)
    generic_devices = () if release.profile else hints.DEVICE_NAMES
    device = picker.pick("device", options.device, profile.device or generic_devices)
    time = picker.pick("time", options.time, profile.time)
    is_profiles_label = label is not None and matches(label, profile.label)
    sublabel = first_present(profile.sublabel, files.columns) if is_profiles_label else None
    if not is_profiles_label and label != PATH and release.profile:
        # The profile's classes describe its own label, not the one that the user chose.
        profile = profile.model_copy(update={"other_labels": "keep", "blank_label": None})
    if sublabel and (options.label or sublabel in roles):
        sublabel, profile = None, profile.model_copy(update={"other_labels": "keep"})
    decided: dict[str, Verdict] = {
        name: ("identifier" if role == "device" else role, "You chose this role.")
        for name, role in roles.items()
    }
    return ReadingPlan(
        release.profile,
        profile,
        release.layout,
        files,
        label,
        sublabel,
        device,
        time,
        decided | picker.picked,
    )


def _with_dialect(options: ReadOptions, profile: Profile | None) -> ReadOptions:
    names = ("separator", "decimal", "encoding")
    known = {name: getattr(options, name) or getattr(profile, name, None) for name in names}
    return options.model_copy(
        update=dict(ReadOptions.from_user(known).model_dump(include=set(names)))
    )


def _heads(found: Listing, options: ReadOptions, progress: Progress) -> list[Head]:
    reader, heads = HeadReader(options), []
    for done, source in enumerate(found.sources):
        progress("Reading headers", done, len(found.sources))
        head = reader.read(source)
        if isinstance(head, str):
            found.skipped[source.name] = head
        else:
            heads.append(head)
    if not heads:
        raise no_data(found)
    return heads


class _Picker:
    """Chooses the one column, or part of the path, that gives the label, device or time."""

    def __init__(self, files: Aligned, profile: Profile, roles: dict[str, Role]) -> None:
        self._files, self._profile, self._roles = files, profile, roles
        self.picked: dict[str, Verdict] = {}

    def pick(self, role: Role, wanted: str | None, usual: tuple[str, ...]) -> str | None:
        columns = self._files.columns
        if wanted == NONE and NONE not in columns:
            return None
        if wanted in FROM_PATH and role != "time":
            return wanted
        given = [name for name, chosen in self._roles.items() if chosen == role]
        if wanted:
            name, why = find_column(wanted, columns, f"to use as the {role}"), "you chose it"
        elif role == "device" and len(given) > 1:
            raise InputError(f"Only one column can be the device, not {listing(given)}.")
        elif role == "device" and given:
            name, why = given[0], "you chose it"
        elif found := self._usual(role, usual):
            name, why = found, "the profile names it"
            why = why if self._profile is not NO_PROFILE else "its name says so"
        else:
            return None
        if name in self.picked:
            raise InputError(f"{name!r} cannot be both the {self.picked[name][0]} and the {role}.")
        if name not in FROM_PATH:
            self.picked[name] = role, f"The {role}, since {why}."
        return name

    def _usual(self, role: Role, usual: tuple[str, ...]) -> str | None:
        free = [
            name
            for name in self._files.columns
            if self._roles.get(name, role) == role
            and name not in self.picked
            and (role == "label" or name not in self._files.partial)
        ]
        for one in usual:
            if one in FROM_PATH and (role == "label" or self._paths_name_devices(one)):
                return one
            if one not in FROM_PATH and (name := first_present([one], free)):
                return name
        return None

    def _paths_name_devices(self, origin: str) -> bool:
        return any(device_of(head, origin, self._profile) for head in self._files.heads)


def device_of(head: Head, origin: str, profile: Profile) -> str | None:
    is_zeek = head.dialect is not None and head.dialect.is_zeek
    return device_in_path(head.origin, origin, profile, is_zeek=is_zeek)
