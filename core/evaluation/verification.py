"""Holds a stored evaluation against its run and against its own predictions."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError, first_line
from splitproof.core.evaluation.dataset import (
    EVERY_SPLIT,
    Dataset,
    labelled,
    twin_numbers,
    usable_classes,
)
from splitproof.core.evaluation.experiment import RECORDS, Experiment
from splitproof.core.evaluation.results import EVALUATION_FILE, FOLDS_FILE, Evaluation, stored_folds
from splitproof.core.evaluation.scoring import Scorer
from splitproof.core.models.predictions import KEPT_TAGS
from splitproof.core.runs.contracts import differences
from splitproof.core.runs.run import Run
from splitproof.core.runs.samples import Samples
from splitproof.core.runs.store import load_result

KEY = "source_file", "source_row"


def evaluation_faults(run: Run, folder: Path) -> Iterator[str]:
    """Folds are read as stored and never drawn again, so a later numpy cannot change them."""
    try:
        evaluation = load_result(Evaluation, folder / EVALUATION_FILE)
        if evaluation.run_id != run.run_id:
            raise InputError("it belongs to another run")
        yield from _faults(run, evaluation)
    except (pl.exceptions.PolarsError, ValueError, LookupError) as error:
        yield f"{folder.name} does not fit its run: {first_line(error)}"


def _faults(run: Run, evaluation: Evaluation) -> Iterator[str]:
    stored = evaluation.read(FOLDS_FILE)
    frames = {(r.model, r.level): evaluation.read(r.predictions) for r in evaluation.results}
    held = next(iter(frames.values())).filter(holdout=True)
    rows = _rows_of(run, evaluation, pl.concat([stored.select(KEY), held.select(KEY)]))
    known, holdouts, labels, benign = labelled(rows, evaluation.task)
    if labels != evaluation.labels or not known.tags.select(KEY).equals(stored.select(KEY)):
        yield "its rows or labels are not the run's"
        return
    limit, counts = evaluation.settings.sample, evaluation.rows
    if len(rows) != counts["used"] or len(rows) < min(limit or np.inf, rows.weights.sum()) - 0.5:
        yield "it leaves out rows of the run"
    told_benign = None if benign is None else tuple(np.array(labels)[benign].tolist())
    totals = round(rows.weights.sum()), len(holdouts)
    if told_benign != evaluation.benign or totals != (counts["available"], counts["holdout"]):
        yield "its benign labels or row counts are not the run's"
    data = Dataset(run.card, known, holdouts, labels, benign, evaluation.features)
    experiments = {
        one.level: Experiment(data, stored_folds(stored, one.level), evaluation.settings)
        for one in evaluation.levels
    }
    for one in evaluation.levels:
        sizes = [fold.model_copy(update={"features": None}) for fold in one.folds]
        if sizes != list(experiments[one.level].summary().folds):
            yield f"its account of the folds at the level {one.level} is not that of {FOLDS_FILE}"
    scorer = Scorer(labels, benign, evaluation.task == "binary")
    for result in evaluation.results:
        frame, name = frames[result.model, result.level], result.predictions
        for column in (*KEPT_TAGS, *RECORDS):
            if not frame[column].equals(experiments[result.level].tags[column]):
                yield f"{column} in {name} does not follow from the run and the folds"
        fresh = scorer.score(frame, result.model, result.level)
        told = result.model_copy(update={"predictions": "", "cost": None})
        yield from differences(told, fresh, name.removesuffix(".parquet"))
    falls = [fall.model_dump() for fall in evaluation.falls]
    yield from differences(falls, [fall.model_dump() for fall in scorer.falls(frames)], "falls")


def _rows_of(run: Run, evaluation: Evaluation, keys: pl.DataFrame) -> Samples:
    """The run's rows at these keys, with the weights and twins that follow from the run."""
    files = {source.path: number << 40 for number, source in enumerate(run.card.sources)}
    number = pl.col(KEY[0]).replace_strict(files, return_dtype=pl.Int64) + pl.col(KEY[1])
    is_usable = pl.col("class").is_in(usable_classes(run.card))
    is_listed = number.is_in(keys.select(number).to_series().implode())
    signs_anew = list(evaluation.signed) != run.candidates
    rows = run.rows(
        EVERY_SPLIT, evaluation.signed if signs_anew else (), where=is_usable & is_listed
    )
    totals = {one.name: one.rows.total for one in run.measurements.split.classes}
    if set(rows.tags["class"].unique()) != set(usable_classes(run.card)):
        raise InputError("a class of the run is missing")
    tags = rows.tags.with_columns(
        holdout=pl.col("class").is_in(list(evaluation.settings.holdouts)),
        weight=pl.col("class").replace_strict(totals) / pl.len().over("class"),
        twin=twin_numbers(rows.values, evaluation.signed) if signs_anew else "twin",
    )
    return Samples(tags, pl.DataFrame())
