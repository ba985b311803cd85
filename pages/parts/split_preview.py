"""What a split looks like."""

import streamlit as st

from splitproof.core.charts import split as charts
from splitproof.core.common.errors import listing
from splitproof.core.gates.composition import REASON_WORDS
from splitproof.core.gates.gate import plural
from splitproof.core.handover.aliases import device_alias
from splitproof.core.splits.facts import SplitFacts
from splitproof.pages.parts import show
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.stages import ROUTES
from splitproof.pages.parts.text import percent, plain, words

TWINS = {
    "Twins": "Test rows with an identical row in train, before any quarantine.",
    "Conflicting": "Those of the twins whose row in train has another label.",
}
CONTEXT = (
    "No gate judges these. Device exclusivity is the share of devices whose rows lie in one split. "
    "Vendor overlap is the share of test's vendors that train has too. Vendor-conditioned entropy "
    "is how many bits of the class the vendor leaves unknown."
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
        st.markdown(f"**{ROUTES[zero_day.mode]}**")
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
