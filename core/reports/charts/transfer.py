"""Charts of cross-dataset studies."""

import altair as alt

from splitproof.core.models.metrics import TITLES
from splitproof.core.reports.charts.style import colour_by, heatmap
from splitproof.core.runs.figures import AMBER, BLUE, LABEL_WIDTH, table
from splitproof.core.transfer.results import ALL_OTHERS, Cross, marked

VIEWS = {"metrics": "Score", "drop": "Drop from home", "baseline": "Trivial baseline"}


def transfer_matrix(
    cross: Cross,
    model: str,
    protocol: str = "governed",
    adaptation: str = "none",
    metric: str = "macro_f1",
    view: str = "metrics",
    selection: str | None = None,
) -> alt.LayerChart:
    """`view` is a key of VIEWS. Cells whose score is undefined stay blank."""
    pairs = cross.matrix(model, protocol, adaptation)
    names = [dataset.name for dataset in cross.datasets]
    is_signed = view == "drop" or metric == "mcc"
    chart = heatmap(
        [(pair.train, pair.test, getattr(pair, view)[metric]) for pair in pairs],
        row="Trained on",
        column="Tested on",
        value=TITLES[metric],
        scale="diverging" if is_signed else "linear",
        domain=(-1 if is_signed else 0, 1),
        number_format=".3f",
        rows=[name for name in [*names, ALL_OTHERS] if any(p.train == name for p in pairs)],
        columns=names,
        selection=selection,
    )
    if proxies := sum(feature.fidelity == "proxy" for feature in cross.features):
        warning = f"{proxies} of {len(cross.features)} features are proxies"
        chart = chart.properties(title=alt.Title(warning, fontSize=12, fontWeight="normal"))
    return chart.properties(height=alt.Step(46))


def shift_heatmap(cross: Cross, rows: str = "overall") -> alt.LayerChart:
    """`rows` is "overall", "benign" or "attack"."""
    names = {feature.name: marked(feature) for feature in cross.features}
    numbers = {dataset.name: number for number, dataset in enumerate(cross.datasets, 1)}
    cells = [
        (names[one.feature], f"{numbers[one.first]} and {numbers[one.second]}", getattr(one, rows))
        for one in cross.shifts
    ]
    return heatmap(cells, row="Feature", column="Datasets", value="KS distance", domain=(0, 1))


def prior_bars(cross: Cross) -> alt.Chart:
    shares = [
        {"dataset": f"{number}. {dataset.name}", "side": side, "share": share}
        for number, dataset in enumerate(cross.datasets, 1)
        for side, share in (("attack", dataset.attack_share), ("benign", 1 - dataset.attack_share))
    ]
    return (
        alt.Chart(table(shares))
        .mark_bar()
        .encode(
            x=alt.X("share:Q", title="Share of rows", stack="normalize", axis={"tickCount": 5}),
            y=alt.Y("dataset:N", sort=None, title=None, axis=alt.Axis(labelLimit=LABEL_WIDTH)),
            color=colour_by("side", {"attack": AMBER, "benign": BLUE}),
            tooltip=["dataset:N", "side:N", alt.Tooltip("share:Q", format=".2%")],
        )
        .properties(width=620, height=alt.Step(30))
    )
