"""Verdicts and statuses. Each has words and an icon, so none rests on colour alone."""

import re
from collections import Counter

import streamlit as st

from splitproof.core.common import text
from splitproof.core.common.text import plural, words
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.gates.gate import GateResult
from splitproof.core.gates.verdict import GATES, PARTS, Judgement, part_reason
from splitproof.core.runs.run import Run
from splitproof.pages.parts.text import advice, plain

STYLES = {
    "ACCEPTED": ("green", "verified"),
    "ACCEPTED_WITH_WAIVERS": ("blue", "fact_check"),
    "REJECTED": ("red", "block"),
    "INCOMPLETE": ("orange", "help"),
    "PASS": ("green", "check_circle"),
    "FAIL": ("red", "cancel"),
    "WAIVED": ("blue", "edit_note"),
    "NOT_CHECKED": ("orange", "help"),
    "TOO_CLOSE_TO_CALL": ("orange", "balance"),
    "NOT_APPLICABLE": ("gray", "remove"),
}
TALLY = {
    "FAIL": "failed",
    "NOT_CHECKED": "not checked",
    "TOO_CLOSE_TO_CALL": "too close to call",
    "WAIVED": "waived",
    "PASS": "passed",
    "NOT_APPLICABLE": "not applicable",
}
ALERTS = {"green": st.success, "blue": st.info, "red": st.error, "orange": st.warning}
ROUTES = {
    "device_level": "Routed by device: new attacks on new devices",
    "row_level_fallback": "Routed by row: new attacks, not new devices",
    "none": "Not routed",
}
GATE_IDS = re.compile(rf"\b({'|'.join(GATES)})\b")
SYNTHETIC = ":violet-badge[:material/science: Synthetic data]"


def badge(state: str) -> str:
    colour, icon = STYLES[state]
    return f":{colour}-badge[:material/{icon}: {words(state)}]"


def state_of(result: GateResult) -> str:
    return "WAIVED" if result.waiver else "TOO_CLOSE_TO_CALL" if result.too_close else result.status


def amount(gate: str, value: float | None, threshold: float | None = None) -> str:
    return "no value" if value is None else text.amount(value, GATES[gate].unit, threshold)


def gate_value(gate: str, result: GateResult) -> str:
    """The gate's value, with enough digits to show on which side of its threshold it lies."""
    return amount(gate, result.value, result.threshold)


def limit(gate: str, threshold: float) -> str:
    sign = "≤" if GATES[gate].goal == "min" else "≥"
    return f"{sign} {threshold:.10g}{'%' * (GATES[gate].unit == '%')}"


def qualifiers(judgement: Judgement) -> str:
    """Closed-set, loosened thresholds and waivers: these stand wherever the verdict does."""
    return judgement.headline.partition("; ")[2]


def headline(judgement: Judgement) -> str:
    return "; ".join(filter(None, [words(judgement.verdict), qualifiers(judgement)]))


def answer_badges(judgement: Judgement) -> None:
    """The three answers, for a horizontal container."""
    for name, part in PARTS.items():
        answer = judgement.summary[name]
        colour, icon = STYLES[answer]
        st.markdown(
            f":{colour}-badge[:material/{icon}: {part.title}: {words(answer)}]",
            help=f"{part.question} {_reason(judgement, name)}",
            width="content",
        )


def disclosures(judgement: Judgement, *, is_brief: bool = False) -> None:
    """Choices that no gate can see. The brief form is a badge, which moves nothing below it."""
    if not judgement.disclosures:
        return
    sentences = " ".join(map(advice, judgement.disclosures))
    if is_brief:
        label = plural(len(judgement.disclosures), "disclosure")
        st.markdown(f":blue-badge[:material/info: {label}]", help=sentences, width="content")
    else:
        st.caption(f":material/info: {sentences}")


def answer_cards(judgement: Judgement) -> None:
    for column, (name, part) in zip(
        st.columns(len(PARTS), border=True), PARTS.items(), strict=True
    ):
        with column.container(gap="xsmall", key=f"answer-{name}"):
            st.markdown(f"**{part.title}**&ensp;{badge(judgement.summary[name])}")
            st.markdown(part.question)
            st.caption(_reason(judgement, name))


def _reason(judgement: Judgement, part: str) -> str:
    """With each gate under the title that the pages give it."""
    return plain(GATE_IDS.sub(lambda id: GATES[id[0]].title, part_reason(judgement, part)))


def banner(judgement: Judgement, *, is_preview: bool = False, remark: str = "") -> None:
    colour, icon = STYLES[judgement.verdict]
    counts = Counter(state_of(result) for result in judgement.gates.values())
    tally = ", ".join(f"{counts[state]} {TALLY[state]}" for state in TALLY if counts[state])
    total, notes = len(judgement.gates), qualifiers(judgement)
    sentences = [
        f"All {total} gates pass." if counts["PASS"] == total else f"Of {total} gates: {tally}.",
        notes and f"**{plain(notes[0].upper() + notes[1:])}**.",
        remark,
    ]
    ALERTS[colour](
        " ".join(filter(None, sentences)),
        title=("Preview: " if is_preview else "Paper's verdict: ") + words(judgement.verdict),
        icon=f":material/{icon}:",
    )


def not_passing(judgement: Judgement) -> None:
    """Names the gates behind a verdict, on pages that do not list them all."""
    badges = []
    for name, result in judgement.gates.items():
        if result.status in ("FAIL", "NOT_CHECKED"):
            colour, icon = STYLES[state_of(result)]
            figure = "not checked" if result.value is None else gate_value(name, result)
            badges.append(f":{colour}-badge[:material/{icon}: {GATES[name].title} {figure}]")
    place = st.empty()  # Always there, so that what follows keeps its place and its state.
    if badges:
        place.markdown(" ".join(badges))


def run_header(card: DatasetCard, run: Run | None, *, has_verdict: bool = True) -> None:
    """What the page shows, and then its three answers and its verdict."""
    parts = [f"**{plain(card.name)}**"]
    if card.synthetic:
        parts.append(SYNTHETIC)
    if run and run.kind == "check":
        parts.append(":gray-badge[:material/rule: Their split, as given]")
    parts.append(f":gray[run {plain(run.run_id)}]" if run else ":gray[not sealed yet]")
    st.markdown("&ensp;".join(parts))
    if run and has_verdict:
        with st.container(horizontal=True, gap="xsmall", key="answers"):
            answer_badges(run.judgement)
            notes = qualifiers(run.judgement)
            noted = f"&ensp;:gray[{plain(notes)}]" if notes else ""
            st.markdown(
                f"&ensp;:small[:gray[Paper's verdict]] {badge(run.verdict)}{noted}", width="content"
            )
        disclosures(run.judgement)


def explanation(result: GateResult) -> None:
    """Why a gate did not pass, and what to try."""
    st.markdown(plain(result.reason))
    if result.waiver:
        st.caption(f"**Waived because:** {plain(result.waiver)}")
    elif result.advice and not result.too_close:
        st.caption(f"**What to try:** {advice(result.advice)}")
