"""Overview: the first screen, and then the verdict of the current run."""

from dataclasses import dataclass

import streamlit as st

from splitproof.cache.datasets import demo_folder
from splitproof.cache.jobs import Command
from splitproof.cache.results import stored_evaluations
from splitproof.core.common.text import listing, percent, plural, words
from splitproof.core.gates.verdict import GATES
from splitproof.core.runs.run import Run
from splitproof.pages.parts import runs, show, url, verdict
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.sealing import demo_commands, governed_split_button, seal, with_output
from splitproof.pages.parts.text import plain
from splitproof.pages.parts.whatif import require_view


@dataclass(frozen=True)
class Stage:
    title: str
    purpose: str
    gates: tuple[str, ...] = ()


_NAMED = (
    Stage("Taxonomy lock", "Every spelling of a label becomes one class, with its family."),
    Stage(
        "Device split",
        "Whole devices go to one split, with the classes kept in balance.",
        ("device_overlap", "ais", "ascs", "ratio_drift", "class_support"),
    ),
    Stage("Zero-day routing", "Holdout attacks appear only in test.", ("zero_day_purity",)),
    Stage(
        "Twin quarantine",
        "Rows that repeat an earlier split's are set aside.",
        ("signature_jaccard", "twin_share", "quarantine_rate"),
    ),
)
_REST = tuple(name for name in GATES if not any(name in stage.gates for stage in _NAMED))
STAGES = (
    *_NAMED,
    Stage("Feature selection", "Columns that name the device or drift are dropped.", _REST),
    Stage("Sealed evidence", "Every file is hashed, so that anyone can verify the run."),
)
WORST_FIRST = ("FAIL", "NOT_CHECKED", "WAIVED", "PASS", "NOT_APPLICABLE")
LINKS = {
    "features": "Try other guards",
    "gates": "Ask what if",
    "leakage": "See what the leaks are worth",
    "models": "Score models",
    "runs": "Get the report",
}


def main() -> None:
    if not (url.get("run") or url.get("data") or is_visitor()):
        welcome()
        st.stop()

    show.heading("Overview", "Can I trust this run?")
    view = require_view()
    if (run := view.run) is None:
        runs.without_run()
    verdict.run_header(run.card, run, has_verdict=False)
    verdict.answer_cards(run.judgement)
    verdict.banner(run.judgement)
    verdict.disclosures(run.judgement)
    if view.is_preview:
        st.caption("This is the sealed run. Your what-if shows on Split, Gates and Features.")
    next_step(run)

    measured, split = run.measurements, run.measurements.split
    show.figures(
        (
            "Rows",
            f"{split.rows.total:,}",
            "Every row ends in train, validation, test or quarantine.",
        ),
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
    not_passed = [
        name for status in ("FAIL", "NOT_CHECKED") for name in gates if gates[name].status == status
    ]
    if not_passed:
        title = "What to report with it" if run.judgement.is_accepted else "Why it is not accepted"
        show.section(title, "Each gate that did not pass, with what to try.")
    for name in not_passed:
        result, gate = gates[name], GATES[name]
        limit = verdict.limit(name, result.threshold)
        figure = (
            "" if result.value is None else f"{verdict.gate_value(name, result)}; needs {limit}"
        )
        with st.container(border=True, gap="xsmall"):
            badge = verdict.badge(verdict.state_of(result))
            st.markdown(f"{badge}&ensp;**{gate.title}**&ensp;:gray[{figure}]", help=gate.help)
            verdict.explanation(result)

    show.section("The protocol, stage by stage", "The Gates page explains each measure.")
    stage_cards(run)

    if run.kind == "check":
        show.section("Then", "Price each leak, or see how the same rows fare when split with care.")
        governed_split_button(view)
        steps = ["leakage", "gates", "runs"]
    elif run.judgement.is_accepted:
        show.section("Then", "The split holds. Train on it, and hand over the evidence.")
        steps = ["models", "leakage", "runs"]
    else:
        show.section("Then", "See what would make this split pass, or train on it as it is.")
        steps = ["features", "gates", "leakage", "models"]
    with st.container(horizontal=True):
        for page in steps:
            st.page_link(show.page_file(page), label=LINKS[page], icon=":material/arrow_forward:")


def next_step(run: Run) -> None:
    is_done = bool(stored_evaluations(run.path))
    if is_visitor() and not is_done:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        label = "See the evaluation" if is_done else "Next: evaluate a model"
        if st.button(label, "next-step", type="primary", icon=":material/arrow_forward:"):
            st.switch_page(show.page_file("evaluate"))
        st.caption("Folds score a detector on every row, whatever the verdict on this one split.")


def stage_cards(run: Run) -> None:
    for start in range(0, len(STAGES), 3):
        for number, column in enumerate(st.columns(3, border=True), start):
            stage = STAGES[number]
            states = {name: verdict.state_of(run.judgement.gates[name]) for name in stage.gates}
            worst = next((verdict.badge(s) for s in WORST_FIRST if s in states.values()), "")
            column.markdown(f"**{number + 1}&ensp;{stage.title}**&ensp;{worst}", help=stage.purpose)
            lines = [_gate_line(run, name, state) for name, state in states.items()]
            column.markdown("  \n".join(f":small[{line}]" for line in lines + _facts(run, number)))


def _gate_line(run: Run, name: str, state: str) -> str:
    colour, icon = verdict.STYLES[state]
    result = run.judgement.gates[name]
    figure = words(state).lower() if result.value is None else verdict.gate_value(name, result)
    return f":{colour}[:material/{icon}:] {GATES[name].title}: **{figure}**"


def _facts(run: Run, stage: int) -> list[str]:
    card, zero_day = run.card, run.measurements.split.zero_day
    families = len({entry.family for entry in card.classes})
    unknown = sum(not entry.resolved for entry in card.classes)
    facts = {
        "Taxonomy lock": [
            f"Profile: {plain(card.profile or 'none')}",
            f"{plural(len(card.classes), 'class', 'classes')} in "
            f"{plural(families, 'family', 'families')}",
            f"{plural(unknown, 'unknown label')}",
            plural(sum(source.malformed_rows for source in card.sources), "malformed row"),
        ],
        "Zero-day routing": [
            f"Held out: {plain(listing(zero_day.holdouts, 3))}",
            verdict.ROUTES[zero_day.mode],
        ]
        if zero_day.holdouts
        else ["No class is held out"],
        "Sealed evidence": [
            f"Run {plain(run.run_id)}",
            f"{plural(len(card.sources), 'source file')} hashed",
            f"{plural(len(run.manifest.artifacts), 'artifact')} hashed",
        ],
    }
    return facts.get(STAGES[stage].title, [])


def welcome() -> None:
    st.space("small")
    st.title("Can this intrusion-detection result be trusted?", anchor=False)
    st.markdown(
        "A detector can score 99% by recognising devices and repeated rows instead of attacks. "
        "Splitproof splits a dataset so that it cannot, judges the split gate by gate, and seals "
        "the evidence for a reviewer to verify.",
        width=720,
    )
    demo, own, given = st.columns(3, border=True)
    audit: Command = ["audit", demo_folder() / "diad"]
    with demo:
        _card("science", "See it work", "Audit a synthetic corpus with planted leaks. No download.")
        if st.button("Run the synthetic demo", type="primary", width="stretch"):
            seal("Auditing the synthetic demo", "demo", audit, demo_commands("diad"))
    with own:
        _card(
            "database", "Audit your data", "Point at a dataset as you downloaded it, or upload one."
        )
        _to_datasets("Open a dataset", "Folder or file")
    with given:
        _card(
            "rule", "Review a paper", "Judge someone's train and test files, exactly as they are."
        )
        _to_datasets("Check a split", "Check a split")
    show.command(*demo_commands("diad"), with_output("demo", audit))
    show.section("What an audit does", "Each stage is measured, and each measure has a gate.")
    for start in range(0, len(STAGES), 3):
        for number, column in enumerate(st.columns(3), start):
            title, purpose = STAGES[number].title, STAGES[number].purpose
            column.markdown(f":primary[**{number + 1}**]&ensp;**{title}**  \n:gray[{purpose}]")


def _card(icon: str, title: str, text: str) -> None:
    st.subheader(title, anchor=False, icon=f":material/{icon}:")
    st.caption(text)


def _to_datasets(label: str, source: str) -> None:
    if st.button(label, width="stretch"):
        st.session_state["first source"] = source
        st.switch_page(show.page_file("datasets"))


if __name__ == "__main__":
    main()
