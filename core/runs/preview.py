"""Measures a split, exactly or on the sample, and tries other settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record
from splitproof.core.datasets.card import Column, DatasetCard
from splitproof.core.datasets.columns import ColumnReader
from splitproof.core.datasets.index import DatasetIndex, SampleReader, load_index, sampled_names
from splitproof.core.features.measures import (
    Estimate,
    FeatureMeasures,
    Reader,
    RowOrder,
    measure_columns,
)
from splitproof.core.features.selection import Choice, score, select, signal_retention
from splitproof.core.gates.gate import Measurements, Status
from splitproof.core.gates.verdict import (
    GATES,
    Judgement,
    Verdict,
    check_rules,
    gate_values,
    judge,
    verdict_of,
)
from splitproof.core.runs.config import Config, configure
from splitproof.core.splits.assignment import (
    Assignment,
    ZeroDayMode,
    assign_rows,
    kind_of,
    require_known_rows,
    route,
    split_devices,
)
from splitproof.core.splits.settings import SPLITS, ClassRoles, resolve_holdouts
from splitproof.core.splits.statistics import SplitFacts, describe
from splitproof.core.splits.twins import SplitCounts

GIVEN = "given"
SCREENING_ROWS = 30_000
MOST_HOLDOUT_CHOICES = 200


def given_splits(card: DatasetCard) -> np.ndarray:
    """Each row's split, where a file's path starts with the split that it was handed in as."""
    splits = [SPLITS.index(source.path.partition("/")[0]) for source in card.sources]
    return np.repeat(np.array(splits, np.int8), [source.rows for source in card.sources])


def used_columns(card: DatasetCard, config: Config, kind: str) -> list[Column]:
    """The candidates; or for someone else's split, all that their model could have read."""
    dropped = {name.strip().casefold() for name in config.read.drop}

    def is_used(column: Column) -> bool:
        if kind != GIVEN:
            return column.role == "feature"
        return column.role not in ("label", "device") and column.name.casefold() not in dropped

    return [
        column.model_copy(update={"role": "identifier"}) if column.looks_like_identifier else column
        for column in filter(is_used, card.columns)
    ]


def class_roles(card: DatasetCard, config: Config, kind: str) -> ClassRoles:
    return ClassRoles.of(card, config.holdout or (), keep_unresolved=kind == GIVEN)


def measure_exactly(
    indexed: DatasetIndex, assignment: Assignment, config: Config, kind: str, progress: Progress
) -> Measurements:
    card, cells = indexed.table.card, indexed.cells
    roles, columns = class_roles(card, config, kind), used_columns(card, config, kind)
    progress("Measuring the split", 0, 1)
    split = describe(
        cells,
        SplitCounts.of_rows(indexed.index, assignment.split_code),
        roles,
        assignment.routing,
        kind=kind,
        ratios=None if kind == GIVEN else config.ratios,
        cost=assignment.cost,
    )
    layout = RowOrder.of(cells, indexed.index.cell, assignment.split_code, roles)
    read: Reader
    if indexed.is_sample_whole and {c.name for c in columns} <= set(sampled_names(card)):
        read = SampleReader(indexed.sample, card)
    else:
        assert layout.order is not None
        read, layout = ColumnReader(indexed.table, layout.order), replace(layout, order=None)
    features = measure_columns(read, columns, layout, split.evaluated, progress=progress)
    if kind == GIVEN:
        reason = "In the files, so it counts as used."
        used = [
            Choice(name=f.name, cause="retained", reason=reason, score=score(f)) for f in features
        ]
        return Measurements(split=split, features=features, guards=None, selection=tuple(used))
    selection = select(features, config.guards, config.max_features)
    return Measurements(split=split, features=features, guards=config.guards, selection=selection)


@dataclass(frozen=True)
class SplitPlan:
    facts: SplitFacts
    roles: ClassRoles
    sample_split_code: np.ndarray
    """The split code of each row of the index's sample."""


def with_data_defaults(indexed: DatasetIndex, config: Config) -> Config:
    """The settings with the data's defaults filled in: class names, and the kind of split."""
    holdouts = resolve_holdouts(indexed.table.card, config.holdout)
    return config.model_copy(update={"holdout": holdouts, "split": kind_of(indexed.cells, config)})


def plan_split(indexed: DatasetIndex, config: Config) -> SplitPlan:
    """The rows' side of a plan: exact for a device split, and whenever the sample is whole."""
    config, cells, sample = with_data_defaults(indexed, config), indexed.cells, indexed.sample
    roles, kind = ClassRoles.of(indexed.table.card, config.holdout or ()), kind_of(cells, config)
    require_known_rows(cells, roles)
    if kind == "device":
        split = split_devices(cells, roles, config)
        is_known, cell = roles.is_known[cells.label], indexed.index.cell[sample.rows]
        assigned = SplitCounts.of_cells(indexed.twins, split.split_code)
        split_code = assigned.quarantine(sample.group, split.split_code[cell], is_known[cell])
        split_counts, routing, cost = assigned.quarantined(is_known), split.routing, split.cost
    else:
        index, tags = (
            indexed.index.take(sample.rows),
            {"time": sample.time, "source_file": sample.file},
        )
        rows = assign_rows(cells, index, tags.__getitem__, roles, config)
        split_code, routing, cost = rows.split_code, rows.routing, None
        split_counts = SplitCounts.of_rows(index, split_code)
        split_counts = replace(
            split_counts, rows=split_counts.rows * (len(indexed.index) / len(index))
        )
    facts = describe(
        cells, split_counts, roles, routing, kind=kind, ratios=config.ratios, cost=cost
    )
    return SplitPlan(facts, roles, split_code)


def plan(indexed: DatasetIndex, config: Config, split: SplitPlan | None = None) -> Measurements:
    """What sealing would measure. Features have margins unless the sample is whole."""
    split, sample = split or plan_split(indexed, config), indexed.sample
    is_sampled = not indexed.is_sample_whole
    columns = used_columns(indexed.table.card, config, split.facts.kind)
    stride = max(1, len(sample.rows) // SCREENING_ROWS) if is_sampled else 1
    features = _measure(indexed, split, columns, stride)
    if stride > 1:
        # Most features miss a guard by far more than the margin of a small sample.
        choices = select(features, config.guards, None)
        hopeful = {choice.name for choice in choices if choice.retained or not choice.is_sure}
        closer = _measure(indexed, split, [c for c in columns if c.name in hopeful], 1)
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
    indexed: DatasetIndex, split: SplitPlan, columns: list[Column], stride: int
) -> tuple[FeatureMeasures, ...]:
    """On every `stride`-th row of the sample."""
    cell, split_code = (
        indexed.index.cell[indexed.sample.rows[::stride]],
        split.sample_split_code[::stride],
    )
    measured = measure_columns(
        SampleReader(indexed.sample, indexed.table.card, stride),
        columns,
        RowOrder.of(indexed.cells, cell, split_code, split.roles),
        split.facts.evaluated,
        is_sampled=not indexed.is_sample_whole,
    )
    # The index saw every row of these columns, so no margin hangs over their being constant.
    return tuple(
        f.model_copy(update={"missing": Estimate(value=f.missing.value)})
        if f.name in indexed.constant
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
    measured = plan(load_index(source, settings.read, progress), settings)
    return Preview(measured, judge(measured, settings.thresholds, settings.waivers))


class GridPoint(Record):
    thresholds: dict[str, float]
    statuses: dict[str, Status]
    """Of the gates that were varied."""
    verdict: Verdict


def threshold_grid(
    measured: Measurements, config: Config, axes: Mapping[str, Sequence[float]]
) -> tuple[GridPoint, ...]:
    """The verdict at every combination of these thresholds: one axis sweeps, two make a heatmap."""
    check_rules(dict.fromkeys(axes, 0), {})
    readings = gate_values(measured)
    current = {
        name: gate.status(readings[name], config.thresholds.get(name, gate.default))
        for name, gate in GATES.items()
    }
    combinations: list[dict[str, float]] = [{}]
    for name, values in axes.items():
        combinations = [{**fixed, name: float(x)} for fixed in combinations for x in values]
    points = []
    for thresholds in combinations:
        statuses = {name: GATES[name].status(readings[name], x) for name, x in thresholds.items()}
        verdict = verdict_of(current | statuses, config.waivers, measured.sample_rows is not None)
        points.append(GridPoint(thresholds=thresholds, statuses=statuses, verdict=verdict))
    return tuple(points)


class GuardPoint(Record):
    guard: float
    kept: int
    signal_retention: float | None
    dfdi: float | None
    fdss: float | None
    verdict: Verdict


def guard_sweep(
    measured: Measurements,
    config: Config,
    name: Literal["dfdi", "fdss", "missing"],
    values: Sequence[float],
) -> tuple[GuardPoint, ...]:
    """The selection and its gates as one guard moves. It shows test drift: do not choose by it."""
    points = []
    for value in values:
        guards = config.guards.model_copy(update={name: float(value)})
        trial = measured.with_guards(guards, config.max_features)
        judgement = judge(trial, config.thresholds, config.waivers)
        points.append(
            GuardPoint(
                guard=value,
                kept=len(trial.retained),
                signal_retention=signal_retention(trial.features, trial.retained),
                dfdi=judgement.gates["dfdi"].value,
                fdss=judgement.gates["fdss"].value,
                verdict=judgement.verdict,
            )
        )
    return tuple(points)


class HoldoutChoice(Record):
    name: str
    is_family: bool
    classes: tuple[str, ...]
    rows: int
    devices: int
    mode: ZeroDayMode
    reason: str
    blocked_by: tuple[str, ...]
    forced_share: float
    """The share of all rows that this choice fixes in test."""


def rank_holdouts(indexed: DatasetIndex, config: Config) -> tuple[HoldoutChoice, ...]:
    """Every attack class and family as the only holdout, most feasible first. All exact."""
    card, cells = indexed.table.card, indexed.cells
    attacks = [entry for entry in card.classes if entry.resolved and not entry.benign]
    families = sorted({entry.family for entry in attacks})
    ranked: dict[tuple[str, ...], HoldoutChoice] = {}
    names = [entry.name for entry in attacks]
    for name in [*names, *families][:MOST_HOLDOUT_CHOICES]:
        try:
            classes = resolve_holdouts(card, [name])
        except InputError:
            continue  # It would hold out every attack.
        if classes in ranked:
            continue
        roles = ClassRoles.of(card, classes)
        routing, is_held = (
            route(cells, roles, config.min_train_share),
            roles.is_holdout[cells.label],
        )
        devices = np.unique(cells.device[is_held & (cells.device >= 0)])
        is_forced = is_held | (np.isin(cells.device, devices) & (routing.mode == "device_level"))
        ranked[classes] = HoldoutChoice(
            name=name,
            is_family=name not in names,
            classes=classes,
            rows=int(cells.rows[is_held].sum()),
            devices=len(devices),
            forced_share=float(cells.rows[is_forced].sum() / cells.rows.sum()),
            **routing.model_dump(),
        )

    def difficulty(choice: HoldoutChoice) -> tuple[bool, float, int, str]:
        overflow = max(0, choice.forced_share - config.ratios[2])
        return choice.mode != "device_level", overflow, len(choice.blocked_by), choice.name

    return tuple(sorted(ranked.values(), key=difficulty))
