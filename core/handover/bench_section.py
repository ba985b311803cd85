"""The models that were trained on a run."""

from collections.abc import Iterator

from splitproof.core.charts import models as charts
from splitproof.core.evidence.run import load_run
from splitproof.core.handover.document import Figure, Item, Section, Table, verdict_sentence
from splitproof.core.handover.methods import MOST_BENCHES, bench_count, conditions
from splitproof.core.models import tables
from splitproof.core.models.results import Bench
from splitproof.core.models.zoo import title

MOST_LABELS = 40
_UNKNOWN_SCORES = {
    "probability": "a low top probability",
    "entropy": "entropy",
    "distance": "distance from the known classes",
    "anomaly": "the anomaly score",
    "own": "the score in the predictions file",
}


def bench_sections(benches: list[Bench]) -> Iterator[Section]:
    """The newest in full, numbered as in the methods paragraph."""
    scored = [bench for bench in benches if bench.standings]
    for number, bench in enumerate(scored[:MOST_BENCHES], 1):
        run = load_run(bench.path.parents[1])
        # In every caption, since a table or figure is quoted without the text around it.
        context = " ".join(
            [
                *[f"Bench {number} of {len(scored)}."] * (len(scored) > 1),
                conditions(bench, run),
                verdict_sentence(bench.headline),
            ]
        )
        items = list(_items(bench, f"models-{number}", context))
        if number == 1 and len(scored) > 1:
            items.insert(0, bench_count(scored))
        heading = f"Models, bench {number}" if len(scored) > 1 else "Models"
        features = f", {bench.settings.features} features" if bench.features else ""
        yield Section(title=f"{heading}: {bench.settings.task} task{features}", items=tuple(items))


def _items(bench: Bench, name: str, context: str) -> Iterator[Item]:
    yield from (f"{title(one.model)} failed: {one.message}" for one in bench.failures)
    means = ", as means over the seeds" if bench.settings.seeds > 1 else ""
    unit = bench.interval_unit
    intervals = f" The 95% intervals allow for variation between test {unit}." if unit else ""
    yield Figure.of(
        f"{name}-leaderboard",
        f"Test macro-F1 beside the trivial baseline{means}.{intervals} {context}",
        charts.leaderboard(bench),
    )
    scores, open_set = tables.closed_and_open_rows(bench)
    caption = f"Scores on known-class test rows{means}.{intervals} {context}"
    yield Table.from_rows(f"{name}-scores", caption, scores)
    # The leaderboard is ranked on test, so its first model is shown but not called the best.
    firsts = tables.first_seeds(bench)
    model, result = next(iter(firsts.items()))
    one_fit = title(model) + f" with seed {result.seed}" * (result.cost is not None)
    if len(bench.labels) <= MOST_LABELS:
        yield Figure.of(
            f"{name}-confusion",
            f"Confusion matrix of {one_fit}, as shares of each true label. {context}",
            charts.confusion_matrix(bench.labels, result.confusion, shares=True),
        )
    # A model's first score is the one behind its open-set metrics.
    kinds = {model: one.holdouts[0].score for model, one in firsts.items() if one.holdouts}
    flagged_by = " or ".join(
        dict.fromkeys(_UNKNOWN_SCORES.get(kind, kind) for kind in kinds.values())
    )
    refit = f"refitted with seed {bench.settings.seed}"
    elsewhere = (
        "These fits use other rows than the audited split, so the verdict does not cover them. "
        "What follows describes the bench's main fit."
    )
    optional = {
        "open-set": (
            f"Telling the zero-day holdouts from the known classes by {flagged_by}{means}.",
            open_set,
        ),
        "holdouts": (
            f"Zero-day holdouts under {one_fit}.",
            tables.holdout_rows(result, kinds[model]) if model in kinds else [],
        ),
        "comparisons": (
            f"Paired comparisons{means}, Holm-corrected.",
            tables.comparison_rows(bench),
        ),
        "deep": (
            "Deep models and their ablation, each with its first seed.",
            tables.deep_rows(bench),
        ),
        "devices": (
            f"Each fold of devices held out in turn, {refit}. {elsewhere}",
            tables.rotation_rows(bench.device_rotation),
        ),
        "families": (
            f"Each family held out in turn, {refit}. {elsewhere}",
            tables.rotation_rows(bench.family_rotation),
        ),
    }
    for suffix, (caption, found) in optional.items():
        yield Table.from_rows(f"{name}-{suffix}", f"{caption} {context}", found)
