"""The rows of each split, ready for a model: retained features as read and as transformed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from splitproof.core.census.columns import Encoded, positions_in
from splitproof.core.census.parts import read_part
from splitproof.core.census.signatures import cell_words, scramble
from splitproof.core.census.survey import Census
from splitproof.core.census.table import Part
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.evidence.assignments import POSITION, assignment_rows, twins_in_train
from splitproof.core.features.preprocessor import Preprocessor
from splitproof.core.splits.places import QUARANTINE, SPLITS, TEST, TRAIN

TRANSFORMED = "x:"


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

    census: Census
    split_code: np.ndarray
    holdouts: tuple[str, ...]
    preprocessor: Preprocessor
    in_train: np.ndarray

    @classmethod
    def of(
        cls,
        census: Census,
        split_code: np.ndarray,
        holdouts: tuple[str, ...],
        preprocessor: Preprocessor,
    ) -> ShardBuilder:
        return cls(
            census, split_code, holdouts, preprocessor, twins_in_train(census.index, split_code)
        )

    def assignments(self, part: Part, span: slice) -> pl.DataFrame:
        twin = self.census.index.twin[span]
        return assignment_rows(part.tags, self.split_code[span], twin, self.in_train, self.holdouts)

    def features(self, part: Part) -> pl.DataFrame:
        return read_part(part, self.preprocessor.inputs)

    def shards(
        self, lines: pl.DataFrame, features: pl.DataFrame, span: slice
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        """Only the first part has empty shards, so that every split has a file to read."""
        tags = with_taxonomy(lines.select(*POSITION, "class"), self.census.table.card)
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
    census: Census, split_code: np.ndarray, keys: np.ndarray
) -> dict[str, float]:
    train, test = keys[split_code == TRAIN], keys[split_code == TEST]
    if not len(train):
        return {}
    train.sort()
    order = np.argsort(test)
    test = test[order]
    has_twin = train.take(train.searchsorted(test), mode="clip") == test
    label = census.cells.label[census.index.cell[split_code == TEST]][order]
    rows, twins = np.bincount(label), np.bincount(label, has_twin)
    return {census.cells.classes[n].name: twins[n] / rows[n] for n in np.flatnonzero(rows)}
