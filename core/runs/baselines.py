"""The usual splits, through the same measures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress
from splitproof.core.common.record import Record
from splitproof.core.datasets.card import Column
from splitproof.core.datasets.columns import Encoded
from splitproof.core.datasets.index import DatasetIndex, SampleReader, sampled_names
from splitproof.core.features.measures import (
    EMITTED,
    TEST_KNOWN,
    TRAIN_KNOWN,
    VALIDATION_KNOWN,
    Reader,
    RowOrder,
    bin_column,
)
from splitproof.core.gates.verdict import Judgement
from splitproof.core.measures.balance import defined, ratio_error
from splitproof.core.runs.config import Config
from splitproof.core.splits.assignment import random_split, shuffled_devices, split_devices
from splitproof.core.splits.settings import (
    SPLIT_CODES,
    TEST,
    UNKNOWN_LABEL,
    VALIDATION,
    ClassRoles,
    before_quarantine,
)
from splitproof.core.splits.statistics import overlap
from splitproof.core.splits.twins import SplitCounts

SEEDS = 5
COMPARED = (
    "ratio_drift", "device_overlap", "zero_day_purity", "signature_jaccard", "twin_share",
    "fdss", "dfdi", "fls", "ais", "ascs",
)  # fmt: skip
TITLES = {
    "random": "Random stratified rows",
    "simple_device": "Simple device-disjoint",
    "greedy": "The paper's greedy split",
    "before_repair": "This split, before repair",
    "this_run": "This run",
}
# The baselines' feature measures read this many rows, or this share of a larger dataset.
FEATURE_ROWS, FEATURE_SHARE = 25_000, 0.01
Values = dict[str, float | None]


class Baseline(Record):
    name: str
    feature_rows: int
    """The rows behind fdss and dfdi. All other measures use every row."""
    trials: tuple[Values, ...]
    """One per seed, keyed by gate id."""

    @property
    def title(self) -> str:
        return TITLES[self.name]

    def spread(self, gate: str) -> tuple[float | None, float | None]:
        """The mean and the sample deviation, over the seeds where the measure is defined."""
        values = [value for trial in self.trials if (value := trial.get(gate)) is not None]
        deviation = float(np.std(values, ddof=1)) if len(values) > 1 else None
        return float(np.mean(values)) if values else None, deviation


@dataclass(frozen=True)
class _BaselineSplits:
    indexed: DatasetIndex
    roles: ClassRoles
    config: Config
    columns: Sequence[Column]
    rows: np.ndarray
    """The sampled rows that `read` gives."""
    read: Reader

    def of_cells(self, split_code: np.ndarray) -> Values:
        sampled = split_code[self.indexed.index.cell[self.rows]]
        return self._measure(SplitCounts.of_cells(self.indexed.twins, split_code), sampled)

    def of_rows(self, split_code: np.ndarray) -> Values:
        return self._measure(
            SplitCounts.of_rows(self.indexed.index, split_code), split_code[self.rows]
        )

    def random(self, seed: int) -> Values:
        cells = self.indexed.cells
        label = cells.label.astype(np.min_scalar_type(len(cells.classes)))[self.indexed.index.cell]
        split_code = random_split(label, self.config.ratios, seed)
        split_code[~(self.roles.is_known | self.roles.is_holdout)[label]] = UNKNOWN_LABEL
        return self.of_rows(split_code)

    def simple_device(self, seed: int) -> Values:
        cells = self.indexed.cells
        split_code = np.concatenate(
            (shuffled_devices(len(cells.devices), self.config.ratios, seed), [TEST])
        )
        is_usable = (self.roles.is_known | self.roles.is_holdout)[cells.label]
        return self.of_cells(
            np.where(is_usable, split_code[cells.device], UNKNOWN_LABEL).astype(np.int8)
        )

    def greedy(self) -> Values:
        split = split_devices(self.indexed.cells, self.roles, self.config, plain_greedy=True)
        return self.of_cells(split.split_code)

    def _measure(self, split_counts: SplitCounts, sampled: np.ndarray) -> Values:
        cells, roles = self.indexed.cells, self.roles
        is_known, is_holdout = roles.is_known[cells.label], roles.is_holdout[cells.label]
        shared = overlap(cells, split_counts, split_counts.split_code, is_known, (VALIDATION, TEST))
        rows = np.bincount(split_counts.split_code, split_counts.rows, SPLIT_CODES)
        held = is_holdout[split_counts.cell]
        held_rows = np.bincount(split_counts.split_code[held], split_counts.rows[held], SPLIT_CODES)
        layout = RowOrder.of(cells, self.indexed.index.cell[self.rows], sampled, roles)
        drifts, dependencies = [], []
        for column in self.columns:
            binned = bin_column(self.read, column, layout)
            drifts += [
                binned.drift((TRAIN_KNOWN,), (n,)).value for n in (VALIDATION_KNOWN, TEST_KNOWN)
            ]
            if len((device := binned.against("device", EMITTED, named=True)).second) > 1:
                dependencies.append(device.nmi)
        drifts = [value for value in drifts if np.isfinite(value)]
        identifiers = [column.role == "identifier" for column in self.columns]
        return {
            "ratio_drift": defined(100 * ratio_error(rows[:3], self.config.ratios)),
            "device_overlap": shared.devices,
            "zero_day_purity": 100 * held_rows[TEST] / held_rows.sum() if held.any() else None,
            "signature_jaccard": shared.jaccard,
            "twin_share": None if shared.twin_share is None else 100 * shared.twin_share,
            "fdss": float(np.mean(drifts)) if drifts else None,
            "dfdi": max(dependencies, default=None),
            "fls": float(np.mean(identifiers)) if identifiers else None,
            "ais": shared.ais,
            "ascs": shared.ascs,
        }


def compare(
    indexed: DatasetIndex,
    split_code: np.ndarray,
    roles: ClassRoles,
    config: Config,
    judgement: Judgement,
    progress: Progress,
) -> tuple[Baseline, ...]:
    """The baselines route nothing, repair nothing and use every numeric column."""
    card, rows = indexed.table.card, len(indexed.index)
    names = set(sampled_names(card))
    stride = max(1, round(len(indexed.sample.rows) / max(FEATURE_ROWS, FEATURE_SHARE * rows)))
    columns = [column for column in card.columns if column.name in names]
    read = SampleReader(indexed.sample, card, stride)
    ranked = {column.name: _ranks(read(column.name)) for column in columns}
    bench = _BaselineSplits(
        indexed, roles, config, columns, indexed.sample.rows[::stride], ranked.__getitem__
    )
    seeds = range(config.seed, config.seed + SEEDS)
    trials: list[tuple[str, Callable[[], Values]]] = [
        ("random", partial(bench.random, s)) for s in seeds
    ]
    if len(indexed.cells.devices) >= 3:
        trials += [("simple_device", partial(bench.simple_device, seed)) for seed in seeds]
    if config.split == "device":
        trials.append(("greedy", bench.greedy))
    if config.split:
        trials.append(("before_repair", lambda: bench.of_rows(before_quarantine(split_code))))
    # Most steps are too short to release the interpreter, so more threads would only queue for it.
    results = each(lambda trial: trial[1](), trials, progress=progress, threads=1)
    baselines = [
        Baseline(
            name=name,
            feature_rows=len(bench.rows),
            trials=tuple(r for (kind, _), r in zip(trials, results, strict=True) if kind == name),
        )
        for name in dict(trials)
    ]
    return (*baselines, own_baseline(judgement, rows))


def _ranks(column: Encoded) -> Encoded:
    """Bins and distances depend on order alone, and ranks take half the bits of the values."""
    ranks = np.unique(column.values, return_inverse=True)[1].astype(np.float32)
    ranks[np.isnan(column.values)] = np.nan
    return Encoded(ranks)


def own_baseline(judgement: Judgement, rows: int) -> Baseline:
    values = {gate: judgement.gates[gate].value for gate in COMPARED if gate in judgement.gates}
    return Baseline(name="this_run", feature_rows=rows, trials=(values,))
