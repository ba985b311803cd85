"""What Altair charts share: their parts, and how they write numbers."""

from collections.abc import Iterable, Mapping
from typing import Any

import altair as alt

from splitproof.core.evidence import chart_specs
from splitproof.core.evidence.chart_specs import AMBER as AMBER
from splitproof.core.evidence.chart_specs import BLUE as BLUE
from splitproof.core.evidence.chart_specs import BLUE_RAMP as BLUE_RAMP
from splitproof.core.evidence.chart_specs import GREEN as GREEN
from splitproof.core.evidence.chart_specs import GREY as GREY
from splitproof.core.evidence.chart_specs import INK as INK
from splitproof.core.evidence.chart_specs import LABEL_WIDTH as LABEL_WIDTH
from splitproof.core.evidence.chart_specs import RED as RED
from splitproof.core.evidence.chart_specs import SPLIT_COLOURS as SPLIT_COLOURS
from splitproof.core.evidence.chart_specs import VIOLET as VIOLET
from splitproof.core.evidence.chart_specs import WIDTH as WIDTH
from splitproof.core.evidence.chart_specs import table as table


def rounded(value: float, digits: int, threshold: float | None = None) -> str:
    """To significant digits, or more if fewer would hide a miss of a whole number or `threshold`.

    >>> rounded(0.79996, 4), rounded(0.79996, 4, threshold=0.8), rounded(12345.6, 4)
    ('0.8', '0.79996', '12,346')
    """

    def hides_a_miss(near: float) -> bool:
        is_whole = near.is_integer() and abs(value) < 1000
        meets = threshold is not None and min(value, near) <= threshold <= max(value, near)
        return (is_whole or meets) and abs(value - near) > 1e-12

    digits = max(digits, len(str(round(abs(value)))))
    while hides_a_miss(float(f"{value:.{digits}g}")):
        digits += 1
    return f"{value:,.{digits}g}"


def plus_minus(deviation: float | None) -> str:
    """Nothing for a deviation that is only the rounding of floats."""
    return f" ± {deviation:.2g}" if deviation and deviation > 1e-12 else ""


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
