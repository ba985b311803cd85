"""The models that were trained on a run."""

from collections.abc import Iterator

from splitproof.core.charts import models as charts
from splitproof.core.handover.document import Figure, Item, Section, Table
from splitproof.core.models import tables
from splitproof.core.models.results import UNWEIGHTED, Bench
from splitproof.core.models.zoo import title

MOST_BENCHES, MOST_LABELS = 6, 40


def bench_sections(benches: list[Bench]) -> Iterator[Section]:
    """The newest in full. A reader is told how many more there were, since trying many and
    showing the best is a leak too."""
    scored = [bench for bench in benches if bench.standings]
    for number, bench in enumerate(scored[:MOST_BENCHES], 1):
        items = list(_items(bench, f"models-{number}"))
        if UNWEIGHTED in bench.notes:
            items = list(map(_with_warning, items))
        if number == 1 and len(scored) > MOST_BENCHES:
            items.insert(
                0, f"This run has {len(scored)} benches; the newest {MOST_BENCHES} follow."
            )
        heading = f"Models: {bench.settings.task} task, {bench.settings.features} features"
        yield Section(title=heading, items=tuple(items))


def _with_warning(item: Item) -> Item:
    """In its caption, since a table or figure is exported without the notes."""
    if isinstance(item, Table | Figure):
        return item.model_copy(update={"caption": f"{item.caption} {UNWEIGHTED}"})
    return item


def _items(bench: Bench, name: str) -> Iterator[Item]:
    settings = bench.settings
    setting = f"{settings.task} task, {len(bench.features)} features ({settings.features})"
    rows = ", ".join(f"{count:,} {split}" for split, count in bench.rows.items())
    yield " ".join([f"Rows: {rows.replace('_', ' ')}. Seeds: {settings.seeds}.", *bench.notes])
    yield from (f"{title(one.model)} failed: {one.message}" for one in bench.failures)
    resampled = f" Intervals resample {bench.interval_unit}." if bench.interval_unit else ""
    yield Figure.of(
        f"{name}-leaderboard",
        f"Test macro-F1 beside the trivial baseline: {setting}.{resampled}",
        charts.leaderboard(bench),
    )
    scores, open_set = tables.closed_and_open_rows(bench)
    yield Table.from_rows(
        f"{name}-scores",
        f"Scores on known-class test rows: {setting}.{resampled}",
        scores,
    )
    # The leaderboard is ranked on test, so its first model is shown but not called the best.
    model, result = next(iter(tables.first_seeds(bench).items()))
    if len(bench.labels) <= MOST_LABELS:
        yield Figure.of(
            f"{name}-confusion",
            f"Confusion matrix of {title(model)}, as shares of each true label.",
            charts.confusion_matrix(bench.labels, result.confusion, shares=True),
        )
    optional = {
        "open-set": ("Telling the zero-day holdouts from the known classes.", open_set),
        "holdouts": (
            f"Zero-day holdouts under {title(model)}.",
            # A model's first score is the one behind its open-set metrics.
            tables.holdout_rows(result, result.holdouts[0].score) if result.holdouts else [],
        ),
        "comparisons": ("Paired comparisons, Holm-corrected.", tables.comparison_rows(bench)),
        "deep": ("Deep models and their ablation.", tables.deep_rows(bench)),
        "devices": ("Device rotation.", tables.rotation_rows(bench.device_rotation)),
        "families": ("Each family left out in turn.", tables.rotation_rows(bench.family_rotation)),
    }
    for suffix, (caption, found) in optional.items():
        yield Table.from_rows(f"{name}-{suffix}", caption, found)
