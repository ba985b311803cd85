"""A bench as rows with readable headings, for the terminal, the page and reports."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from splitproof.core.common.text import span
from splitproof.core.models.metrics import CLOSED_SET, TITLES, Metrics, ratio
from splitproof.core.models.results import Bench, HoldoutScore, Result, Rotation
from splitproof.core.models.zoo import title

Rows = list[dict[str, Any]]
SUBSETS = {"all": "All", "unseen_devices": "On unseen devices", "no_twin": "No training twin"}


def titled(metrics: Metrics, names: list[str] | None = None) -> dict[str, float | None]:
    return {TITLES[name]: metrics.get(name) for name in (metrics if names is None else names)}


def defined_metrics(bench: Bench) -> list[str]:
    return [name for name in TITLES if any(s.mean[name] is not None for s in bench.standings)]


def first_seeds(bench: Bench) -> dict[str, Result]:
    """Each model's first result, in the leaderboard's order."""
    return {
        standing.model: next(result for result in bench.results if result.model == standing.model)
        for standing in bench.standings
    }


def leaderboard_rows(bench: Bench, metric: str = "macro_f1") -> Rows:
    """Means over seeds, with the interval of `metric`, and the trivial baseline last."""
    others = [name for name in defined_metrics(bench) if name != metric]

    def row(
        name: str, means: Metrics, interval: str | None, spread: float | None
    ) -> dict[str, Any]:
        first: dict[str, Any] = {"Model": name, TITLES[metric]: means[metric]}
        first |= {"95% interval": interval} if bench.interval_unit else {}
        first |= {"SD over seeds": spread} if bench.settings.seeds > 1 else {}
        return first | titled(means, others)

    rows = [
        row(title(one.model), one.mean, span(one.intervals.get(metric)), one.deviation[metric])
        for one in bench.standings
    ]
    return [*rows, row(f"Always {bench.baseline_answer}", bench.baseline, None, None)]


def closed_and_open_rows(bench: Bench, metric: str = "macro_f1") -> tuple[Rows, Rows]:
    """The leaderboard in two tables: known classes, and holdouts where any were scored."""
    rows = leaderboard_rows(bench, metric)
    others = [TITLES[name] for name in defined_metrics(bench) if name not in CLOSED_SET]
    moved = [heading for heading in others if heading != TITLES[metric]]
    closed = [{heading: row[heading] for heading in row if heading not in moved} for row in rows]
    held = [{heading: row[heading] for heading in ("Model", *others)} for row in rows]
    return closed, held if others else []


def cost_rows(bench: Bench) -> Rows:
    return [
        {
            "Model": title(model),
            "Macro-F1": result.metrics["macro_f1"],
            "With twins put back": (result.with_twins or {}).get("macro_f1"),
            "Fit (s)": result.cost.fit_seconds,
            "Latency (ms a row)": result.cost.latency_ms,
            "Size (kB)": result.cost.size_bytes and round(result.cost.size_bytes / 1000),
        }
        for model, result in first_seeds(bench).items()
        if result.cost
    ]


def deep_rows(bench: Bench) -> Rows:
    """The ablation table. The first epoch includes compilation, so it counts only when alone."""
    return [
        {
            "Model": title(model),
            **titled(result.metrics, ["accuracy", "macro_f1", "roc_auc", "pr_auc"]),
            "Weights": result.cost.weights,
            "Epochs": len(result.history),
            "Best epoch": result.best_epoch,
            "Epoch (s)": float(
                np.median([e.seconds for e in result.history[1:] or result.history])
            ),
            "Latency (ms a row)": result.cost.latency_ms,
        }
        for model, result in first_seeds(bench).items()
        if result.history and result.cost
    ]


def label_rows(bench: Bench, result: Result) -> Rows:
    counts = np.array(result.confusion)
    sums = zip(bench.labels, counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0), strict=True)
    return [
        {
            "Label": label,
            "Rows": int(actual),
            "Precision": ratio(hits, called),
            "Recall": ratio(hits, actual),
            "F1": ratio(2 * hits, actual + called),
        }
        for label, hits, actual, called in sums
        if actual
    ]


def holdout_rows(holdouts: Iterable[HoldoutScore], score: str) -> Rows:
    return [
        {
            "Holdout": one.holdout or "All holdouts",
            "Which rows": SUBSETS[one.subset],
            "Rows": one.rows,
            "AUROC": one.auroc,
            "AUPRC": one.auprc,
            "FPR at 95% TPR": one.fpr_at_95_tpr,
            "Called unknown": one.rejected,
            "Called attack": one.alerted,
            "Caught at the suggested threshold": one.caught,
        }
        for one in holdouts
        if one.score == score
    ]


def comparison_rows(bench: Bench) -> Rows:
    return [
        {
            "Model": title(pair.first),
            "Against": title(pair.second),
            "Macro-F1 gain": pair.difference,
            "95% interval": span(pair.interval),
            "Holm p": pair.holm_p_value,
            "Reading": "Better" if pair.holm_p_value < 0.05 else "No clear difference",
        }
        for pair in bench.comparisons
    ]


def rotation_rows(rotations: tuple[Rotation, ...]) -> Rows:
    return [
        {
            "Model": title(one.model),
            "Held out": ", ".join(one.held_out[:3]) + (", ..." if len(one.held_out) > 3 else ""),
            "Rows": one.rows,
            **titled(one.metrics, ["accuracy", "macro_f1", "mcc"] if one.baseline else None),
            **({"Trivial macro-F1": one.baseline["macro_f1"]} if one.baseline else {}),
        }
        for one in rotations
    ]
