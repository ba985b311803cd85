"""Decides which profile and release a folder holds, and which of its files belong to it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from splitproof.core.common.errors import InputError, choices, listing
from splitproof.core.datasets.catalog import (
    chosen_profile,
    is_built_in,
    profile_files,
    read_profile,
)
from splitproof.core.datasets.heads import Head
from splitproof.core.datasets.names import matches, snake
from splitproof.core.datasets.options import ReadOptions
from splitproof.core.datasets.profile import Layout, Profile
from splitproof.core.datasets.sources import UNOPENED, UNPACK_FIRST, Listing


@dataclass(frozen=True)
class Match:
    head: Head
    profile: Profile | None = None
    layout: Layout | None = None

    @property
    def release(self) -> tuple[str, str] | None:
        return (self.profile.name, self.layout.name) if self.profile and self.layout else None


@dataclass(frozen=True)
class Release:
    profile: Profile | None
    layout: str | None
    heads: list[Head]
    others: list[Head]
    """Tables that no profile recognises."""


def recognise(heads: Sequence[Head], found: Listing, options: ReadOptions) -> Release:
    """Files of other releases are added to `found.skipped`."""
    wanted = chosen_profile(options)
    profiles = [read_profile(path) for path in profile_files(options)]
    profiles = [wanted, *profiles] if wanted else profiles
    fitting: dict[tuple[str, ...], list[tuple[Profile, Layout]]] = {}
    matched = []
    for head in heads:
        if head.columns not in fitting:
            fitting[head.columns] = _by_columns(head, profiles)
        matched.append(_match(head, fitting[head.columns], profiles, wanted))
    # A header with no rows under it says too little to count as a release.
    known = [match for match in matched if match.release and not match.head.is_empty]
    others = [match.head for match in matched if not match.release or match.head.is_empty]
    chosen = [match for match in known if not wanted or match.profile is wanted]
    if options.layout:
        names = sorted({match.layout.name for match in chosen if match.layout})
        chosen = [match for match in chosen if match.layout and match.layout.name == options.layout]
        if not chosen:
            advice = choices(options.layout, names) if names else "leave --layout out."
            raise InputError(f"No file is in the layout {options.layout!r}: {advice}")
    if not chosen:
        return Release(wanted, None, [], list(heads))
    _ask_which(chosen, found.name)
    profile, layout = chosen[0].profile, chosen[0].layout
    assert profile and layout
    for match in known:
        if match.release and match.release != chosen[0].release:
            found.skipped[match.head.origin.name] = "of another release, {} {}".format(
                *match.release
            )
    _require_unpacked(profile, found)
    return Release(profile, layout.name, [match.head for match in chosen], others)


def _by_columns(head: Head, profiles: list[Profile]) -> list[tuple[Profile, Layout]]:
    keys = {snake(name) for name in head.columns}
    return [
        (profile, layout)
        for profile in profiles
        for layout in profile.layouts
        if (layout.has or layout.columns)
        and keys.issuperset(map(snake, layout.has or layout.columns))
        and keys.isdisjoint(map(snake, layout.lacks))
    ]


def _match(
    head: Head,
    fitting: list[tuple[Profile, Layout]],
    profiles: list[Profile],
    wanted: Profile | None,
) -> Match:
    if head.has_header:
        found = [Match(head, profile, layout) for profile, layout in fitting]
    else:
        found = [
            Match(replace(head, columns=layout.columns + head.columns[width:]), profile, layout)
            for profile in profiles
            for layout in profile.layouts
            if (width := len(layout.columns))
            and head.first_row[width:] in ((), ("",))
            and width <= len(head.columns)
        ]

    def rank(match: Match) -> tuple[bool, bool, int]:
        """The profile asked for, then the user's own, then the layout that demands most."""
        assert match.profile and match.layout
        return match.profile is wanted, not is_built_in(match.profile.name), len(match.layout.has)

    return max(filter(_looks_right, found), key=rank, default=Match(head))


def _looks_right(match: Match) -> bool:
    looks = match.layout.looks if match.layout else {}
    cells = dict(zip(match.head.columns, match.head.first_row, strict=False))
    return all(re.match(look, cells[name].strip()) for name, look in looks.items() if name in cells)


def _ask_which(chosen: list[Match], name: str) -> None:
    releases = Counter(match.release for match in chosen if match.release)
    if len(releases) < 2:
        return
    is_one_profile = len({profile for profile, _ in releases}) == 1
    offers = [
        f"`--layout {layout}`" if is_one_profile else f"`--profile {profile} --layout {layout}`"
        for profile, layout in releases
    ]
    counts = [
        f"{offer} ({files:,} of the files)"
        for offer, files in zip(offers, releases.values(), strict=True)
    ]
    raise InputError(
        f"{name} holds {len(releases)} releases, which cannot be read as one dataset. "
        f"Choose with {listing(counts, 12)}, or point at one release's folder."
    )


def _require_unpacked(profile: Profile, found: Listing) -> None:
    for name, why in found.skipped.items():
        folder, _, stem = UNOPENED.sub("", name).rpartition("/")
        if why != UNPACK_FIRST or not matches(stem, profile.packed):
            continue
        # An archive may have been unpacked into its own folder, or under its own name.
        inside = [s.name.removeprefix(folder) for s in found.sources if s.name.startswith(folder)]
        if not any(snake(stem).split("_")[0] in snake(path) for path in inside):
            raise InputError(
                f"{name} holds part of the data and is still packed. Unpack it into a folder "
                f"named {stem} beside it, and likewise the other archives."
            )
