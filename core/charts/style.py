"""What Altair charts share: their parts, and how they write numbers."""

from collections.abc import Iterable, Mapping
from typing import Any

import altair as alt

from splitproof.core.evidence import chart_specs


def as_chart(spec: chart_specs.Spec) -> Any:
    """A plain specification as an Altair chart. `from_dict` would take longer than drawing."""
    if "layer" in spec:
        return alt.LayerChart(**spec | {"layer": [as_chart(layer) for layer in spec["layer"]]})
    return alt.Chart(**spec | {"encoding": alt.FacetedEncoding(**spec["encoding"])})


def colour_by(field: str, colours: Mapping[str, str], title: str | None = None) -> alt.Color:
    return alt.Color(**chart_specs.colour_spec(field, colours, title))


def names_down(field: str, order: Iterable[str]) -> alt.Y:
    return alt.Y(**chart_specs.names_spec(field, order))


def marker(value: float, name: str) -> alt.LayerChart:
    return as_chart(chart_specs.marker_spec(value, name))
