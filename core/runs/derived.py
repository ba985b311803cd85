"""The measurements, tables and documents that follow from a run's rows."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress
from splitproof.core.common.runtime import release_memory
from splitproof.core.common.sheets import FORMULA_STARTS
from splitproof.core.datasets.columns import ColumnReader
from splitproof.core.datasets.index import Cells, DatasetIndex
from splitproof.core.features.preprocessing import Preprocessor, fit_step
from splitproof.core.gates.gate import Measurements
from splitproof.core.gates.verdict import GATES, PARTS, part_reason
from splitproof.core.measures.counts import crosstab
from splitproof.core.runs.config import Config
from splitproof.core.runs.disclosures import disclosures
from splitproof.core.runs.preview import class_roles, measure_exactly
from splitproof.core.runs.records import Proof, RunFiles
from splitproof.core.splits.assignment import Assignment
from splitproof.core.splits.settings import QUARANTINE, SPLIT_CODES, SPLITS, TRAIN, split_rows

Lines = list[dict[str, Any]]
SUMMARY, CARD = "reports/preprocessing_summary.md", "reports/dataset_card.md"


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
    known_by_cell = by_cell * is_known[cells.label, None]
    np.add.at(known, cells.device, known_by_cell)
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


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.6g}"


def verdict_line(run: RunFiles) -> str:
    return f"**Verdict: {run.verdict}**"


def answer_line(part: str, answer: str) -> str:
    return f"**{PARTS[part].title}: {answer}**"


def _answers(run: RunFiles) -> str:
    return "\n".join(
        f"- {answer_line(part, answer)}. {_text(part_reason(run.judgement, part))}"
        for part, answer in run.judgement.summary
    )


def preprocessing_summary(run: RunFiles) -> str:
    split, gates = run.measurements.split, run.judgement.gates
    rows = split.rows.model_dump()
    return _document(
        f"# Run {run.run_id}: {_name(run)}",
        _answers(run),
        verdict_line(run),
        _text(run.judgement.headline),
        *map(_text, disclosures(run.card, run.measurements.guards)),
        _table(["Split", "Rows"], [[name, f"{count:,}"] for name, count in rows.items()]),
        f"Zero-day mode: {_text(split.zero_day.mode)}. {_text(split.zero_day.reason)}",
        "## Gates",
        _table(
            ["Gate", "Status", "Value", "Threshold", "Why", "Next"],
            [
                [
                    GATES[name].title,
                    r.status,
                    figure(r.value),
                    figure(r.threshold),
                    r.reason,
                    r.waiver or r.advice,
                ]
                for name, r in gates.items()
            ],
        ),
        "## Retained features",
        _text(", ".join(run.measurements.retained)) or "None.",
    )


def dataset_card(run: RunFiles) -> str:
    card, split = run.card, run.measurements.split
    malformed = sum(source.malformed_rows for source in card.sources)
    return _document(
        f"# {_name(run)}",
        f"{split.rows.total:,} rows in {len(card.sources):,} files, and {malformed:,} malformed "
        "rows. "
        f"Devices: {split.device_counts['input']:,}; {split.rows_without_device.total:,} rows name "
        f"none. Profile: {_text(card.profile or 'none')}.",
        "## Classes",
        _table(
            ["Class", "Family", "Rows", "Devices"],
            [[c.name, c.family, f"{c.rows.total:,}", f"{c.devices:,}"] for c in split.classes],
        ),
        "## Columns",
        _table(
            ["Column", "Kind", "Role", "Why"],
            [[c.name, c.kind, c.role, c.reason] for c in card.columns],
        ),
    )


def _name(run: RunFiles) -> str:
    return _text(run.card.name) + (" (synthetic data)" if run.card.synthetic else "")


def _text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|!#&~$])", r"\\\1", " ".join(text.split()))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_text, line))} |" for line in lines)


def _document(*paragraphs: str) -> str:
    return "\n\n".join(paragraphs) + "\n"


@dataclass(frozen=True)
class Derived:
    measurements: Measurements
    preprocessor: Preprocessor
    proof: Proof
    device_table: str


def derive(
    indexed: DatasetIndex,
    assignment: Assignment,
    config: Config,
    kind: str,
    progress: Progress,
    retained: list[str] | None = None,
) -> Derived:
    """`retained` names the features to fit, where those are not the ones selected here."""
    card, split_code = indexed.table.card, assignment.split_code
    measured = measure_exactly(indexed, assignment, config, kind, progress)
    release_memory()
    candidates = card.names("feature")
    names = [
        name for name in (measured.retained if retained is None else retained) if name in candidates
    ]
    is_known = class_roles(card, config, kind).is_known
    return Derived(
        measurements=measured,
        preprocessor=_fit(indexed, split_code == TRAIN, names, progress),
        proof=Proof(
            rows=measured.split.rows,
            zero_day=measured.split.zero_day,
            signature_columns=tuple(sorted(candidates)),
            signatures_sha256=indexed.signatures_sha256,
            assignment_sha256=assignment_digest(split_code),
        ),
        device_table=device_assignment(indexed.cells, indexed.index.cell, split_code, is_known),
    )


def assignment_digest(split_code: np.ndarray) -> str:
    return hashlib.sha256(split_code.data).hexdigest()


def _fit(
    indexed: DatasetIndex, in_train: np.ndarray, names: list[str], progress: Progress
) -> Preprocessor:
    read = ColumnReader(indexed.table, np.flatnonzero(in_train))
    steps = each(lambda n: fit_step(n, read(n)), names, "Fitting the preprocessor", progress)
    return Preprocessor(steps=tuple(steps))
