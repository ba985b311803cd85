"""What-if questions: other thresholds, other guards, other holdouts."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from splitproof.core.census.survey import Census
from splitproof.core.common.errors import InputError
from splitproof.core.common.record import Record
from splitproof.core.features.suggestion import signal_retention
from splitproof.core.gates.catalog import GATES
from splitproof.core.gates.gate import Status
from splitproof.core.gates.measurements import Measurements
from splitproof.core.gates.verdict import Verdict, check_rules, gate_values, judge, verdict_of
from splitproof.core.planning.config import Config
from splitproof.core.splits.holdouts import ClassRoles, resolve_holdouts
from splitproof.core.splits.routing import ZeroDayMode, route

MOST_HOLDOUT_CHOICES = 200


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


def rank_holdouts(census: Census, config: Config) -> tuple[HoldoutChoice, ...]:
    """Every attack class and family as the only holdout, most feasible first. All exact."""
    card, cells = census.table.card, census.cells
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
