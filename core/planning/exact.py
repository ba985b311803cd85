"""Measures a split from every row. Sealing and the harness both do it this way."""

from dataclasses import replace

import numpy as np

from splitproof.core.census.parts import ColumnReader
from splitproof.core.census.sample import SampleReader, sampled_names
from splitproof.core.census.survey import Census
from splitproof.core.common.progress import Progress
from splitproof.core.datasets.card import Column, DatasetCard
from splitproof.core.features.layout import Layout
from splitproof.core.features.measuring import Reader, measure_columns
from splitproof.core.features.selection import Choice, score, select
from splitproof.core.gates.measurements import Measurements
from splitproof.core.planning.config import Config
from splitproof.core.splits.assignment import Assignment
from splitproof.core.splits.describe import describe
from splitproof.core.splits.holdouts import ClassRoles
from splitproof.core.splits.placement import SplitCounts
from splitproof.core.splits.places import SPLITS

GIVEN = "given"


def given_splits(card: DatasetCard) -> np.ndarray:
    """Each row's split, where a file's path starts with the split that it was handed in as."""
    splits = [SPLITS.index(source.path.partition("/")[0]) for source in card.sources]
    return np.repeat(np.array(splits, np.int8), [source.rows for source in card.sources])


def used_columns(card: DatasetCard, config: Config, kind: str) -> list[Column]:
    """The candidates; or for someone else's split, all that their model could have read."""
    if kind != GIVEN:
        return [column for column in card.columns if column.role == "feature"]
    dropped = {name.strip().casefold() for name in config.read.drop}
    return [
        column
        for column in card.columns
        if column.role not in ("label", "device") and column.name.casefold() not in dropped
    ]


def class_roles(card: DatasetCard, config: Config, kind: str) -> ClassRoles:
    return ClassRoles.of(card, config.holdout or (), keep_unresolved=kind == GIVEN)


def measure_exactly(
    census: Census, assignment: Assignment, config: Config, kind: str, progress: Progress
) -> Measurements:
    card, cells = census.table.card, census.cells
    roles, columns = class_roles(card, config, kind), used_columns(card, config, kind)
    progress("Measuring the split", 0, 1)
    split = describe(
        cells,
        SplitCounts.of_rows(census.index, assignment.split_code),
        roles,
        assignment.routing,
        kind=kind,
        ratios=None if kind == GIVEN else config.ratios,
        cost=assignment.cost,
    )
    layout = Layout.of(cells, census.index.cell, assignment.split_code, roles)
    read: Reader
    if census.is_sample_whole and {c.name for c in columns} <= set(sampled_names(card)):
        read = SampleReader(census.sample, card)
    else:
        assert layout.order is not None
        read, layout = ColumnReader(census.table, layout.order), replace(layout, order=None)
    features = measure_columns(read, columns, layout, split.evaluated, progress=progress)
    if kind == GIVEN:
        reason = "In the files, so it counts as used."
        used = [
            Choice(name=f.name, cause="retained", reason=reason, score=score(f)) for f in features
        ]
        return Measurements(split=split, features=features, guards=None, selection=tuple(used))
    selection = select(features, config.guards, config.max_features)
    return Measurements(split=split, features=features, guards=config.guards, selection=selection)
