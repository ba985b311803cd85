"""The tables and cards that follow from a run's records. The harness derives them again."""

from typing import Any

import numpy as np
import polars as pl

from splitproof.core.census.index import Cells
from splitproof.core.common.sheets import FORMULA_STARTS
from splitproof.core.evidence.files import RunFiles
from splitproof.core.gates.catalog import GATES
from splitproof.core.measures.counts import crosstab
from splitproof.core.splits.places import QUARANTINE, SPLIT_CODES, SPLITS, split_rows

Lines = list[dict[str, Any]]


def taxonomy_card(run: RunFiles) -> dict[str, Any]:
    classes = run.card.classes
    return {
        "profile": run.card.profile,
        "families": {entry.name: entry.family for entry in classes if entry.resolved},
        "policies": {entry.name: entry.policy for entry in classes if entry.resolved},
        "benign": [entry.name for entry in classes if entry.benign],
        "unresolved": [entry.name for entry in classes if not entry.resolved],
        "holdouts": list(run.holdouts),
    }


def split_protocol(run: RunFiles) -> dict[str, Any]:
    stated = {"kind", "ratios", "cost", "rows", "device_counts", "quarantine_reasons"}
    return run.measurements.split.model_dump(mode="json", include=stated) | {
        "seed": run.config.seed,
        "holdouts": list(run.holdouts),
        "zero_day_mode": run.measurements.split.zero_day.mode,
    }


def flags(run: RunFiles) -> Lines:
    stated = {"status", "value", "threshold", "waiver", "reason"}
    return [
        {
            "gate": name,
            "kind": GATES[name].kind,
            "goal": GATES[name].goal,
            **result.model_dump(include=stated),
        }
        for name, result in run.judgement.gates.items()
    ]


def feature_selection(run: RunFiles) -> Lines:
    features = {feature.name: feature for feature in run.measurements.features}
    return [
        {
            "feature": choice.name,
            "retained": choice.retained,
            "reason": choice.reason,
            "score": choice.score,
            "utility": (feature := features[choice.name]).utility,
            "device_nmi": feature.device.value,
            "chance_nmi": feature.device.chance,
            "device_nmi_given_class": feature.device_given_class,
            "drift": feature.drift.value,
            "missing": feature.missing.value,
        }
        for choice in run.measurements.selection
    ]


def feature_health(run: RunFiles) -> Lines:
    return [
        {
            "feature": feature.name,
            **{f"missing_{split}": feature.missing.get(split) for split in SPLITS},
            **{f"clipped_{split}": (feature.clipped or {}).get(split) for split in SPLITS},
            **feature.model_dump(exclude={"name", "missing", "clipped"}),
        }
        for feature in run.context.health.features
    ]


def baseline_comparison(run: RunFiles) -> Lines:
    return [
        {
            "split": baseline.name,
            "measure": gate,
            **dict(zip(("mean", "deviation"), baseline.spread(gate), strict=True)),
            "seeds": len(baseline.trials),
            "rows_measured": baseline.feature_rows
            if gate in ("fdss", "dfdi")
            else run.proof.rows.total,
        }
        for baseline in run.context.baselines
        for gate in baseline.trials[0]
    ]


def device_assignment(
    cells: Cells, cell: np.ndarray, split_code: np.ndarray, is_known: np.ndarray
) -> str:
    """CSV of every device: where its known-class rows lie, and all its rows per split."""
    by_cell = split_rows(crosstab(cell, split_code, (len(cells.rows), SPLIT_CODES)))
    rows, known = np.zeros((2, len(cells.devices) + 1, by_cell.shape[1]), np.int64)
    np.add.at(rows, cells.device, by_cell)
    np.add.at(known, cells.device, by_cell * is_known[cells.label, None])
    homes = ["+".join(s for n, s in enumerate(SPLITS) if bits >> n & 1) for bits in range(8)]
    bits = (
        np.where(known[:-1, :3].any(axis=1, keepdims=True), known[:-1, :3], rows[:-1, :3]) > 0
    ) @ [1, 2, 4]
    frame = pl.DataFrame(
        {
            "device": cells.devices,
            "vendor": cells.devices.replace_strict(
                cells.vendors, default=None, return_dtype=pl.String
            ),
            "split": pl.Series([home or QUARANTINE for home in homes]).gather(bits),
            **{f"{name}_rows": rows[:-1, n] for n, name in enumerate([*SPLITS, QUARANTINE])},
        }
    )
    text = pl.col("device", "vendor")
    is_formula = text.str.head(1).is_in(FORMULA_STARTS)
    return frame.with_columns(
        pl.when(is_formula).then("'" + text).otherwise(text).name.keep()
    ).write_csv()


CARDS = {"meta/taxonomy_card.json": taxonomy_card, "meta/split_protocol.json": split_protocol}
TABLES = {
    "tables/final_scientific_flags.csv": flags,
    "tables/feature_selection.csv": feature_selection,
    "tables/feature_health.csv": feature_health,
    "tables/baseline_comparison.csv": baseline_comparison,
}
