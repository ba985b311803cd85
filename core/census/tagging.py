"""Tags every row with its source, class, device and time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from splitproof.core.census.clues import Glimpse, glimpse, read_columns, scan, spelled
from splitproof.core.census.conversion import Conversion
from splitproof.core.census.store import Stored
from splitproof.core.common.errors import InputError
from splitproof.core.datasets.devices import device_names
from splitproof.core.datasets.heads import Head
from splitproof.core.datasets.limits import MAX_CLASSES
from splitproof.core.datasets.names import first_present
from splitproof.core.datasets.paths import FROM_PATH, label_in_path
from splitproof.core.datasets.reading_plan import ReadingPlan, device_of
from splitproof.core.datasets.taxonomy import Taxonomy
from splitproof.core.datasets.times import Clock, to_seconds

SPELLINGS_PER_CLASS = 10


@dataclass(frozen=True)
class Piece:
    """A part, and for each file in it: the file, its first row here and how many follow."""

    values: Stored
    spans: list[tuple[Head, int, int]]


@dataclass(frozen=True)
class Tagged:
    tags: Stored
    classes: set[str]
    taken_in: Counter[str]
    """Rows per label that joined a class through an alias with `*`."""
    vendors: Counter[tuple[str, str]]
    glimpse: Glimpse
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
            spellings = scan(parts).select(pl.col(plan.device).unique()).collect().to_series()
        else:
            spellings = pl.Series(dtype=pl.String)
        self.devices = device_names(spellings, plan.profile.unknown_devices)
        self._respelled = self.devices.filter(pl.col("spelling").ne_missing(pl.col("device")))
        sides = [
            [first_present([name], plan.files.columns) for name in (side.address, side.vendor)]
            for side in plan.profile.vendor_sides
        ]
        self._sides = [(a, v) for a, v in sides if a and v and plan.device in plan.files.columns]

    def tag(self, piece: Piece, time: str | None, clock: Clock, unexplained: list[str]) -> Tagged:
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
        return Tagged(
            Stored.write(tags, self._folder, _write_tags),
            set(classes.unique()),
            taken_in,
            self._vendors(values, spellings, devices),
            glimpse(part, unexplained, classes),
            values[time].count() - tags["time"].count() if time else 0,
        )

    def _label_in_path(self, head: Head) -> str | None:
        return self._label and label_in_path(
            head.origin, self._label, self._plan.profile, self._taxonomy
        )

    def _classes(self, values: pl.DataFrame, taken_in: Counter[str]) -> pl.Series:
        names = [name for name in (self._label, self._plan.sublabel) if name]
        joined = pl.concat_str([spelled(name).fill_null("") for name in names], separator="\0\1")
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
