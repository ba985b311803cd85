"""What is settled from the names of columns, files and folders, before any rows are read."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations, zip_longest

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress
from splitproof.core.common.text import listing
from splitproof.core.datasets.names import find_column, first_present, matches, snake, squash
from splitproof.core.datasets.profile import NONE, Profile, ReadOptions, Role, chosen_profile
from splitproof.core.datasets.recognition import Aligned, align, recognise
from splitproof.core.datasets.roles import DEVICE_NAMES, RoleChoice, is_label_name, role_by_name
from splitproof.core.datasets.taxonomy import Taxonomy
from splitproof.core.reading.base import Head
from splitproof.core.reading.files import Source
from splitproof.core.reading.formats import HeadReader
from splitproof.core.reading.frames import Schema
from splitproof.core.reading.sources import Listing, no_data

PATH, FILE, FOLDER = "@path", "@file", "@folder"
FROM_PATH = (PATH, FILE, FOLDER)
MAX_WORDS = 8
SHORTEST_NAME_WITHIN = 7
"""A shorter word, such as `benign` in `not_benign`, is too weak a sign."""
_ENDINGS = re.compile(
    r"(\.(csv|tsv|txt|parquet|pq|xlsx?|gz|zip|log|labeled|pcap(_flow)?))+$", re.IGNORECASE
)
_NUMBERING = re.compile(r"[\W\d_]+$")
_NOT_A_DEVICE = re.compile(
    r"(^|_)(train|test|val|valid|validation|eval|part|fold|split|chunk)(ing)?(set|data)?\d*(_|$)"
    r"|^(data(set)?|csv|bro|zeek|conn|gafgyt|mirai|bashlite|benign|normal|attack)(_?attacks?|s)?$"
)


def _steps(source: Source) -> list[str]:
    return [_ENDINGS.sub("", step) for step in source.steps]


def _plain_step(source: Source, origin: str) -> str | None:
    steps = _steps(source)
    return steps[-1] if origin == FILE else steps[-2] if len(steps) > 1 else None


def label_in_path(source: Source, origin: str, profile: Profile, taxonomy: Taxonomy) -> str | None:
    if origin != PATH:
        return _plain_step(source, origin)
    noise = re.compile(profile.path_noise, re.IGNORECASE)
    *folders, file = (noise.sub("", step) for step in _steps(source))
    folder = folders[-1] if folders else ""

    def known(spelling: str) -> str | None:
        return taxonomy.known(spelling) or taxonomy.known(_NUMBERING.sub("", spelling))

    if found := known(f"{folder} {file}") or known(file) or known(folder):
        return found
    # People add words to a file's name: packet_BenignTraffic_5rows.csv.
    pieces = file.split("_")[:MAX_WORDS]
    runs = ["_".join(pieces[a:b]) for a, b in combinations(range(len(pieces) + 1), 2)]
    within = {known(run) for run in runs if len(run) >= SHORTEST_NAME_WITHIN} - {None}
    return within.pop() if len(within) == 1 else _NUMBERING.sub("", file) or file


def device_in_path(source: Source, origin: str, profile: Profile, *, is_zeek: bool) -> str | None:
    """None unless the path is known to name a device: a made-up one would pass the gates."""
    if origin != PATH:
        return _plain_step(source, origin)
    steps = _steps(source)
    for step in reversed(steps):
        if profile.device_pattern and (found := re.search(profile.device_pattern, step)):
            name = found[found.lastindex or 0]
            return profile.device_names.get(name, name)
        for name in profile.device_names.values():
            if squash(name) in squash(step):
                return name
    inside = steps[len(source.above) :]
    # A Zeek log is one capture. Elsewhere, only a folder can stand for a device.
    named = inside if is_zeek else inside[:-1] if profile.device_names else []
    return next((step for step in reversed(named) if not _NOT_A_DEVICE.search(snake(step))), None)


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
    decided: dict[str, RoleChoice]

    @property
    def shape(self) -> Schema:
        pinned = self.pinned
        return Schema(self.files.columns, pinned, pinned, self.profile.missing, self.shortened)

    @property
    def pinned(self) -> tuple[str, ...]:
        """Labels and devices stay text, so that `007` and a 64-bit id keep their digits."""
        return tuple(
            name
            for name in self.files.columns
            if name in (self.label, self.sublabel, self.device)
            or matches(name, self.profile.text)
            or (not self.label and is_label_name(name) and name not in self.decided)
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
        choice = self.decided.get(name) or role_by_name(name, self.profile)
        return choice is None or choice[0] == "feature"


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
    generic_devices = () if release.profile else DEVICE_NAMES
    device = picker.pick("device", options.device, profile.device or generic_devices)
    time = picker.pick("time", options.time, profile.time)
    is_profiles_label = label is not None and matches(label, profile.label)
    sublabel = first_present(profile.sublabel, files.columns) if is_profiles_label else None
    if not is_profiles_label and label != PATH and release.profile:
        # The profile's classes describe_column its own label, not the one that the user chose.
        profile = profile.model_copy(update={"other_labels": "keep", "blank_label": None})
    if sublabel and (options.label or sublabel in roles):
        sublabel, profile = None, profile.model_copy(update={"other_labels": "keep"})
    decided: dict[str, RoleChoice] = {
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
        self.picked: dict[str, RoleChoice] = {}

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
