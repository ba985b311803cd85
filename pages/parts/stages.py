"""The protocol's stages, and how a run fared in each."""

from dataclasses import dataclass

import streamlit as st

from splitproof.core.common.errors import listing
from splitproof.core.evidence.run import Run
from splitproof.core.gates.catalog import GATES
from splitproof.core.gates.gate import plural
from splitproof.pages.parts import verdict
from splitproof.pages.parts.text import plain, words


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
ROUTES = {
    "device_level": "Routed by device: new attacks on new devices",
    "row_level_fallback": "Routed by row: new attacks, not new devices",
    "none": "Not routed",
}
WORST_FIRST = ("FAIL", "NOT_CHECKED", "WAIVED", "PASS", "NOT_APPLICABLE")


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
    colour, icon = verdict.LOOKS[state]
    result = run.judgement.gates[name]
    figure = words(state).lower() if result.value is None else verdict.reading(name, result)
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
            ROUTES[zero_day.mode],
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
