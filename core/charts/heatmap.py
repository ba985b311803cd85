"""One heatmap for every matrix: counts, shares, scores and correlations."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from splitproof.core.charts.style import as_chart
from splitproof.core.evidence.chart_specs import (
    INK,
    Cell,
    heatmap_spec,
)


def heatmap(
    cells: Sequence[Cell], *, selection: str | None = None, **options: Any
) -> alt.LayerChart:
    """`options` are those of `heatmap_spec`.

    `selection` names a click selection whose fields are "row" and "column".
    """
    spec = heatmap_spec(cells, **options)
    tiles, *numbers = map(as_chart, spec.pop("layer"))
    if selection:
        picked = alt.selection_point(name=selection, fields=["row", "column"])
        outline = alt.when(picked, empty=False).then(alt.value(INK)).otherwise(alt.value(None))
        tiles = tiles.add_params(picked).encode(stroke=outline)
    return alt.LayerChart(layer=[tiles, *numbers], **spec)
