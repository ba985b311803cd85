"""The form that starts a bench."""

from pathlib import Path
from typing import get_args

import streamlit as st
from xxhash import xxh3_128_hexdigest

from splitproof.cache.jobs import Job
from splitproof.core.common.files import atomic_file
from splitproof.core.common.text import words
from splitproof.core.common.workspace import workspace
from splitproof.core.models.results import BenchSettings, Task
from splitproof.core.models.task import default_features
from splitproof.core.models.zoo import GROUPS, MODELS, title
from splitproof.core.runs.run import Run
from splitproof.pages.parts.commands import Words
from splitproof.pages.parts.job_panel import job_button

SWITCHES = {
    "--tune": ("Grid search", "Five folds inside train, by device. For the classical models."),
    "--balanced": ("Class weights", "Rare classes count as much as common ones in training."),
    "--rotate": ("Rotate devices", "Also tests on each fold of devices in turn."),
    "--leave-family-out": ("Leave a family out", "Also treats each attack family as unknown."),
}


def form(run: Run, is_first: bool) -> Job | None:
    with st.expander("Choose models to train", expanded=is_first, icon=":material/tune:"):
        models = model_words(GROUPS["classical"], with_ablation=True)
        options = _task_words(run) + size_words()
        options += _switches(run)
        own = _own_predictions()
    command = ["bench", run.path, *models, *options, *own]
    return job_button("Train models", f"bench:{run.path}", command, disabled=not (models or own))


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


def _task_words(run: Run) -> Words:
    counts = {"retained": len(run.retained), "all": len(run.candidates)}
    has_too_few = default_features(run)[0] == "all"
    first, second, third = st.columns(3)
    about = "What a model names: benign or attack, or a row's family, class, policy or device."
    task = first.selectbox("Task", get_args(Task), format_func=words, help=about)
    features = second.selectbox(
        "Features",
        counts,
        int(has_too_few),
        format_func=lambda name: f"{words(name)} ({counts[name]})",
        help="The run's verdict covers the retained features. The others may leak.",
    )
    seeds = third.number_input("Seeds", 1, 100, 1)
    if has_too_few:
        st.caption("This run retained too little to learn from, so all features are suggested.")
    repeats: Words = ["--seeds", seeds] if seeds > 1 else []
    return ["--task", task, "--features", features, *repeats]


def _switches(run: Run) -> Words:
    with st.container(horizontal=True, gap="medium"):
        flags: Words = [flag for flag, (text, why) in SWITCHES.items() if st.toggle(text, help=why)]
        lacks_validation = not run.measurements.split.rows.validation
        why = "Training needs validation rows. In a run without any, part of train stands in."
        if st.toggle("Borrow validation", lacks_validation, help=why):
            flags.append("--borrow-validation")
    return flags


def _own_predictions() -> Words:
    upload = st.file_uploader(
        "Or score a model that was trained elsewhere",
        ["csv", "parquet"],
        help="A row for each test row, with source_file, source_row, predicted and maybe score.",
    )
    if upload is None:
        return []
    folder = workspace("predictions", xxh3_128_hexdigest(upload.getbuffer()))
    stem = "".join(c if c.isalnum() else "-" for c in Path(upload.name).stem)[:60]
    file = folder / f"{stem}{'.parquet' if upload.name.lower().endswith('.parquet') else '.csv'}"
    if not file.exists():
        with atomic_file(file) as draft:
            draft.write_bytes(upload.getbuffer())
    return ["--predictions", file]
