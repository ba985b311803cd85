"""Where a split put the rows."""

import altair as alt

from splitproof.core.charts.style import as_chart
from splitproof.core.evidence.figures import classes_spec, families_spec, stacked_spec
from splitproof.core.splits.facts import SplitFacts

MOST_DEVICES = 30


def classes_by_split(facts: SplitFacts) -> alt.Chart:
    return as_chart(classes_spec(facts))


def devices_by_split(facts: SplitFacts) -> alt.Chart:
    """The largest devices. In a device split only holdout rows and twins change a bar's colour."""
    counts = {device.name: device.rows for device in facts.devices[:MOST_DEVICES]}
    return as_chart(stacked_spec(counts, title="Rows", axis={"format": "~s", "tickCount": 8}))


def family_mix(facts: SplitFacts) -> alt.LayerChart:
    return as_chart(families_spec(facts))
