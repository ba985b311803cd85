"""Two runs side by side."""

import streamlit as st

from splitproof.cache import runs
from splitproof.core.common.errors import listing
from splitproof.core.evidence.run import Run
from splitproof.core.gates.catalog import GATES
from splitproof.pages.parts import url, verdict
from splitproof.pages.parts.runs import label, listed
from splitproof.pages.parts.text import option_labels, plain
from splitproof.pages.parts.whatif import bound


def compare(run: Run) -> None:
    others = {name: entry for name, entry in listed().items() if entry.path != run.path}
    if not others:
        st.caption("There is only one run. Change a setting on Split or Gates and seal another.")
        return
    names = list(others)
    start = names.index(asked) if (asked := url.get("versus")) in names else 0
    labels = option_labels({name: label(entry) for name, entry in others.items()})
    name = st.selectbox(
        "Compare with", names, start, labels.__getitem__, width=380, **bound("versus")
    )
    other = runs.opened(others[name])
    ours, theirs = _facts(run, other), _facts(other, run)
    st.table(
        {
            " ": [f"**{row}**" if ours[row] != theirs[row] else f":gray[{row}]" for row in ours],
            f"This run: {plain(run.path.name)}": list(ours.values()),
            f"Other run: {plain(other.path.name)}": list(theirs.values()),
        },
        border="horizontal",
    )
    st.caption("Rows that differ are in bold.")


def _facts(run: Run, other: Run) -> dict[str, str]:
    split, config, kept = run.measurements.split, run.config, run.measurements.retained
    guards = run.measurements.guards or ()
    alone = [name for name in kept if name not in other.measurements.retained]
    texts = {
        "Dataset": run.card.name + " (synthetic)" * run.card.synthetic,
        "Split": f"{split.kind}, seed {config.seed}" if run.kind == "audit" else "as given",
        "Holdouts": listing(run.holdouts) or "none",
        "Train / validation / test / quarantine": " / ".join(f"{n:,}" for _, n in split.rows),
        "Guards": ", ".join(f"{name} {value:g}" for name, value in guards) or "none",
        "Features kept": f"{len(kept):,}",
        "Kept only here": listing(alone) or "none",
    }
    qualified = f"{verdict.badge(run.verdict)} {plain(verdict.qualifiers(run.judgement))}"
    facts = {"Verdict": qualified} | {row: plain(text) for row, text in texts.items()}
    for name, result in run.judgement.gates.items():
        facts[GATES[name].title] = (
            f"{verdict.badge(verdict.state_of(result))}&ensp;{verdict.reading(name, result)}"
            f"&ensp;:gray[needs {verdict.limit(name, result.threshold)}]"
        )
    return facts
