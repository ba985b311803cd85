"""Downloads for a run or a cross-dataset study. Each file is made when its button is pressed."""

from collections.abc import Callable

import streamlit as st

from splitproof.cache.jobs import Command
from splitproof.core.common.files import fingerprint
from splitproof.core.common.workspace import workspace
from splitproof.core.evaluation.results import Evaluation
from splitproof.core.reports.document import Document, as_html
from splitproof.core.reports.output import zipped
from splitproof.core.reports.paper import paper_files
from splitproof.core.runs.run import Run
from splitproof.core.transfer.results import Cross
from splitproof.pages.parts import show
from splitproof.pages.parts.access import is_visitor
from splitproof.pages.parts.job_panel import job_button

_SPLIT_FORMATS = {"parquet": "Parquet", "csv": "CSV", "numpy": "NumPy"}


def download_panel(result: Run | Cross, evaluation: Evaluation | None = None) -> None:
    """With one of the run's evaluations, the report, tables and figures are of that alone."""
    subject = evaluation or result
    name = f"splitproof-{result.run_id if isinstance(result, Run) else result.id}"
    keep = not is_visitor() and st.toggle(
        "Keep device names and addresses",
        key=f"keep:{name}",
        help="Otherwise each becomes a stable alias. Local paths are always left out.",
    )

    def document() -> Document:
        from splitproof.core.reports.report import build_document

        return build_document(subject, keep_addresses=keep)

    def paper(*formats: str) -> Callable[[], bytes]:
        return lambda: zipped(paper_files(document(), formats))

    offers = [
        (
            "Report",
            "One HTML file that opens offline and prints.",
            ".html",
            lambda: as_html(document()).encode(),
        ),
        (
            "LaTeX tables",
            "Every table, also as CSV, and the methods paragraph.",
            "-latex.zip",
            paper("latex", "tables"),
        ),
        ("Figures", "Every figure as SVG and PNG.", "-figures.zip", paper("svg", "png")),
    ]
    if isinstance(result, Run):
        explanation = "Lets anyone with the data rebuild the split."
        offers.insert(
            1, ("Evidence bundle", explanation, "-bundle.zip", lambda: _bundle(result, keep))
        )
    for column, (label, explanation, suffix, make) in zip(
        st.columns(len(offers)), offers, strict=True
    ):
        with column:
            st.download_button(
                label,
                make,
                name + suffix,
                on_click="ignore",
                icon=":material/download:",
                width="stretch",
            )
            st.caption(explanation)
    methods = st.expander("Methods paragraph", icon=":material/article:", on_change="rerun")
    if methods.open:
        methods.code(document().methods, language=None, wrap_lines=True)
    flags: list[str] = ["--keep-addresses"] * keep
    commands = [("report", subject.path, "report.html"), ("export", subject.path, "paper")]
    if isinstance(result, Run):
        commands.append(("bundle", result.path, "bundle.zip"))
    show.command(*([word, str(path), "--out", out, *flags] for word, path, out in commands))
    if isinstance(result, Run) and not evaluation and not is_visitor():
        _splits(result)


def _bundle(run: Run, keep_addresses: bool) -> bytes:
    from splitproof.core.reports.bundle import bundle_bytes

    return bundle_bytes(run, keep_addresses=keep_addresses)


def _splits(run: Run) -> None:
    """Splits can be larger than memory, so a job writes them to disk instead of the browser."""
    show.section(
        "The splits", "Train, validation and test for your own code. These hold traffic rows."
    )
    with st.container(horizontal=True, gap="large"):
        format = st.segmented_control(
            "Format",
            list(_SPLIT_FORMATS),
            default="parquet",
            required=True,
            format_func=_SPLIT_FORMATS.__getitem__,
        )
        options = ["retained", "all"] if run.retained else ["all"]
        features = st.segmented_control(
            "Features", options, default=options[0], required=True, format_func=str.capitalize
        )
    # The id names only sources and settings, which another version may have split otherwise.
    mark = fingerprint(run.manifest.artifacts)[:8]
    out = workspace("exports") / f"{run.run_id}-{mark}-{format}-{features}"
    if out.exists():
        st.caption("The files are in this folder:")
        st.code(str(out / str(format)), language=None, wrap_lines=True)
    else:
        words: Command = [
            "export",
            run.path,
            "--out",
            out,
            "--format",
            format,
            "--features",
            features,
        ]
        job_button("Write the splits", f"export:{out}", words)
