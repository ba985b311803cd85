"""From converted files to a dataset: its card, and each row's source, class, device and time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress
from splitproof.core.common.text import listing
from splitproof.core.datasets.card import ClassEntry, DatasetCard, SourceFile
from splitproof.core.datasets.devices import UNKNOWN, device_names, one_spelling, registry_vendors
from splitproof.core.datasets.names import first_present, squash
from splitproof.core.datasets.profile import NONE, ReadOptions, is_built_in
from splitproof.core.datasets.reading_plan import FROM_PATH, ReadingPlan, device_of, label_in_path
from splitproof.core.datasets.roles import (
    TIME_NAMES,
    ColumnSummary,
    RoleChoice,
    RoleEvidence,
    as_text,
    benign_by_flag,
    choose_label,
    describe_column,
    read_columns,
    role_by_name,
    roles_from_values,
    summarize_columns,
    value_pattern,
)
from splitproof.core.datasets.taxonomy import BENIGN_NAMES, Taxonomy
from splitproof.core.datasets.times import (
    Clock,
    is_day_first,
    needs_afternoons,
    numeric_dates,
    ticks_per_second,
    to_seconds,
)
from splitproof.core.reading.base import Head
from splitproof.core.reading.cache import CachedPart
from splitproof.core.reading.conversion import Conversion
from splitproof.core.reading.limits import MAX_CLASSES
from splitproof.core.reading.parquet import scan_parquet
from splitproof.core.reading.sources import Listing

ATTEMPTED = "attempted"


SPELLINGS_PER_CLASS = 10


@dataclass(frozen=True)
class Piece:
    """A part, and for each file in it: the file, its first row here and how many follow."""

    values: CachedPart
    spans: list[tuple[Head, int, int]]


@dataclass(frozen=True)
class TaggedPart:
    tags: CachedPart
    classes: set[str]
    taken_in: Counter[str]
    """Rows per label that joined a class through an alias with `*`."""
    vendors: Counter[tuple[str, str]]
    summary: ColumnSummary
    unread_times: int


def pieces(conversion: Conversion) -> Iterator[Piece]:
    for heads, result in conversion.packs:
        files = iter(zip(heads, result.counts, strict=True))
        done = total = 0
        for part in result.parts:
            spans, wanted = [], part.rows
            while wanted:
                if done == total:
                    head, count = next(files)
                    done, total = 0, count.rows
                    continue
                taken = min(wanted, total - done)
                spans.append((head, done, taken))
                done, wanted = done + taken, wanted - taken
            yield Piece(part, spans)


def too_many_classes(label: str | None) -> InputError:
    return InputError(
        f"{label!r} has more than {MAX_CLASSES:,} different values, the limit for classes: "
        "name the label column with --label."
    )


def _write_tags(tags: pl.DataFrame, path: Path) -> None:
    """Unlike the values, tags keep their nulls."""
    tags.write_parquet(path, compression="lz4", statistics=False, row_group_size=tags.height)


class Tagger:
    def __init__(
        self, plan: ReadingPlan, taxonomy: Taxonomy, parts: list[Path], label: str | None
    ) -> None:
        self._plan, self._taxonomy, self._label = plan, taxonomy, label
        self._folder = parts[0].parent
        if plan.device in FROM_PATH:
            found = {device_of(head, str(plan.device), plan.profile) for head in plan.files.heads}
            spellings = pl.Series(list(found), dtype=pl.String)
        elif plan.device:
            spellings = (
                scan_parquet(parts).select(pl.col(plan.device).unique()).collect().to_series()
            )
        else:
            spellings = pl.Series(dtype=pl.String)
        self.devices = device_names(spellings, plan.profile.unknown_devices)
        self._respelled = self.devices.filter(pl.col("spelling").ne_missing(pl.col("device")))
        sides = [
            [first_present([name], plan.files.columns) for name in (side.address, side.vendor)]
            for side in plan.profile.vendor_sides
        ]
        self._sides = [(a, v) for a, v in sides if a and v and plan.device in plan.files.columns]

    def tag(
        self, piece: Piece, time: str | None, clock: Clock, unexplained: list[str]
    ) -> TaggedPart:
        plan = self._plan
        wanted = {self._label, plan.sublabel, plan.device, time}
        wanted.update(name for side in self._sides for name in side)
        names = [name for name in plan.files.columns if name in wanted]
        part = piece.values.path(self._folder)
        values = read_columns(part, names)
        heads = [head for head, _, _ in piece.spans]

        def per_file(texts: list[str | None]) -> pl.Series:
            values = pl.Series(texts, dtype=pl.String)
            runs = [values.new_from_index(n, span[2]) for n, span in enumerate(piece.spans)]
            return pl.concat(runs, rechunk=True)

        taken_in: Counter[str] = Counter()
        if self._label in names:
            classes = self._classes(values, taken_in)
        else:
            labels = [self._label_in_path(head) for head in heads]
            classes = per_file([self._taxonomy.resolve(label) for label in labels])
            for label, (_, _, rows) in zip(labels, piece.spans, strict=True):
                if label and self._taxonomy.by_pattern(label):
                    taken_in[label] += rows
        if plan.device in names:
            spellings = values[str(plan.device)]
        else:
            spellings = per_file(
                [plan.device and device_of(h, plan.device, plan.profile) for h in heads]
            )
        devices = self._canonical(spellings)
        tags = pl.DataFrame(
            {
                "source_file": per_file([head.origin.name for head in heads]),
                "source_row": np.concatenate([np.arange(a, a + n) for _, a, n in piece.spans]),
                "class": classes,
                "device": devices,
            }
        ).with_columns(time=to_seconds(values[time], clock) if time else pl.lit(None, pl.Float64))
        return TaggedPart(
            CachedPart.write(tags, self._folder, _write_tags),
            set(classes.unique()),
            taken_in,
            self._vendors(values, spellings, devices),
            summarize_columns(part, unexplained, classes),
            values[time].count() - tags["time"].count() if time else 0,
        )

    def _label_in_path(self, head: Head) -> str | None:
        return self._label and label_in_path(
            head.origin, self._label, self._plan.profile, self._taxonomy
        )

    def _classes(self, values: pl.DataFrame, taken_in: Counter[str]) -> pl.Series:
        names = [name for name in (self._label, self._plan.sublabel) if name]
        joined = pl.concat_str([as_text(name).fill_null("") for name in names], separator="\0\1")
        labels = values.select(joined).to_series()
        distinct = labels.unique()
        if len(distinct) > SPELLINGS_PER_CLASS * MAX_CLASSES:
            raise too_many_classes(self._label)
        for label in filter(self._taxonomy.by_pattern, distinct):
            taken_in[label.replace("\0\1", " ")] += int((labels == label).sum())
        resolved = [self._taxonomy.resolve(*label.split("\0\1", 1)) for label in distinct]
        return labels.replace_strict(distinct, pl.Series(resolved), return_dtype=pl.String)

    def _canonical(self, spellings: pl.Series) -> pl.Series:
        changed = self._respelled
        return (
            spellings.replace(changed["spelling"], changed["device"]) if len(changed) else spellings
        )

    def _vendors(
        self, values: pl.DataFrame, spellings: pl.Series, devices: pl.Series
    ) -> Counter[tuple[str, str]]:
        found: Counter[tuple[str, str]] = Counter()
        for address, vendor in self._sides:
            pairs = pl.DataFrame({"device": devices, "vendor": values[vendor].cast(pl.String)})
            own = pairs.filter(values[address].cast(pl.String) == spellings).drop_nulls()
            for device, name, rows in own.group_by("device", "vendor").len().rows():
                found[device, name] += rows
        return found


@dataclass(frozen=True)
class Assembled:
    card: DatasetCard
    parts: list[tuple[CachedPart, CachedPart]]
    """Values and tags."""
    vendors: dict[str, str]


def assemble(
    found: Listing,
    plan: ReadingPlan,
    conversion: Conversion,
    options: ReadOptions,
    folder: Path,
    progress: Progress,
) -> Assembled:
    every_piece = list(pieces(conversion))
    parts = [piece.values.path(folder) for piece in every_piece]
    if not parts:
        raise InputError(f"{found.name} has a header but no well-formed rows.")
    profile, decided = plan.profile, dict(plan.decided)
    label = plan.label or _label_from_values(plan, parts, options, decided)
    time = plan.time or _time_from_values(plan, conversion, options, decided)
    clock = _clock(time, parts, plan, options) if time else Clock()
    taxonomy = Taxonomy(profile, options)
    tagger = Tagger(plan, taxonomy, parts, label)
    unexplained = [
        n
        for n in plan.files.columns
        if n not in decided and (options.all_features or not role_by_name(n, profile))
    ]
    tagged = each(
        lambda piece: tagger.tag(piece, time, clock, unexplained),
        every_piece,
        "Labelling",
        progress,
    )
    names = set().union(*(one.classes for one in tagged))
    if len(names) > MAX_CLASSES:
        raise too_many_classes(label)
    beside = [label] if options.all_features and label else plan.files.columns
    flag = benign_by_flag(parts, label, beside, taxonomy) if label else None
    classes = taxonomy.entries(names, flag[1] if flag else None)
    rows = sum(piece.values.rows for piece in every_piece)
    observed = roles_from_values([one.summary for one in tagged], unexplained, rows)
    evidence = RoleEvidence(
        profile,
        decided,
        plan.files.partial,
        conversion.tallies,
        conversion.text,
        observed,
        options.all_features,
    )
    sources = _sources(conversion)
    notes = _notes(plan, sources, classes, options, flag) if label else []
    notes += _merged_label_notes(sum((one.taken_in for one in tagged), Counter()), taxonomy)
    if clock.office_hours:
        notes.append(
            f"{time!r} has a 12-hour clock without AM or PM, so 1:00 to 7:59 is read as afternoon."
        )
    if unread := sum(one.unread_times for one in tagged):
        notes.append(
            f"Cells of {time!r} that are not a date or a number, and give no time: {unread:,}."
        )
    card = DatasetCard(
        name=found.name,
        profile=profile.name if plan.original else None,
        layout=plan.layout,
        synthetic=found.synthetic,
        columns=tuple(describe_column(name, evidence) for name in plan.files.columns),
        sources=sources,
        classes=classes,
        default_holdouts=_holdouts(profile.holdouts, classes),
        skipped=dict(sorted(found.skipped.items())),
        label=label,
        device=plan.device,
        time=time,
        notes=tuple(notes),
        captures=profile.captures,
        concepts=profile.concepts,
        options=_portable(options, plan),
    )
    stored = [(piece.values, one.tags) for piece, one in zip(every_piece, tagged, strict=True)]
    return Assembled(
        card, stored, _vendors(tagged, tagger.devices["device"].drop_nulls().unique(), options)
    )


def _label_from_values(
    plan: ReadingPlan, parts: list[Path], options: ReadOptions, decided: dict[str, RoleChoice]
) -> str | None:
    free = [name for name in plan.files.columns if name not in decided]
    given = [name for name, (role, _) in decided.items() if role == "label"]
    label, *copies = choose_label(parts, free, given) or [""]
    if not label or options.label == NONE:
        return None
    decided |= dict.fromkeys(copies, ("label", f"Its name and values follow {label!r}."))
    decided[label] = "label", f"The label, since {'you chose it' if given else 'its name says so'}."
    return label


def _time_from_values(
    plan: ReadingPlan, conversion: Conversion, options: ReadOptions, decided: dict[str, RoleChoice]
) -> str | None:
    if NONE in (options.time, *plan.profile.time):
        return None
    listed = {name: role_by_name(name, plan.profile) for name in plan.files.columns}
    free = [n for n, role in listed.items() if n not in decided and (not role or role[0] == "time")]
    given = sorted(name for name, (role, _) in decided.items() if role == "time")
    looks = {name: value_pattern(conversion.tallies[name].values) for name in free}
    usable = [name for name in free if name not in conversion.text or looks[name] == "dates"]
    dated = sorted(name for name in free if looks[name] == "dates")
    time = first_present([*given, *TIME_NAMES, *dated], given or usable)
    if time and not given:
        decided[time] = "time", "The time, since its name or its values say so."
    return time


def _clock(time: str, parts: list[Path], plan: ReadingPlan, options: ReadOptions) -> Clock:
    column, profile = pl.col(time), plan.profile
    if scan_parquet(parts).collect_schema()[time] != pl.String:
        typical = (
            scan_parquet(parts).select(column.filter(column.is_finite()).median()).collect().item()
        )
        return Clock(per_second=ticks_per_second(typical or 0))
    day_first = profile.day_first if options.day_first is None else options.day_first

    def cells() -> Iterator[pl.Series]:
        return (scan_parquet([part]).select(column).collect().to_series() for part in parts)

    if day_first is None:
        day_first = is_day_first(set().union(*map(numeric_dates, cells())), time)
    clock = Clock(day_first=day_first, office_hours=profile.office_hours)
    if clock.office_hours and not needs_afternoons(cells(), clock):
        return replace(clock, office_hours=False)
    return clock


def _sources(conversion: Conversion) -> tuple[SourceFile, ...]:
    return tuple(
        SourceFile(
            path=head.origin.name,
            sha256=result.digests[head.origin.path],
            rows=count.rows,
            malformed_rows=count.malformed,
            malformed_lines=tuple(count.first_malformed),
        )
        for heads, result in conversion.packs
        for head, count in zip(heads, result.counts, strict=True)
    )


def _holdouts(usual: tuple[str, ...], classes: tuple[ClassEntry, ...]) -> tuple[str, ...]:
    """Those that occur, unless no known attack would be left."""
    attacks = {entry.name for entry in classes if entry.resolved and not entry.benign}
    return tuple(name for name in usual if name in attacks) if attacks - set(usual) else ()


def _notes(
    plan: ReadingPlan,
    sources: tuple[SourceFile, ...],
    classes: tuple[ClassEntry, ...],
    options: ReadOptions,
    flag: tuple[str, set[str]] | None,
) -> list[str]:
    notes = []
    if plan.original and plan.original.layouts and not plan.layout:
        notes.append(f"No file has the columns that the {plan.profile.name} profile expects.")
    if unknown := [entry.name for entry in classes if not entry.resolved]:
        notes.append(
            f"The label of some rows is unknown: {listing(unknown)}. An audit quarantines "
            "them, and a check leaves them in their splits."
        )
    benign = [entry.name for entry in classes if entry.benign]
    if not benign:
        notes.append("No class is benign. If one is, name it with --benign.")
    elif flag and not options.benign and (by_flag := _only_by_flag(benign, flag, plan)):
        notes.append(
            f"Going by the column {flag[0]!r}, these classes are benign: {listing(by_flag)}. "
            "If that is wrong, use --benign."
        )
    elif (
        benign[0] in ("0", "false") and not options.benign and benign[0] not in plan.profile.classes
    ):
        notes.append(f"The class {benign[0]!r} is taken as benign. If it is not, use --benign.")
    attempts = [e.name for e in classes if ATTEMPTED in squash(e.name) and not e.benign]
    if attempts and not options.families:
        notes.append(
            f"These classes count as attacks: {listing(attempts)}. The makers of the corrected "
            "CICIDS datasets count attempts as benign, and so does `--profile cicflowmeter`."
        )
    partial = first_present(plan.profile.device, list(plan.files.partial))
    if partial and not plan.device:
        notes.append(f"There is no device, since some files lack the column {partial!r}.")
    if shortened := [name for name, _ in plan.shortened]:
        notes.append(
            f"Some files store fewer digits of {listing(shortened)}. All are rounded alike, so "
            "that equal rows stay equal."
        )
    contents = Counter((s.sha256, s.rows) for s in sources if s.rows and ".zip/" not in s.path)
    if copies := [source.path for source in sources if contents[source.sha256, source.rows] > 1]:
        notes.append(f"Some files are exact copies of one another: {listing(copies)}.")
    return notes


def _only_by_flag(benign: list[str], flag: tuple[str, set[str]], plan: ReadingPlan) -> list[str]:
    unnamed = (name for name in benign if squash(name) not in BENIGN_NAMES)
    return [name for name in unnamed if name in flag[1] and name not in plan.profile.classes]


def _merged_label_notes(taken_in: Counter[str], taxonomy: Taxonomy) -> Iterator[str]:
    for name, group in groupby(
        sorted(taken_in, key=lambda one: (taxonomy.resolve(one), one)), taxonomy.resolve
    ):
        labels = list(group)
        is_advice = name == "benign" and all(ATTEMPTED in squash(label) for label in labels)
        why = ", as the makers of the corrected CICIDS datasets advise" if is_advice else ""
        rows = sum(taken_in[label] for label in labels)
        yield (
            f"These labels count as {name}{why}: {listing(labels)} ({rows:,} "
            f"{'row' if rows == 1 else 'rows'}). To keep one as a class of its own, give it a "
            "family under [read.families] in a --config file."
        )


def _portable(options: ReadOptions, plan: ReadingPlan) -> ReadOptions:
    profile = plan.original
    if profile is None:
        return options.model_copy(update={"profile": NONE})
    is_shipped = is_built_in(profile.name) and options.profile in (None, profile.name)
    definition = None if is_shipped and not options.definition else profile
    return options.model_copy(update={"profile": profile.name, "definition": definition})


def _vendors(tagged: list[TaggedPart], devices: pl.Series, options: ReadOptions) -> dict[str, str]:
    seen: Counter[tuple[str, str]] = Counter()
    for one in tagged:
        seen.update(one.vendors)
    # Later entries win, so each device ends with the vendor that most of its rows name.
    ranked = sorted(seen, key=lambda pair: (seen[pair], pair))
    named = {device: vendor for device, vendor in ranked if vendor.lower() not in UNKNOWN}
    if options.oui:
        return one_spelling(named | registry_vendors(devices, Path(options.oui).expanduser()))
    return one_spelling(named | registry_vendors(devices.filter(~devices.is_in(list(named))), None))
