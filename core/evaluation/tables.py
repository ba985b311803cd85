"""An evaluation as rows with readable headings, for the terminal, the page and reports."""

from splitproof.core.common.text import span
from splitproof.core.evaluation.results import Evaluation, LevelResult
from splitproof.core.models.tables import Rows


def level_rows(evaluation: Evaluation, model: str) -> Rows:
    has_alerts = evaluation.benign is not None
    return [
        {
            "Level": one.level,
            "Macro-F1": one.metrics["macro_f1"],
            "95% interval": span(one.intervals.get("macro_f1")),
            "With twins": one.with_twins["macro_f1"],
            **({"False alarms": one.metrics["false_alarm_rate"]} if has_alerts else {}),
            "Scored rows": one.scored_rows,
        }
        for one in evaluation.results
        if one.model == model
    ]


def class_rows(result: LevelResult) -> Rows:
    return [
        {
            "Class": name,
            "Level": one.level if one.is_proven else "unproven",
            "Scored rows": one.scored_rows,
            "Precision": one.precision,
            "Recall": one.recall,
            "F1": one.f1,
            "F1's interval": span(one.intervals.get("f1")),
        }
        for name, one in result.classes.items()
    ]
