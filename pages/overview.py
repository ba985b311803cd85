import streamlit as st

from splitproof.core.gates.catalog import GATES
from splitproof.pages.parts import runs, show, url, verdict
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.sealing import govern_button
from splitproof.pages.parts.stages import stage_cards
from splitproof.pages.parts.text import percent
from splitproof.pages.parts.welcome import welcome
from splitproof.pages.parts.whatif import require_view

if not (url.get("run") or url.get("data") or is_visitor()):
    welcome()
    st.stop()

show.heading("Overview", "Can I trust this run?")
view = require_view()
if (run := view.run) is None:
    runs.without_run()
verdict.strip(run.card, run, has_verdict=False)
verdict.banner(run.judgement)
if view.is_preview:
    st.caption("This is the sealed run. Your what-if shows on Split, Gates and Features.")

measured, split = run.measurements, run.measurements.split
show.figures(
    ("Rows", f"{split.rows.total:,}", "Every row ends in train, validation, test or quarantine."),
    ("Devices", f"{split.device_counts['input']:,}", "The devices that the rows name."),
    ("Holdout classes", f"{len(run.holdouts)}", "Attacks kept out of training, as zero-days."),
    (
        "Twins before repair" if split.is_repaired else "Twins in test",
        percent(measured.test_twin_share),
        "Known-class test rows that had an identical row in train, before any quarantine.",
    ),
    (
        "Features kept" if run.kind == "audit" else "Columns in use",
        f"{len(measured.retained):,} of {len(measured.features):,}",
        "An audit keeps the features that neither name the device nor drift.",
    ),
)

gates = run.judgement.gates
doubts = [
    name for status in ("FAIL", "NOT_CHECKED") for name in gates if gates[name].status == status
]
if doubts:
    title = "What to report with it" if run.judgement.is_accepted else "Why it is not accepted"
    controls = "" if view.is_given else "holdouts on Split, guards on Features, "
    hint = f"The options named below have controls too: {controls}thresholds and waivers on Gates."
    show.section(title, hint)
for name in doubts:
    result, gate = gates[name], GATES[name]
    limit = verdict.limit(name, result.threshold)
    figure = "" if result.value is None else f"{verdict.reading(name, result)}; needs {limit}"
    with st.container(border=True, gap="xsmall"):
        badge = verdict.badge(verdict.state_of(result))
        st.markdown(f"{badge}&ensp;**{gate.title}**&ensp;:gray[{figure}]", help=gate.help)
        verdict.explanation(result)

show.section("The protocol, stage by stage", "The Gates page explains each measure.")
stage_cards(run)

if run.kind == "check":
    show.section("Next", "Price each leak, or see how the same rows fare when split with care.")
    govern_button(view)
    steps = ["leakage", "gates", "runs"]
elif run.judgement.is_accepted:
    show.section("Next", "The split holds. Train on it, and hand over the evidence.")
    steps = ["models", "leakage", "runs"]
else:
    show.section("Next", "A run that is not accepted is still a result: models can train on it.")
    steps = ["features", "gates", "leakage", "models"]
LINKS = {
    "features": "Try other guards",
    "gates": "Ask what if",
    "leakage": "See what the leaks are worth",
    "models": "Score models",
    "runs": "Get the report",
}
with st.container(horizontal=True):
    for page in steps:
        st.page_link(show.page_file(page), label=LINKS[page], icon=":material/arrow_forward:")
