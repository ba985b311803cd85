"""Everything that selection and the gates ask about a column."""

from collections.abc import Callable, Sequence

import numpy as np

from splitproof.core.census.columns import Encoded
from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record
from splitproof.core.datasets.card import Column
from splitproof.core.features.binned import BinnedColumn, Drift
from splitproof.core.features.layout import (
    IN_TEST,
    IN_TRAIN,
    IN_VALIDATION,
    TEST_KNOWN,
    TRAIN_KNOWN,
    VALIDATION_KNOWN,
    VALIDATION_TWINS,
    Layout,
    Segments,
)
from splitproof.core.measures.balance import defined
from splitproof.core.measures.information import Association, conditional_nmi

Reader = Callable[[str], Encoded]
EMITTED = (*IN_TRAIN, *IN_VALIDATION)
ASSIGNED = (*EMITTED, VALIDATION_TWINS)
# Kolmogorov's 99% point.
KS_SPREAD = 1.63


class Estimate(Record):
    value: float | None
    margin: float = 0
    """Zero when every row was measured; else how far off a sample can be."""


class Dependency(Estimate):
    chance: float = 0
    """What unrelated values would score with the same margins."""


class FeatureMeasures(Record):
    name: str
    is_identifier: bool
    # Selection reads these six, which come from train and validation as assigned.
    is_constant: bool
    missing: Estimate
    utility: float | None
    """The share of the label's entropy that the feature explains, on train."""
    device: Dependency
    device_given_class: float | None
    drift: Estimate
    # The gates read the rest, which describe the emitted rows.
    emitted_device: Dependency
    emitted_drift: dict[str, Estimate]
    """Per evaluation split, on known-class rows."""
    all_rows_drift: dict[str, float | None]


def bin_column(read: Reader, column: Column, layout: Layout) -> BinnedColumn:
    values = read(column.name).values
    arranged = values if layout.order is None else values.take(layout.order, mode="clip")
    return BinnedColumn(arranged, column.kind == "text", layout)


def measure_columns(
    read: Reader,
    columns: Sequence[Column],
    layout: Layout,
    evaluated: Sequence[str],
    *,
    is_sampled: bool = False,
    progress: Progress = silent,
) -> tuple[FeatureMeasures, ...]:
    def work(column: Column) -> FeatureMeasures:
        return _measure(column, bin_column(read, column, layout), evaluated, is_sampled)

    return tuple(each(work, columns, "Measuring features", progress))


def _measure(
    column: Column, binned: BinnedColumn, evaluated: Sequence[str], is_sampled: bool
) -> FeatureMeasures:
    layout = binned.layout
    drifts: dict[tuple[Segments, Segments], Estimate] = {}

    def drift(first: Segments, second: Segments) -> Estimate:
        sides = layout.occupied(first), layout.occupied(second)
        if sides not in drifts:
            measured = binned.drift(*sides)
            margin = _drift_margin(measured, binned.bins) if is_sampled else 0
            drifts[sides] = Estimate(value=defined(measured.value), margin=margin)
        return drifts[sides]

    device = emitted_device = _dependency(binned, ASSIGNED, is_sampled)
    if layout.occupied((VALIDATION_TWINS,)):
        emitted_device = _dependency(binned, EMITTED, is_sampled)
    labels = binned.against("label", IN_TRAIN, named=False)
    given_class = None
    if device.value is not None:
        given_class = conditional_nmi(
            binned.against("label", ASSIGNED, named=True),
            binned.against("cell", ASSIGNED, named=True),
        )

    train, train_rows = binned.ordered(IN_TRAIN), int(binned.histogram(IN_TRAIN).sum())
    finite = train[train.searchsorted(-np.inf, "right") : train.searchsorted(np.inf)]
    # For text, missing becomes a category of its own; for numbers it becomes the median.
    varies = len(finite) > 0 and (
        finite[0] < finite[-1] or (binned.is_text and len(finite) < train_rows)
    )
    known = {"validation": (VALIDATION_KNOWN,), "test": (TEST_KNOWN,)}
    whole = {"validation": IN_VALIDATION, "test": IN_TEST}
    return FeatureMeasures(
        name=column.name,
        is_identifier=column.role == "identifier",
        is_constant=not varies,
        missing=Estimate(
            value=1 - len(finite) / train_rows if train_rows else None,
            margin=KS_SPREAD / np.sqrt(max(1, train_rows)) if is_sampled else 0,
        ),
        utility=labels.information / spread if (spread := labels.second.entropy) else None,
        device=device,
        device_given_class=given_class,
        drift=drift((TRAIN_KNOWN,), (VALIDATION_KNOWN, VALIDATION_TWINS)),
        emitted_device=emitted_device,
        emitted_drift={split: drift((TRAIN_KNOWN,), known[split]) for split in evaluated},
        all_rows_drift={split: drift(IN_TRAIN, whole[split]).value for split in evaluated},
    )


def _dependency(binned: BinnedColumn, segments: Segments, is_sampled: bool) -> Dependency:
    association = binned.against("device", segments, named=True)
    if len(association.second) < 2:
        return Dependency(value=None, margin=float(is_sampled))
    chance = association.rough_chance if is_sampled else association.chance
    margin = _nmi_margin(association, chance) if is_sampled else 0
    return Dependency(value=association.nmi, chance=chance, margin=margin)


def _drift_margin(drift: Drift, bins: int) -> float:
    """The KS bound, plus the noise and the bias of a JS divergence between samples."""
    if min(drift.sizes) == 0:
        return 2.0
    noise = np.sqrt(1 / drift.sizes[0] + 1 / drift.sizes[1])
    return float(KS_SPREAD * noise + 2 * noise * np.sqrt(drift.js) + bins * noise**2 / 2)


def _nmi_margin(association: Association, chance: float) -> float:
    """A sample's bias, which is its chance level, plus a generous three standard errors."""
    bits = association.first.counts.sum() * association.smaller_entropy
    if not bits:
        return 1.0
    return float(min(1, chance + 9 * np.sqrt(association.nmi / bits) + 30 / bits + 0.005))
