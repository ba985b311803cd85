"""What the pages of results share: choosing models, picking a stored result, score tables."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import streamlit as st

from splitproof.cache.jobs import Job
from splitproof.core.models.results import BenchSettings, Failure
from splitproof.core.models.tables import Rows
from splitproof.core.models.zoo import MODELS, title
from splitproof.core.runs.store import NamedResult
from splitproof.pages.parts import show, url
from splitproof.pages.parts.commands import Words
from splitproof.pages.parts.text import advice, option_labels, plain

COLUMNS_THAT_FIT = 9
EXPLANATIONS = {
    "Accuracy": "The share of rows with the right answer.",
    "Precision": "The share of alerts that are right.",
    "Recall": "The share of attacks that are found.",
    "F1": "The harmonic mean of precision and recall.",
    "Macro-F1": "F1 averaged over the classes in the truth, so that rare ones count in full.",
    "MCC": "The correlation of answers and truth. A constant answer scores 0.",
    "ROC-AUC": "The chance that an attack scores above a benign row.",
    "PR-AUC": "Precision averaged over all levels of recall.",
    "Open-set AUROC": "The chance that a holdout row looks less familiar than a known one.",
    "Open-set AUPRC": "Average precision in finding the holdout rows.",
    "FPR at 95% TPR": "The known rows rejected on the way to finding 95% of holdout rows.",
    "AUROC": "The chance that one of these rows looks less familiar than a known one.",
    "AUPRC": "Average precision in finding these rows among the known ones.",
    "Called unknown": "The share above the level that rejects 5% of validation rows.",
    "Called attack": "The share that the model's own answer did not call benign.",
    "Caught at this threshold": "The share whose attack score is above the chosen threshold.",
    "With twins put back": "Macro-F1 with the quarantined test twins counted again.",
    "With twins": "Macro-F1 with the rows that have a twin in training counted too.",
    "False alarms": "The share of benign rows that raised an alert.",
    "Holm p": "The chance of such a gap between equal models, corrected for all the pairs.",
}


def model_words(default: tuple[str, ...], with_ablation: bool = False) -> Words:
    chosen = st.multiselect("Models", MODELS, default, format_func=title)
    if with_ablation and st.checkbox("Add the hybrid's five ablation variants"):
        chosen = [*chosen, "ablation"]
    return [word for name in chosen for word in ("--model", name)]


def size_words() -> Words:
    defaults = BenchSettings()
    left, right = st.columns(2)
    sample = left.number_input(
        "Rows to sample", 0, None, defaults.sample, 10_000, help="0 uses every row."
    )
    epochs = right.number_input(
        "Most epochs", 1, None, defaults.epochs, help="Deep models stop sooner if they stall."
    )
    changed = [("--sample", sample, defaults.sample), ("--epochs", epochs, defaults.epochs)]
    return [word for flag, value, usual in changed if value != usual for word in (flag, value)]


def pick_stored[Kind: NamedResult](
    name: str, label: str, stored: Sequence[Kind], describe: Callable[[Kind], str], job: Job | None
) -> Kind:
    """The one in the URL, else the newest. A job that ends in this session takes over."""
    by_id, watched = {one.id: one for one in reversed(stored)}, f"watching:{name}"
    if job and job.state == "running":
        st.session_state[watched] = job.id
    elif job and st.session_state.pop(watched, None) == job.id and job.state == "done":
        url.change({name: job.result["id"]})
    ids = list(dict.fromkeys(one.id for one in stored))

    def caption(key: str) -> str:
        made = datetime.fromisoformat(by_id[key].created).astimezone()
        return f"{describe(by_id[key])} · {made:%d %b %H:%M:%S}"

    start = ids.index(wanted) if (wanted := url.get(name)) in ids else 0
    key = url.widget_key(f"{name}:{ids[0]}")
    labels = option_labels({one: caption(one) for one in ids})
    chosen = st.selectbox(label, ids, start, labels.__getitem__, key)
    url.put(name, None if chosen == ids[0] else chosen)
    return by_id[chosen]


def pick_model(names: Sequence[str], key: str) -> str:
    labels = option_labels({name: title(name) for name in names})
    return st.selectbox("Model", names, format_func=labels.__getitem__, key=key)


def score_table(rows: Rows) -> None:
    columns: dict[str, Any] = {
        heading: st.column_config.NumberColumn(format="%.4f", help=EXPLANATIONS.get(heading))
        for row in rows
        for heading, value in row.items()
        if isinstance(value, float)
    }
    filled = {heading for row in rows for heading, value in row.items() if value is not None}
    rows = [{heading: row[heading] for heading in row if heading in filled} for row in rows]
    if rows and len(rows[0]) > COLUMNS_THAT_FIT:  # It scrolls, with the names kept in sight.
        columns.setdefault(next(iter(rows[0])), st.column_config.Column(pinned=True))
    show.table(rows, column_config=columns, height="content" if len(rows) <= 16 else "auto")


def caveats(notes: Sequence[str], failures: Sequence[Failure]) -> None:
    for failure in failures:
        st.error(advice(failure.message), title=f"{plain(title(failure.model))} failed")
    if notes:
        st.caption("\n".join(f"- {advice(note)}" for note in notes))
