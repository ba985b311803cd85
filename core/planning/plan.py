"""A split and its measures from the census alone, quickly enough to follow a slider."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from splitproof.core.census.census import load_census
from splitproof.core.census.sample import SampleReader
from splitproof.core.census.survey import Census
from splitproof.core.common.progress import Progress, silent
from splitproof.core.datasets.card import Column
from splitproof.core.features.layout import Layout
from splitproof.core.features.measuring import Estimate, FeatureMeasures, measure_columns
from splitproof.core.features.selection import select
from splitproof.core.gates.measurements import Measurements
from splitproof.core.gates.verdict import Judgement, judge
from splitproof.core.planning.config import Config, configure
from splitproof.core.planning.exact import used_columns
from splitproof.core.splits.assignment import assign_rows, kind_of, require_known_rows
from splitproof.core.splits.describe import describe
from splitproof.core.splits.facts import SplitFacts
from splitproof.core.splits.holdouts import ClassRoles, resolve_holdouts
from splitproof.core.splits.placement import SplitCounts
from splitproof.core.splits.routing import split_devices

SCREENING_ROWS = 30_000


@dataclass(frozen=True)
class SplitPlan:
    facts: SplitFacts
    roles: ClassRoles
    sample_split_code: np.ndarray
    """The split code of each row of the census's sample."""


def settle(census: Census, config: Config) -> Config:
    """The settings with the data's defaults filled in: class names, and the kind of split."""
    holdouts = resolve_holdouts(census.table.card, config.holdout)
    return config.model_copy(update={"holdout": holdouts, "split": kind_of(census.cells, config)})


def plan_split(census: Census, config: Config) -> SplitPlan:
    """The rows' side of a plan: exact for a device split, and whenever the sample is whole."""
    config, cells, sample = settle(census, config), census.cells, census.sample
    roles, kind = ClassRoles.of(census.table.card, config.holdout or ()), kind_of(cells, config)
    require_known_rows(cells, roles)
    if kind == "device":
        split = split_devices(cells, roles, config)
        is_known, cell = roles.is_known[cells.label], census.index.cell[sample.rows]
        assigned = SplitCounts.of_cells(census.twins, split.split_code)
        split_code = assigned.quarantine(sample.group, split.split_code[cell], is_known[cell])
        split_counts, routing, cost = assigned.quarantined(is_known), split.routing, split.cost
    else:
        index, tags = (
            census.index.take(sample.rows),
            {"time": sample.time, "source_file": sample.file},
        )
        rows = assign_rows(cells, index, tags.__getitem__, roles, config)
        split_code, routing, cost = rows.split_code, rows.routing, None
        split_counts = SplitCounts.of_rows(index, split_code)
        split_counts = replace(
            split_counts, rows=split_counts.rows * (len(census.index) / len(index))
        )
    facts = describe(
        cells, split_counts, roles, routing, kind=kind, ratios=config.ratios, cost=cost
    )
    return SplitPlan(facts, roles, split_code)


def plan(census: Census, config: Config, split: SplitPlan | None = None) -> Measurements:
    """What sealing would measure. Features have margins unless the sample is whole."""
    split, sample = split or plan_split(census, config), census.sample
    is_sampled = not census.is_sample_whole
    columns = used_columns(census.table.card, config, split.facts.kind)
    stride = max(1, len(sample.rows) // SCREENING_ROWS) if is_sampled else 1
    features = _measure(census, split, columns, stride)
    if stride > 1:
        # Most features miss a guard by far more than the margin of a small sample.
        choices = select(features, config.guards, None)
        hopeful = {choice.name for choice in choices if choice.retained or not choice.is_sure}
        closer = _measure(census, split, [c for c in columns if c.name in hopeful], 1)
        features = tuple({feature.name: feature for feature in features + closer}.values())
    return Measurements(
        split=split.facts,
        features=features,
        guards=config.guards,
        selection=select(features, config.guards, config.max_features),
        sample_rows=len(sample.rows) if is_sampled else None,
        is_split_sampled=is_sampled and split.facts.kind != "device",
    )


def _measure(
    census: Census, split: SplitPlan, columns: list[Column], stride: int
) -> tuple[FeatureMeasures, ...]:
    """On every `stride`-th row of the sample."""
    cell, split_code = (
        census.index.cell[census.sample.rows[::stride]],
        split.sample_split_code[::stride],
    )
    measured = measure_columns(
        SampleReader(census.sample, census.table.card, stride),
        columns,
        Layout.of(census.cells, cell, split_code, split.roles),
        split.facts.evaluated,
        is_sampled=not census.is_sample_whole,
    )
    # The census saw every row of these columns, so no margin hangs over their being constant.
    return tuple(
        f.model_copy(update={"missing": Estimate(value=f.missing.value)})
        if f.name in census.constant
        else f
        for f in measured
    )


@dataclass(frozen=True)
class Preview:
    measurements: Measurements
    judgement: Judgement


def preview(
    source: Any, *, config: Any = None, progress: Progress = silent, **options: Any
) -> Preview:
    """What `audit` would find with these options, without writing a run."""
    settings = configure(config, **options)
    measured = plan(load_census(source, settings.read, progress), settings)
    return Preview(measured, judge(measured, settings.thresholds, settings.waivers))
