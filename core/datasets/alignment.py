"""Brings the files of one dataset to one set of columns."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from splitproof.core.common.errors import InputError, listing
from splitproof.core.datasets import limits
from splitproof.core.datasets.heads import Head
from splitproof.core.datasets.hints import is_label_name
from splitproof.core.datasets.names import first_present
from splitproof.core.datasets.numbers import looks_numeric
from splitproof.core.datasets.options import ReadOptions
from splitproof.core.datasets.recognition import Release
from splitproof.core.datasets.sources import Listing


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
