"""Where a split put the rows."""

from collections import Counter
from collections.abc import Mapping

import altair as alt

from splitproof.core.charts.heatmap import heatmap
from splitproof.core.charts.style import SPLIT_COLOURS, WIDTH, colour_by, names_down, table
from splitproof.core.splits.facts import RowCounts, SplitFacts

MOST_CLASSES, MOST_DEVICES = 60, 30


def classes_by_split(facts: SplitFacts) -> alt.Chart:
    """The share of each class in each split."""
    top = sorted(facts.classes, key=lambda entry: (not entry.is_holdout, -entry.rows.total))
    counts = {c.name + " (holdout)" * c.is_holdout: c.rows for c in top[:MOST_CLASSES]}
    share = (
        alt.X("rows:Q", title="Share of the class's rows")
        .stack("normalize")
        .axis(format="%", tickCount=10)
    )
    return _stacked(counts).encode(x=share)


def devices_by_split(facts: SplitFacts) -> alt.Chart:
    """The largest devices. In a device split only holdout rows and twins change a bar's colour."""
    counts = {device.name: device.rows for device in facts.devices[:MOST_DEVICES]}
    return _stacked(counts).encode(x=alt.X("rows:Q", title="Rows").axis(format="~s", tickCount=8))


def family_mix(facts: SplitFacts) -> alt.LayerChart:
    """Each family's share of a split's known-class rows: what the family balance gate compares."""
    splits = ("train", *facts.evaluated)
    rows: dict[str, Counter[str]] = {name: Counter() for name in splits}
    for entry in facts.classes:
        for name in splits if entry.is_known else ():
            rows[name][entry.family] += getattr(entry.rows, name)
    families = [family for family, _ in rows["train"].most_common(MOST_CLASSES)]
    cells = [
        (family, name, rows[name][family] / total if (total := rows[name].total()) else None)
        for family in families
        for name in splits
    ]
    return heatmap(cells, row="Family", column="Split", value="Share", number_format=".1%")


def _stacked(counts: Mapping[str, RowCounts]) -> alt.Chart:
    data = table(
        {"name": name, "split": split, "order": order, "rows": getattr(rows, split)}
        for name, rows in counts.items()
        for order, split in enumerate(SPLIT_COLOURS)
    )
    return (
        alt.Chart(data, width=WIDTH, height=alt.Step(18))
        .mark_bar()
        .encode(
            y=names_down("name", counts),
            color=colour_by("split", SPLIT_COLOURS),
            order="order:Q",
            tooltip=["name:N", "split:N", alt.Tooltip("rows:Q", format=",")],
        )
    )
