"""A cross-dataset study's matrix, and the tabs that explain it."""

from functools import partial

import streamlit as st

from splitproof.core.charts import transfer as charts
from splitproof.core.charts.models import confusion_matrix
from splitproof.core.common.errors import listing
from splitproof.core.models.metrics import BINARY_LABELS, CLOSED_SET, TITLES
from splitproof.core.transfer import tables
from splitproof.core.transfer.results import ADAPTATION_TITLES, PROTOCOL_TITLES, Cross, Pair
from splitproof.pages.parts import show
from splitproof.pages.parts.handover import handover_panel
from splitproof.pages.parts.model_store import caveats, pick_model, score_table
from splitproof.pages.parts.text import plain, shown

PROTOCOLS = {
    "governed": "Devices stay whole where there are enough, and twins are left out of test.",
    "paper": "Rows are dealt 70/15/15 at random, so devices and twins can be on both sides.",
}
ADAPTATIONS = (
    "CORAL gives the target the source's means and covariances. Quantiles gives each target value "
    "the source's value of the same rank. Both see the target's training rows, but no label."
)
CELLS = (
    "Drop from home is the score on the training dataset's own test rows minus this cell's. The "
    "trivial baseline always gives the commonest answer in train."
)


def describe(cross: Cross) -> str:
    return ", ".join(dataset.name for dataset in cross.datasets)


def present(cross: Cross) -> None:
    if synthetic := [dataset.name for dataset in cross.datasets if dataset.synthetic]:
        st.info(f"Synthetic data: {plain(', '.join(synthetic))}.", icon=":material/science:")
    st.markdown(f"**Features:** {plain(listing(map(tables.marked, cross.features), 30))}")
    caveats(cross.notes, cross.failures)
    views = {
        "Matrix": _matrix,
        "Why it fails": _why,
        "What helps": _helps,
        "Mapping": _mapping,
        "Export": handover_panel,
    }
    show.tabs(views, cross)


def _choices(cross: Cross, key: str) -> tuple[str, str]:
    left, right = st.columns(2)
    with left:
        model = pick_model(cross.models, f"{key}-model")
    start = CLOSED_SET.index("macro_f1")
    return model, right.selectbox(
        "Score", CLOSED_SET, start, format_func=TITLES.__getitem__, key=f"{key}-score"
    )


def _matrix(cross: Cross) -> None:
    model, metric = _choices(cross, "matrix")
    left, right = st.columns(2)
    view = left.segmented_control(
        "Cells",
        charts.VIEWS,
        default="metrics",
        format_func=charts.VIEWS.__getitem__,
        required=True,
        help=CELLS,
    )
    adaptation = right.segmented_control(
        "Adaptation",
        ADAPTATION_TITLES,
        default="none",
        format_func=ADAPTATION_TITLES.__getitem__,
        required=True,
        help=ADAPTATIONS,
        disabled=not cross.settings.adapt,
    )
    protocols = cross.settings.protocols
    for protocol, column in zip(protocols, st.columns(len(protocols)), strict=True):
        with column:
            st.subheader(PROTOCOL_TITLES[protocol], anchor=False, help=PROTOCOLS[protocol])
            choice = model, protocol, adaptation, metric, view
            event = show.chart(
                partial(charts.transfer_matrix, cross, *choice, selection="cell"),
                f"Train-by-test matrix, {protocol}",
                cross.id,
                *choice,
                on_select="rerun",
                widget_key=f"matrix:{cross.id}:{protocol}",
            )
            picked = [(one["row"], one["column"]) for one in event.selection.get("cell", [])]
            pairs = cross.matrix(model, protocol, adaptation)
            if pair := next((p for p in pairs if (shown(p.train), shown(p.test)) in picked), None):
                _cell(pair, metric)
            else:
                st.caption("Click a cell for its confusion matrix. A blank cell has no such score.")


def _cell(pair: Pair, metric: str) -> None:
    st.markdown(f"**Trained on {plain(pair.train)}, tested on {plain(pair.test)}**")
    show.chart(lambda: confusion_matrix(BINARY_LABELS, pair.confusion), "Confusion matrix")
    is_kept = pair.protocol == "paper" and pair.train == pair.test
    st.caption(
        f"{pair.rows:,} test rows. {pair.twins:,} equal a training row on these features, and are "
        + ("counted, as in the paper." if is_kept else "left out.")
        + (" Both datasets come from the same captures." if pair.same_captures else "")
        + (f" Proxies: {plain(', '.join(pair.proxies))}." if pair.proxies else "")
    )
    scores = {
        "This cell": pair.metrics,
        "With twins": pair.with_twins,
        "Trivial baseline": pair.baseline,
        "Drop from home": pair.drop,
    }
    score_table([{"Score": name, TITLES[metric]: one[metric]} for name, one in scores.items()])


def _why(cross: Cross) -> None:
    show.section("Class priors", "A model expects its own dataset's share of attacks.")
    show.chart(lambda: charts.prior_bars(cross), "Share of attacks", cross.id)
    show.section(
        "Shift", "0 is the same distribution and 1 no overlap. Datasets as numbered above."
    )
    sides = {"overall": "All rows", "benign": "Benign", "attack": "Attacks"}
    side = st.segmented_control(
        "Rows", sides, default="overall", format_func=sides.__getitem__, required=True
    )
    show.chart(lambda: charts.shift_heatmap(cross, side), "Shift by feature", cross.id, side)
    if named := cross.identification:
        show.section(
            "Can a model name the dataset?",
            f"Balanced accuracy {named.balanced_accuracy:.3f}, where chance is {named.chance:.3f}. "
            "The nearer to 1, the less the datasets overlap.",
        )
        make = partial(confusion_matrix, named.datasets, named.confusion, shares=True)
        show.chart(make, "Named datasets", cross.id)


def _helps(cross: Cross) -> None:
    if not cross.settings.adapt:
        st.caption("This matrix was built without adaptation. Build it again with it.")
        return
    model, metric = _choices(cross, "helps")
    st.caption(ADAPTATIONS)
    for protocol in cross.settings.protocols:
        st.subheader(PROTOCOL_TITLES[protocol], anchor=False, help=PROTOCOLS[protocol])
        score_table(tables.adaptation_rows(cross, model, protocol, metric))


def _mapping(cross: Cross) -> None:
    st.caption(
        "Exact is the quantity itself, derived follows by arithmetic, and a proxy only resembles "
        "it. A concept is used when every dataset has it."
    )
    if rows := tables.mapping_rows(cross.datasets):
        show.text_table(rows)
    else:
        st.caption("These datasets have no concepts, so the columns of their schema are used.")
