"""Writes and reads a run's assignments, shards and rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from xxhash import xxh3_64_intdigest

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.files import file_sha256
from splitproof.core.common.parallel import each, stream
from splitproof.core.common.parquet import write_rows
from splitproof.core.common.progress import Progress
from splitproof.core.datasets.card import DatasetCard, Part, Table
from splitproof.core.datasets.columns import Encoded, positions_in, read_part
from splitproof.core.datasets.index import DatasetIndex, RowIndex, part_spans, within
from splitproof.core.datasets.taxonomy import UNLABELLED
from splitproof.core.datasets.twins import ALONE, cell_words, scramble
from splitproof.core.features.preprocessing import Preprocessor
from splitproof.core.measures.sampling import stratified_sample
from splitproof.core.runs import records
from splitproof.core.runs.samples import Samples
from splitproof.core.splits.settings import (
    QUARANTINE,
    QUARANTINE_REASONS,
    SPLIT_CODES,
    SPLITS,
    TEST,
    TRAIN,
)

POSITION = ("source_file", "source_row")
SPLIT_NAMES = pl.Series([*SPLITS, *[QUARANTINE] * len(QUARANTINE_REASONS)])
REASONS = pl.Series([*["assigned"] * len(SPLITS), *QUARANTINE_REASONS.values(), "holdout"])
TAG_TYPES = {
    "source_file": pl.String,
    "source_row": pl.Int64,
    "device": pl.String,
    "class": pl.String,
}
TRANSFORMED = "x:"
# An audit quarantines rows without a label, but a checked split keeps them where they were.
HAS_LABEL = pl.col("class") != UNLABELLED


def twins_in_train(index: RowIndex, split_code: np.ndarray) -> np.ndarray:
    """Per twin number, whether train holds one. Indexing with ALONE gives False."""
    is_present = np.zeros(int(index.twin.max()) + 2, bool)
    is_present[index.twin[split_code == TRAIN]] = True
    is_present[ALONE] = False
    return is_present


def assignment_rows(
    tags: Path,
    split_code: np.ndarray,
    twin: np.ndarray,
    in_train: np.ndarray,
    holdouts: tuple[str, ...],
) -> pl.DataFrame:
    """The lines for one part."""
    frame = pl.read_parquet(tags, columns=list(TAG_TYPES), glob=False)
    frame = frame.select(pl.col(name).cast(kind) for name, kind in TAG_TYPES.items())
    is_holdout = frame["class"].is_in(list(holdouts)).to_numpy()
    return frame.with_columns(
        split=SPLIT_NAMES.gather(split_code),
        reason=REASONS.gather(np.where(is_holdout, SPLIT_CODES, split_code)),
        twin=pl.Series(twin),
        train_twin=pl.Series(in_train[twin] & (split_code != TRAIN)),
    )


def read_span(path: Path, span: slice, *columns: str) -> pl.DataFrame:
    lines = pl.scan_parquet(path, glob=False).slice(span.start, span.stop - span.start)
    return (lines.select(columns) if columns else lines).collect()


def split_codes_of(lines: pl.DataFrame) -> np.ndarray:
    """Back from `split` and `reason` to split codes."""
    name = pl.when(pl.col("split") == QUARANTINE).then("reason").otherwise("split")
    split_code = positions_in([*SPLITS, *QUARANTINE_REASONS.values()], name)
    return lines.select(split_code.cast(pl.Int8)).to_series().to_numpy()


def with_taxonomy(lines: pl.DataFrame, card: DatasetCard) -> pl.DataFrame:
    """Adds each row's `family` and `policy`."""
    label = positions_in([entry.name for entry in card.classes], lines["class"])
    return lines.with_columns(
        family=pl.Series([entry.family for entry in card.classes]).gather(label),
        policy=pl.Series([entry.policy for entry in card.classes], dtype=pl.String).gather(label),
    )


@dataclass(frozen=True)
class ShardBuilder:
    """Gives, part by part, the rows that a run holds. Sealing writes them; the harness compares."""

    indexed: DatasetIndex
    split_code: np.ndarray
    holdouts: tuple[str, ...]
    preprocessor: Preprocessor
    in_train: np.ndarray

    @classmethod
    def of(
        cls,
        indexed: DatasetIndex,
        split_code: np.ndarray,
        holdouts: tuple[str, ...],
        preprocessor: Preprocessor,
    ) -> ShardBuilder:
        return cls(
            indexed, split_code, holdouts, preprocessor, twins_in_train(indexed.index, split_code)
        )

    def assignments(self, part: Part, span: slice) -> pl.DataFrame:
        twin = self.indexed.index.twin[span]
        return assignment_rows(part.tags, self.split_code[span], twin, self.in_train, self.holdouts)

    def features(self, part: Part) -> pl.DataFrame:
        return read_part(part, self.preprocessor.inputs)

    def shards(
        self, lines: pl.DataFrame, features: pl.DataFrame, span: slice
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        """Only the first part has empty shards, so that every split has a file to read."""
        tags = with_taxonomy(lines.select(*POSITION, "class"), self.indexed.table.card)
        outputs = zip(self.preprocessor.outputs, self.preprocessor.columns(features), strict=True)
        columns = {column.name: column for column in tags.get_columns()}
        for column in [
            *(c.fill_null(np.nan) if c.dtype == pl.Float64 else c for c in features.get_columns()),
            *(pl.Series(TRANSFORMED + n, v) for n, v in outputs),
        ]:
            # A feature may be called `class`, or collide with another's one-hot name.
            names = (f"{column.name}{f'.{n}' if n else ''}" for n in count())
            columns[next(name for name in names if name not in columns)] = column
        frame, split = pl.DataFrame(columns), np.minimum(self.split_code[span], len(SPLITS))
        for number, name in enumerate([*SPLITS, QUARANTINE]):
            if (chosen := split == number).any() or span.start == 0:
                yield name, frame.filter(pl.Series(chosen))


def feature_keys(features: pl.DataFrame, rows: int) -> np.ndarray:
    """A 64-bit key per row, equal where the rows' signatures on these columns would be."""
    keys = np.zeros(rows, np.uint64)
    for column in features.get_columns():
        keys += scramble(cell_words(Encoded.of(column)), xxh3_64_intdigest(column.name.encode()))
    return keys


def retained_twin_share(
    indexed: DatasetIndex, split_code: np.ndarray, keys: np.ndarray
) -> dict[str, float]:
    train, test = keys[split_code == TRAIN], keys[split_code == TEST]
    if not len(train):
        return {}
    train.sort()
    order = np.argsort(test)
    test = test[order]
    has_twin = train.take(train.searchsorted(test), mode="clip") == test
    label = indexed.cells.label[indexed.index.cell[split_code == TEST]][order]
    rows, twins = np.bincount(label), np.bincount(label, has_twin)
    return {indexed.cells.classes[n].name: twins[n] / rows[n] for n in np.flatnonzero(rows)}


def write_shards(
    draft: Path, builder: ShardBuilder, hashed: dict[str, str], progress: Progress
) -> dict[str, float]:
    """Writes the shards and the assignments, and returns the twin shares on retained features."""
    keys = np.zeros(len(builder.split_code), np.uint64)

    def emit(task: tuple[int, tuple[Part, slice]]) -> pl.DataFrame:
        number, (part, span) = task
        lines, features = builder.assignments(part, span), builder.features(part)
        keys[span] = feature_keys(features, part.rows)
        for split, shard in builder.shards(lines, features, span):
            name = records.shard_file(split, number)
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            write_rows(shard, draft / name)
            hashed[name] = file_sha256(draft / name)
        return lines

    tasks = list(enumerate(part_spans(builder.indexed.table)))
    pieces = (lines.to_arrow() for lines in stream(emit, tasks, "Writing shards", progress))
    first = next(pieces)
    repeating = ["source_file", "device", "class", "split", "reason"]
    with pq.ParquetWriter(
        draft / records.ASSIGNMENTS, first.schema, use_dictionary=repeating, write_statistics=False
    ) as writer:
        writer.write_table(first)
        for piece in pieces:
            writer.write_table(piece)
    return (
        retained_twin_share(builder.indexed, builder.split_code, keys)
        if builder.preprocessor.steps
        else {}
    )


def read_rows(
    table: Table,
    assignments: Path,
    holdouts: Sequence[str],
    splits: Sequence[str],
    columns: Sequence[str],
    limit: int | None,
    seed: int,
    where: pl.Expr,
) -> Samples:
    card, spans = table.card, part_spans(table)
    for asked, known, what in [
        (splits, [*SPLITS, QUARANTINE], "split"),
        (columns, [column.name for column in card.columns], "column"),
    ]:
        if wrong := [name for name in asked if name not in known]:
            raise InputError(f"This run has no {what} {wrong[0]!r}: {choices(wrong[0], known)}")

    names = [entry.name for entry in card.classes]
    is_wanted = pl.col("split").is_in(list(splits)) & where
    code = pl.when(is_wanted).then(positions_in(names, pl.col("class")))
    codes = pl.scan_parquet(assignments, glob=False).select(code.cast(pl.Int16).fill_null(-1))
    label = codes.collect(engine="streaming").to_series().to_numpy()
    chosen = np.flatnonzero(label >= 0)
    total = len(chosen)
    weight = pl.lit(1.0)
    if limit is not None and total > limit:
        picked, weights = stratified_sample(label[chosen], limit, seed)
        chosen, weight = chosen[picked], pl.lit(pl.Series(weights))

    def gather(task: tuple[Part, slice]) -> tuple[pl.DataFrame, pl.DataFrame]:
        (part, span), rows = task, within(chosen, task[1])
        time = pl.read_parquet(part.tags, columns=["time"], glob=False)["time"].cast(pl.Float64)
        lines = read_span(assignments, span).with_columns(time.fill_nan(None))[rows]
        return lines, read_part(part, columns, rows).fill_nan(None)

    pieces = each(gather, [task for task in spans if len(within(chosen, task[1]))] or spans[:1])
    tags = with_taxonomy(pl.concat([tags for tags, _ in pieces]), card).with_columns(
        benign=pl.col("class").is_in([entry.name for entry in card.classes if entry.benign]),
        holdout=pl.col("class").is_in(list(holdouts)),
        weight=weight,
    )
    return Samples(tags, pl.concat([values for _, values in pieces]), total)
