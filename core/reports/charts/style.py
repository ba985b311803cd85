"""Parts that Altair charts share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import altair as alt

from splitproof.core.runs import figures
from splitproof.core.runs.figures import INK, Cell, heatmap_spec


def as_chart(spec: figures.Spec) -> Any:
    """A plain specification as an Altair chart. `from_dict` would take longer than drawing."""
    if "layer" in spec:
        layers: figures.Spec = {"layer": [as_chart(layer) for layer in spec["layer"]]}
        return alt.LayerChart(**spec | layers)
    encoding: figures.Spec = {"encoding": alt.FacetedEncoding(**spec["encoding"])}
    return alt.Chart(**spec | encoding)


def colour_by(field: str, colours: Mapping[str, str], title: str | None = None) -> alt.Color:
    return alt.Color(**figures.colour_spec(field, colours, title))


def names_down(field: str, order: Iterable[str]) -> alt.Y:
    return alt.Y(**figures.names_spec(field, order))


def marker(value: float, name: str) -> alt.LayerChart:
    return as_chart(figures.marker_spec(value, name))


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
