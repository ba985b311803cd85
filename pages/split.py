"""Split: the choices that decide a split, and a preview of it."""

import streamlit as st

from splitproof.core.common.text import listing, percent, plural, words
from splitproof.core.gates.split_gates import REASON_WORDS
from splitproof.core.reports.aliases import device_alias
from splitproof.core.reports.charts import data as charts
from splitproof.core.splits.statistics import SplitFacts
from splitproof.pages.parts import show, url, verdict
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.sealing import governed_split_button, verdict_bar
from splitproof.pages.parts.text import plain
from splitproof.pages.parts.whatif import View, holdout_picker, require_view, url_binding

KINDS = {
    "device": "By device",
    "stratified": "Stratified, twins together",
    "time": "By time",
    "file": "By file",
    "random": "Random rows, unrepaired",
}
TWINS = {
    "Twins": "Test rows with an identical row in train, before any quarantine.",
    "Conflicting": "Those of the twins whose row in train has another label.",
}
CONTEXT = (
    "No gate judges these. Device exclusivity is the share of devices whose rows lie in one split. "
    "Vendor overlap is the share of test's vendors that train has too. Vendor-conditioned entropy "
    "is how many bits of the class the vendor leaves unknown."
)


def main() -> None:
    show.heading("Split", "How should it be split?")
    view = require_view()
    verdict.run_header(view.card, view.run, has_verdict=False)
    if view.is_checked_split:
        st.caption("This split is judged as it was given. A governed one can be tuned here.")
        governed_split_button(view)
    else:
        controls(view)
    above = st.container()
    preview(view.facts)
    # The verdict waits for the features' measures, so it is drawn last.
    with above:
        verdict_bar(view)
        verdict.not_passing(view.judgement)


def controls(view: View) -> None:
    config = view.config
    with st.container(border=True):
        first, second = st.columns([3, 2], gap="medium")
        with first:
            holdout_picker(view)
            _ratios(view)
        second.selectbox(
            "Strategy",
            list(KINDS),
            list(KINDS).index(config.split or "device"),
            KINDS.__getitem__,
            help="By device, a model is tested on devices that it has never seen.",
            **url_binding("split", view.base.split),
        )
        second.number_input(
            "Seed",
            0,
            2**32 - 1,
            config.seed,
            help="The same data and seed always give the same split.",
            **url_binding("seed", view.base.seed),
        )


def _ratios(view: View) -> None:
    key = url.widget_key("ratios")

    def record() -> None:
        first, second = asked = st.session_state[key]
        second = max(second, 2)
        first = min(first, second - 1)  # Validation may not be empty.
        ratios = f"{first}-{second - first}-{100 - second}"
        if (first, second) == asked:
            url.put("ratios", ratios)  # A renewed slider would lose the keyboard's focus.
        else:
            url.change({"ratios": ratios})

    train, validation, test = (100 * share for share in view.config.ratios)
    cuts = [min(99, max(1, round(cut))) for cut in (train, train + validation)]
    st.slider(
        f"Ratios: train **{train:.3g}%**, validation **{validation:.3g}%**, test **{test:.3g}%**",
        1,
        99,
        (cuts[0], cuts[1]),
        format="%d%%",
        key=key,
        on_change=record,
        help="The handles mark where train ends and where test begins.",
    )


def preview(facts: SplitFacts) -> None:
    _sizes(facts)
    _zero_day(facts)
    show.tabs({"Classes": _classes, "Family mix": _families, "Devices": _devices}, facts)


def _sizes(facts: SplitFacts) -> None:
    counts = facts.rows.model_dump()
    reasons = [f"{rows:,} {REASON_WORDS[name]}" for name, rows in facts.quarantine_reasons.items()]
    for column, (name, rows) in zip(st.columns(len(counts)), counts.items(), strict=True):
        notes = [percent(rows / facts.rows.total)]
        if devices := facts.device_counts.get(name):
            notes.append(plural(devices, "device"))
        held = getattr(facts.zero_day.rows, name)
        about = (
            f"{held:,} of these are holdout rows. Devices count by their known-class rows. The "
            "share is of all rows, where the Ratio drift gate leaves quarantine out."
        )
        if name == "quarantine":
            about = f"Set aside: {'; '.join(reasons) or 'nothing'}."
        column.metric(
            f"{name.capitalize()} rows",
            f"{rows:,}",
            " · ".join(notes),
            delta_color="off",
            delta_arrow="off",
            help=about,
            border=True,
        )


def _zero_day(facts: SplitFacts) -> None:
    zero_day = facts.zero_day
    if not zero_day.holdouts:
        return
    shares = {
        "of holdout classes reach test": zero_day.coverage,
        "of holdout rows come from a device that is also in train": zero_day.seen_device_share,
        "of test devices are unseen": zero_day.unseen_device_share,
    }
    figures = [f"**{percent(x, 0)}** {text}" for text, x in shares.items() if x is not None]
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{verdict.ROUTES[zero_day.mode]}**")
        st.markdown(plain(zero_day.reason))
        held = f"**{zero_day.rows.total:,}** rows of {plain(listing(zero_day.holdouts))}"
        st.caption(" · ".join([held, *figures]))


def _classes(facts: SplitFacts) -> None:
    st.caption("Where each class's rows go. A class that misses test cannot be scored.")
    show.chart(lambda: charts.classes_by_split(facts), "Classes by split")
    show.table(
        (
            {"Class": entry.name, "Family": entry.family, "Devices": entry.devices}
            | {name.capitalize(): rows for name, rows in entry.rows}
            | {"Twins": entry.test_twins, "Conflicting": entry.conflicting_twins}
            for entry in facts.classes
        ),
        column_config={
            name: st.column_config.NumberColumn(format="localized", help=text)
            for name, text in TWINS.items()
        },
    )


def _families(facts: SplitFacts) -> None:
    st.caption("Each family's share of a split's known-class rows. Equal columns are best.")
    show.chart(lambda: charts.family_mix(facts), "Family mix per split")


def _devices(facts: SplitFacts) -> None:
    if not facts.devices:
        st.caption("No row names its device. If a column does, give it that role on Datasets.")
        return
    if is_visitor():  # Here even a name such as 17 is known to be a device's.
        devices = (one.model_copy(update={"name": device_alias(one.name)}) for one in facts.devices)
        facts = facts.model_copy(update={"devices": tuple(devices)})
    context = [f"{words(n)} **{value:.3f}**" for n, value in facts.context if value is not None]
    st.caption(
        " · ".join([f"The largest of {facts.device_counts['input']:,} devices", *context]),
        help=CONTEXT,
    )
    show.chart(lambda: charts.devices_by_split(facts), "Devices by split")
    show.table(
        {"Device": device.name, "Vendor": device.vendor, "Assigned to": ", ".join(device.splits)}
        | {name.capitalize(): rows for name, rows in device.rows}
        | {"Holdout rows": device.holdout_rows}
        for device in facts.devices
    )


if __name__ == "__main__":
    main()
