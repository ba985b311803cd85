"""Leakage: what the probes found, and how much of a score each leak explains."""

import streamlit as st

from splitproof.core.probes.results import Finding, ProbeResult, load_probes
from splitproof.core.reports.charts import leakage as charts
from splitproof.pages.parts import show
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.job_panel import job_button
from splitproof.pages.parts.runs import require_run
from splitproof.pages.parts.text import advice, plain

BADGES = {
    "FLAG": ":red-badge[:material/flag: Flag]",
    "CLEAR": ":green-badge[:material/check: Clear]",
    "NOT_CHECKED": ":orange-badge[:material/help: Not checked]",
}
SCORES = {
    "random": ("Random split", "What a plain stratified split of rows would report."),
    "own": ("This run, as split", "The run's own train and test rows, with its features."),
    "twins": (
        "Without split leaks",
        "All features, with no twins and, if known, no shared device.",
    ),
    "safe": ("Safe features only", "A floor: the guards drop honest signal along with the leaks."),
}


def main() -> None:
    show.heading("Leakage", "How much of my score is real?")
    run = require_run()
    result = load_probes(run)

    if result:
        headline(result)
    elif is_visitor():
        st.info("This run's author has not run the leakage probes.", icon=":material/info:")
    else:
        with st.container(border=True):
            show.section(
                "Price each leak",
                "The probes train a small model under stricter and stricter splits, and look for "
                "shortcuts, clocks and fingerprints. They change nothing that is sealed.",
            )
            job_button("Run the probes", f"probe:{run.path}", ["probe", run.path])

    show.section("Twins per class", "Test rows that equal a training row, before any quarantine.")
    classes = run.measurements.split.classes
    if any(entry.test_twins for entry in classes):
        show.chart(lambda: charts.twins_per_class(classes), "Twin share of each class")
    else:
        st.markdown(":material/check: No test row has a twin in train.")

    if result:
        show.section(
            "Findings",
            f"Counts use all {result.input_rows:,} rows. Models draw on {result.sample_rows:,}.",
        )
        for finding in result.by_urgency:
            card(finding)
        show.command(["probe", run.path])


def headline(result: ProbeResult) -> None:
    inflation = result["inflation"]
    steps = {str(step.code): step for step in inflation.steps}
    flags = sum(finding.status == "FLAG" for finding in result.findings)
    show.figures(
        *(
            (label, f"{steps[c].score:.2f}", why)
            for c, (label, why) in SCORES.items()
            if c in steps
        ),
        ("Probes flagged", f"{flags} of {len(result.findings)}", "They never change the verdict."),
    )
    show.section(
        "Where the score goes",
        f"The macro-F1 of {plain(inflation.model or 'one small model')} as each leak is closed in "
        f"turn, on {plain(inflation.scope)}."
        if steps
        else "This run has no leak-free test set to compare with.",
    )
    if inflation.status == "NOT_CHECKED":
        st.warning(advice(inflation.message), icon=":material/help:")
    if steps:
        show.chart(lambda: charts.waterfall(inflation.steps), "The inflation waterfall")


def card(finding: Finding) -> None:
    with st.container(border=True, gap="xsmall"):
        st.markdown(
            f"{BADGES[finding.status]} **{plain(finding.title)}**", help=plain(finding.question)
        )
        st.markdown(advice(finding.message))
        if finding.advice:
            st.caption(f"Next: {advice(finding.advice)}")
        if finding.frontier:
            show.chart(lambda: charts.frontier(finding.frontier), "Validation score by guards")
        if finding.details:
            with st.expander(f"Details, from {finding.rows:,} rows", type="compact"):
                show.table({"Subject": one.subject, "Finding": one.note} for one in finding.details)


if __name__ == "__main__":
    main()
