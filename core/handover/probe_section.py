"""What the probes found on a run."""

from collections.abc import Iterator

from splitproof.core.charts import leakage
from splitproof.core.handover.document import Callout, Figure, Item, Section, Table
from splitproof.core.probes.findings import ProbeResult


def probe_section(result: ProbeResult | None) -> Section:
    absent = "The leakage probes were not run, so nothing here rules out what they look for."
    return Section(title="Leakage", items=tuple(_items(result)) if result else (absent,))


def _items(result: ProbeResult) -> Iterator[Item]:
    yield (
        f"Probes that count use all {result.input_rows:,} rows. The others draw on "
        f"{result.sample_rows:,} known-class rows. Findings do not change the verdict."
    )
    if steps := result["inflation"].steps:
        caption = (
            f"One model's macro-F1 as each leak is closed, on {result['inflation'].scope}. Each "
            "class weighs the same."
        )
        yield Figure.of("inflation", caption, leakage.waterfall(steps))
        yield Table.of(
            "inflation",
            caption,
            {"Step": "l", "Macro-F1": "r", "95% margin": "r", "Test rows": "r"},
            ((step.title, step.score, f"±{step.margin:.3f}", step.test_rows) for step in steps),
        )
    for finding in result.by_urgency:
        yield Callout(
            status=finding.status, title=finding.title, text=finding.message, advice=finding.advice
        )
    yield Table.of(
        "flags",
        "The columns and classes behind the flags, at most four for each probe.",
        {"Probe": "l", "Subject": "l", "Finding": "p"},
        (
            (finding.title, detail.subject, detail.note)
            for finding in result.findings
            if finding.status == "FLAG" and not finding.steps
            for detail in finding.details[:4]
        ),
    )
    if points := result["frontier"].frontier:
        yield Figure.of(
            "frontier",
            "Validation macro-F1 and features kept under other guards. This run's are outlined.",
            leakage.frontier(points),
        )
