"""One table across the evaluations of several datasets."""

from collections import Counter
from collections.abc import Sequence

from splitproof.core.common.text import listing
from splitproof.core.evaluation.results import Evaluation, LevelResult
from splitproof.core.gates.verdict import PARTS
from splitproof.core.models.tables import Rows
from splitproof.core.reports.document import Document, Section, Table
from splitproof.core.reports.evaluation import (
    USUAL_AND_HONEST,
    conditions,
    evaluation_count,
    evaluation_methods,
    headline_rows,
)
from splitproof.core.reports.results import exceptions
from splitproof.core.runs.run import Run


def comparison_document(pairs: Sequence[tuple[Run, Evaluation]]) -> Document:
    """A row for each model of each evaluation, and apart from them each run's own answers."""
    runs = {run.run_id: run for run, _ in pairs}
    namesakes = Counter(run.card.name for run in runs.values())
    names = {
        key: run.card.name
        + f" {key}" * (namesakes[run.card.name] > 1)
        + " (synthetic)" * run.card.synthetic
        for key, run in runs.items()
    }
    scores: Rows = [
        {"Dataset": names[run.run_id], "Task": evaluation.task} | row
        for run, evaluation in pairs
        for row in headline_rows(evaluation)
    ]
    settings = [
        sentence
        for run, evaluation in pairs
        for shown in [sum(other.run_id == run.run_id for other, _ in pairs)]
        for sentence in (
            conditions(run, evaluation, _quoted(evaluation)),
            *evaluation_count(run, shown),
        )
    ]
    answers = [
        {"Dataset": names[key]}
        | {PARTS[part].title: answer.replace("_", " ") for part, answer in run.judgement.summary}
        | {"Verdict": run.verdict.replace("_", " ")}
        for key, run in runs.items()
    ]
    lenient = [f"{names[key]}: {one}" for key, run in runs.items() for one in exceptions(run)]
    of_splits = (
        "The three answers and the verdict on each run's own train, validation and test split. "
        "They do not apply to the folds of the evaluations."
    )
    tables = (
        Table.from_rows(
            "datasets",
            f"Scores on each dataset. {USUAL_AND_HONEST} False alarms are the share of benign "
            f"rows that raised an alert at that level. {' '.join(settings)}",
            scores,
        ),
        Table.from_rows("summary", " ".join([of_splits, *lenient]), answers),
    )
    return Document(
        title="Evaluation across datasets",
        subtitle=listing(names.values()),
        verdict=None,
        summary=USUAL_AND_HONEST,
        caveats=(),
        key_figures={},
        sections=(Section(title="Datasets", items=tables),),
        methods="\n\n".join(text for run, one in pairs for text in evaluation_methods(run, [one])),
    )


def _quoted(evaluation: Evaluation) -> list[LevelResult]:
    """The results that the table takes a figure from."""
    usual = [one for one in evaluation.results if one.level == "random"]
    return [*map(evaluation.headline, evaluation.models), *usual]
