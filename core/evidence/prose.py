"""A run's two Markdown reports."""

import re
from collections.abc import Iterable, Sequence

from splitproof.core.evidence.files import RunFiles
from splitproof.core.gates.catalog import GATES

SUMMARY, CARD = "reports/preprocessing_summary.md", "reports/dataset_card.md"


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.6g}"


def verdict_line(run: RunFiles) -> str:
    return f"**Verdict: {run.verdict}**"


def preprocessing_summary(run: RunFiles) -> str:
    split, gates = run.measurements.split, run.judgement.gates
    rows = split.rows.model_dump()
    return _document(
        f"# Run {run.run_id}: {_name(run)}",
        verdict_line(run),
        _text(run.judgement.headline),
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
