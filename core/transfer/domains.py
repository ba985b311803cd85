"""A sample of each dataset on the features that all share, split under each protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from splitproof.core.datasets.columns import encode, read_part
from splitproof.core.datasets.index import NO_DEVICE, DatasetIndex, part_spans, read_tag
from splitproof.core.datasets.twins import sign
from splitproof.core.models.folds import distinct_values
from splitproof.core.runs.samples import Samples
from splitproof.core.splits.assignment import assign_rows, require_known_rows
from splitproof.core.splits.settings import (
    TEST,
    TRAIN,
    VALIDATION,
    ClassRoles,
    SplitKind,
    SplitSettings,
)
from splitproof.core.transfer.adaptation import Distribution
from splitproof.core.transfer.concepts import ConceptMap
from splitproof.core.transfer.results import LEAST_SHARE_OF_A_SIDE, CrossSettings, Protocol


@dataclass(frozen=True)
class Domain:
    """One dataset under one protocol, or several pooled.

    Tags: `code`, `uniform`, `weight`, `signature`.
    """

    name: str
    train: Samples
    validation: Samples
    test: Samples

    @cached_property
    def shape(self) -> Distribution:
        """Without the rows drawn for a rare label, so that no label has a say."""
        return Distribution(numbers(self.train.values)[is_uniform(self.train)])

    @cached_property
    def distinct_test(self) -> tuple[Samples, np.ndarray]:
        """The distinct test rows, and each test row's place among them."""
        first, split_code = distinct_values(self.test.values.to_struct())
        return Samples(self.test.tags[first], self.test.values[first]), split_code

    @property
    def can_teach(self) -> bool:
        return self.train.tags["code"].n_unique() == 2


def is_uniform(rows: Samples) -> np.ndarray:
    """The rows that were not drawn for a rare label, or all if that leaves none."""
    uniform = rows.tag("uniform")
    return uniform if uniform.any() else ~uniform


def numbers(values: pl.DataFrame) -> np.ndarray:
    columns = [column.to_numpy() for column in values if column.dtype != pl.String]
    return np.stack(columns).T if columns else np.empty((len(values), 0))


@dataclass(frozen=True)
class DatasetSample:
    indexed: DatasetIndex
    rows: np.ndarray
    samples: Samples
    attack_share: float
    blank: int = 0
    """Drawn rows that were left out for having no value."""

    @classmethod
    def of(
        cls,
        indexed: DatasetIndex,
        names: Sequence[str],
        concepts: ConceptMap | None,
        chosen: CrossSettings,
    ) -> DatasetSample:
        """Reads a part at a time, so only the sample stays in memory."""
        cells, table = indexed.cells, indexed.table
        roles = ClassRoles.of(table.card, ())
        require_known_rows(cells, roles)
        is_attack = np.array([not entry.benign for entry in cells.classes])[cells.label]
        side = is_attack.astype(np.int64)
        sides = np.bincount(side, cells.rows * roles.is_known[cells.label], 2)
        size = chosen.sample or sides.sum()
        rate = np.maximum(size / sides.sum(), size * LEAST_SHARE_OF_A_SIDE / np.maximum(sides, 1))
        rate_of_cell = rate[side] * roles.is_known[cells.label]
        random = np.random.default_rng(chosen.seed)
        rows, uniform, pieces = [], [], []
        for part, span in part_spans(table):
            lot = random.random(part.rows)
            taken = np.flatnonzero(lot < rate_of_cell[indexed.index.cell[span]])
            rows.append(taken + span.start)
            uniform.append(lot[taken] < size / sides.sum())
            frame = read_part(part, concepts.columns if concepts else names, taken)
            pieces.append(concepts.values(frame, names) if concepts else frame)
        values, positions = pl.concat(pieces, rechunk=True), np.concatenate(rows)
        is_uniform_draw = np.concatenate(uniform)
        # Imputed, a row without any concept would be learned and scored as the median flow.
        has_value = np.any([column.is_not_null().to_numpy() for column in values], axis=0)
        blank = int((~has_value).sum()) if concepts and has_value.any() else 0
        if blank:
            values, positions = values.filter(has_value), positions[has_value]
            is_uniform_draw = is_uniform_draw[has_value]
        code = side[indexed.index.cell[positions]]
        weight = 1 / np.minimum(rate, 1)[code]
        tags = {"code": code, "uniform": is_uniform_draw, "weight": weight}
        return cls(
            indexed, positions, Samples(pl.DataFrame(tags), values), sides[1] / sides.sum(), blank
        )

    def notes(self, name: str) -> list[str]:
        blank = (
            f"{name}: {self.blank:,} rows have no value for any shared concept and are left out."
        )
        notes = [blank] if self.blank else []
        if len(self.rows) + self.blank == len(self.indexed.index):
            return notes
        extra = int((~self.samples.tag("uniform")).sum())
        rare = f", with {extra:,} extra rows of its rarer side" if extra else ""
        used = f"{name}: {len(self.rows):,} of {len(self.indexed.index):,} rows are used{rare}."
        weighted = " Scores are weighted back to its real mix; confusion matrices are not."
        return [*notes, used + weighted if extra else used]

    def empty_features(self) -> list[str]:
        return [
            column.name
            for column in self.samples.values
            if not (column.is_not_null() if column.dtype == pl.String else column.is_finite()).any()
        ]

    def finished(self, names: Sequence[str]) -> DatasetSample:
        """With only these features, signed as read and then compressed."""
        columns = [self.samples.values.get_column(name) for name in names]
        encoded = {column.name: encode([column], len(column)) for column in columns}
        signed = self.samples.tags.with_columns(signature=sign(encoded, len(self.rows))[:, 0])
        return replace(self, samples=Samples(signed, pl.DataFrame(list(map(_compressed, columns)))))

    def split_kind(self, protocol: Protocol) -> SplitKind:
        if protocol == "paper":
            return "random"
        cells = self.indexed.cells
        is_known = ClassRoles.of(self.indexed.table.card, ()).is_known[cells.label]
        devices = np.unique(cells.device[is_known & (cells.device != NO_DEVICE)])
        return "device" if len(devices) >= 3 else "stratified"

    def domain(self, name: str, protocol: Protocol, seed: int) -> Domain:
        indexed = self.indexed
        split_code = assign_rows(
            indexed.cells,
            indexed.index.take(self.rows),
            lambda tag: read_tag(indexed.table, tag)[self.rows],
            ClassRoles.of(indexed.table.card, ()),
            SplitSettings(holdout=(), split=self.split_kind(protocol), seed=seed),
        ).split_code
        return Domain(
            name, *(self.samples.filter(split_code == p) for p in (TRAIN, VALIDATION, TEST))
        )


def pool(name: str, domains: Sequence[Domain], settings: CrossSettings) -> Domain:
    """Several datasets as one source, with equal shares of the sample."""
    random = np.random.default_rng(settings.seed)

    def joined(split: str) -> Samples:
        parts: list[Samples] = [getattr(domain, split) for domain in domains]
        if limit := settings.limit(split):
            parts = [p.filter(random.permutation(len(p)) < limit / len(parts)) for p in parts]
        # The weights restore each dataset's own mix, but not its size.
        weight = pl.col("weight") / pl.col("weight").mean()
        return Samples.concat([replace(p, tags=p.tags.with_columns(weight)) for p in parts])

    nothing = domains[0].test.filter(np.zeros(len(domains[0].test), bool))
    return Domain(name, joined("train"), joined("validation"), nothing)


def _compressed(column: pl.Series) -> pl.Series:
    """Counts and rates span ten orders of magnitude, which linear models and CORAL cannot bear."""
    if column.dtype == pl.String:
        return column
    raw = column.to_numpy()
    return pl.Series(column.name, np.where(np.isfinite(raw), np.arcsinh(raw), np.nan))
