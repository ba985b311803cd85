"""Decides which profile and release a folder holds, and brings its files to one set of columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.text import listing
from splitproof.core.datasets.names import first_present, matches, snake
from splitproof.core.datasets.profile import (
    Layout,
    Profile,
    ReadOptions,
    chosen_profile,
    is_built_in,
    profile_files,
    read_profile,
)
from splitproof.core.datasets.roles import is_label_name
from splitproof.core.reading import limits
from splitproof.core.reading.base import Head
from splitproof.core.reading.numbers import looks_numeric
from splitproof.core.reading.sources import UNOPENED, UNPACK_FIRST, Listing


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


@dataclass(frozen=True)
class Aligned:
    heads: list[Head]
    columns: tuple[str, ...]
    partial: dict[str, str]
    """Columns that some files lack, each with the first such file."""


def align(release: Release, found: Listing, options: ReadOptions) -> Aligned:
    """Tables that are plainly something else are added to `found.skipped`."""
    main = _commonest(release.heads or _likeliest(release.others, options))
    heads = list(release.heads)
    for head in release.others:
        if not head.has_header and len(head.columns) == len(main):
            heads.append(replace(head, columns=main))
        elif reason := _why_apart(head, main, release, options):
            found.skipped[head.origin.name] = reason
        else:
            heads.append(head)
    heads = _one_spelling(sorted(heads, key=lambda head: head.origin.name), main)
    filled = [head for head in heads if not head.is_empty] or heads
    headers = {head.columns: head.origin.name for head in reversed(filled)}
    everywhere = {name for header in headers for name in header}
    columns = (*(name for name in main if name in everywhere), *sorted(everywhere - set(main)))
    limits.check_columns(found.name, len(columns))
    partial = {name: file for header, file in headers.items() for name in everywhere - set(header)}
    _check_groups(filled, found, options)
    _check_formats(filled)
    return Aligned(heads, columns, partial)


def _why_apart(
    head: Head, main: tuple[str, ...], release: Release, options: ReadOptions
) -> str | None:
    shared = {name.casefold() for name in head.columns} & {name.casefold() for name in main}
    if head.has_header and 2 * len(shared) >= max(len(main), len(head.columns)):
        labels = (
            [options.label] if options.label else release.profile.label if release.profile else ()
        )
        # IoT-23 keeps Zeek's unlabelled log beside the labelled one.
        is_bare = first_present(labels, main) and not first_present(labels, head.columns)
        return "a table without the label column" if is_bare and release.heads else None
    if not release.heads and _has_label(head, options):
        raise InputError(
            f"{head.origin.name} has other columns ({listing(head.columns, 4)}) than the rest "
            f"of the data ({listing(main, 4)}): keep each dataset in a folder of its own."
        )
    return f"another table, with {listing(head.columns, 3)}"


def _has_label(head: Head, options: ReadOptions) -> bool:
    """Whether it looks like labelled measurements, and not like a list of labels."""
    is_named = options.label and first_present([options.label], head.columns)
    has_numbers = head.dialect is None or any(map(looks_numeric, head.first_row))
    return has_numbers and (bool(is_named) or any(map(is_label_name, head.columns)))


def _likeliest(heads: list[Head], options: ReadOptions) -> list[Head]:
    labelled = [head for head in heads if _has_label(head, options)]
    return labelled or [head for head in heads if head.has_header] or heads


def _commonest(heads: list[Head]) -> tuple[str, ...]:
    sizes: Counter[tuple[str, ...]] = Counter()
    for head in heads:
        sizes[head.columns] += 0 if head.is_empty else head.origin.size
    return max(sizes, key=lambda header: (sizes[header], header))


def _one_spelling(heads: list[Head], main: tuple[str, ...]) -> list[Head]:
    """`Label` in one file and `label` in another are one column, unless a file has both."""
    headers = sorted({head.columns for head in heads})
    spelling = {name.casefold(): name for header in [*headers, main] for name in header}
    for header in headers:
        for key, times in Counter(name.casefold() for name in header).items():
            if times > 1:
                spelling.pop(key, None)
    renamed = {h: tuple(spelling.get(name.casefold(), name) for name in h) for h in headers}
    return [
        head
        if renamed[head.columns] == head.columns
        else replace(head, columns=renamed[head.columns])
        for head in heads
    ]


def _check_groups(heads: list[Head], found: Listing, options: ReadOptions) -> None:
    columns: dict[str, set[str]] = {source.group: set() for source in found.sources}
    for group, header in {(head.origin.group, head.columns) for head in heads}:
        columns[group].update(header)
    everywhere = sorted(set().union(*columns.values()))
    dropped = {first_present([name], everywhere) for name in options.drop}
    for group, own in columns.items() if len(columns) > 1 else ():
        if not own:
            reasons = [f": {n} is {why}" for n, why in found.skipped.items() if n.startswith(group)]
            raise InputError(
                f"The {group} data has no rows with the other data's columns{''.join(reasons[:1])}."
            )
        if lacking := [name for name in everywhere if name not in own | dropped]:
            raise InputError(
                f"The {group} data lacks columns that the other data has: {listing(lacking)}. "
                "Add them, or leave them out with --drop."
            )


def _check_formats(heads: list[Head]) -> None:
    by_stem: dict[str, dict[str, str]] = defaultdict(dict)
    for head in heads:
        formats = by_stem[head.origin.name.rpartition(".")[0]]
        formats[head.origin.format] = head.origin.name
        if len(formats) > 1:
            raise InputError(
                f"{' and '.join(formats.values())} look like one table saved twice, which would "
                "double its rows: point at one of them, or rename one if they differ."
            )
