"""Reads the answers of a model that was trained elsewhere."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.sheets import inert
from splitproof.core.common.text import listing
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.names import snake
from splitproof.core.datasets.profile import ReadOptions
from splitproof.core.datasets.taxonomy import class_name
from splitproof.core.models.predictions import Predictions
from splitproof.core.models.results import Task
from splitproof.core.models.scoring import SplitPredictions
from splitproof.core.models.task import TaskData
from splitproof.core.reading.formats import HeadReader
from splitproof.core.reading.frames import FrameReader, Schema
from splitproof.core.reading.sources import list_source
from splitproof.core.runs.samples import Samples

KEY = ["source_file", "source_row"]
NUMBERS = "score", "unknown_score"
FOLD, LEVEL = "fold", "level"
YES_OR_NO = {"0": 0, "false": 0, "normal": 0, "1": 1, "true": 1, "malicious": 1}


def read_predictions(file: Path, name: str, card: DatasetCard, data: TaskData) -> SplitPredictions:
    answers = PredictionsFile(file, card, data.labels, data.settings.task)
    optional = answers.if_complete(data.validation), answers.if_complete(data.twins)
    return SplitPredictions(name, 0, answers.on(data.test), *optional)


class PredictionsFile:
    def __init__(
        self,
        file: Path,
        card: DatasetCard,
        labels: Sequence[str],
        task: Task,
        needs_fold: bool = False,
    ) -> None:
        self.name, self._task = file.name, task
        self._rows = _read(file, card, labels, task, (FOLD, LEVEL) if needs_fold else ())
        if needs_fold and FOLD not in self._rows:
            raise InputError(f"{file.name} lacks the column fold: copy it from the exported folds.")

    def column(self, name: str, samples: Samples) -> pl.Series:
        return self._found(samples)[name]

    def distinct(self, name: str) -> list[str]:
        return self._rows[name].drop_nulls().unique().to_list() if name in self._rows else []

    def on(self, samples: Samples) -> Predictions:
        found = self._found(samples)
        if len(lacking := found.filter(pl.col("predicted").is_null())):
            raise InputError(
                f"{self.name} has no answer for {len(lacking):,} of {len(found):,} test "
                f"rows, such as row {lacking[0, KEY[1]]} of {lacking[0, KEY[0]]}. Scoring only "
                "some rows would bias the result."
            )
        numbers = {column: found[column].to_numpy() for column in NUMBERS if column in found}
        score, unknown = numbers.get("score"), numbers.get("unknown_score")
        if unknown is None and score is not None and self._task == "binary":
            unknown = np.minimum(score, 1 - score)
        named = {} if unknown is None else {"own": unknown}
        return Predictions(found["predicted"].to_numpy(), score=score, unknown=named)

    def if_complete(self, samples: Samples) -> Predictions | None:
        is_complete = len(samples) and not self._found(samples)["predicted"].has_nulls()
        return self.on(samples) if is_complete else None

    def _found(self, samples: Samples) -> pl.DataFrame:
        keys = samples.tags.select(pl.col(KEY[0]), pl.col(KEY[1]).cast(pl.Int64))
        return keys.join(self._rows, on=KEY, how="left", maintain_order="left")


def _read(
    file: Path, card: DatasetCard, labels: Sequence[str], task: Task, others: Sequence[str]
) -> pl.DataFrame:
    rows = _cells(file, others)
    rows = rows.select(column for column in rows if column.null_count() < len(rows))
    if KEY[0] not in rows and len(card.sources) == 1:
        rows = rows.with_columns(source_file=pl.lit(card.sources[0].path))
    needed = [*KEY, "score" if task == "binary" and "score" in rows else "predicted"]
    if missing := [column for column in needed if column not in rows]:
        raise InputError(
            f"{file.name} lacks {listing(missing)}: it needs source_file, source_row and "
            "predicted, and may have score and unknown_score."
        )
    for column in rows:
        if column.dtype == pl.Float64:
            _check_numbers(file, column)
    # Exported folds mark text that a spreadsheet would run, and answers keep the mark.
    paths = {inert(source.path): source.path for source in card.sources}
    rows = rows.cast({KEY[1]: pl.Int64}).with_columns(pl.col(KEY[0]).replace(paths))
    if "score" in rows and not rows["score"].is_between(0, 1).all():
        raise InputError(f"The scores in {file.name} must be attack probabilities, from 0 to 1.")
    if len(repeats := rows.filter(rows.select(KEY).is_duplicated())):
        raise InputError(
            f"{file.name} answers row {repeats[0, KEY[1]]} of {repeats[0, KEY[0]]} more than once."
        )
    if "predicted" not in rows:
        return rows.with_columns(predicted=(pl.col("score") > 0.5).cast(pl.Int64))
    return rows.with_columns(_codes(file, rows["predicted"], card, labels, task))


def _cells(file: Path, others: Sequence[str]) -> pl.DataFrame:
    """Through the datasets' reader, so that a file saved by a spreadsheet reads the same."""
    sources = list_source(file).sources
    head = HeadReader(ReadOptions()).read(sources[0]) if len(sources) == 1 else "not one table"
    if isinstance(head, str) or head.is_empty:
        raise InputError(f"{file.name} is {head if isinstance(head, str) else 'empty'}.")
    text = tuple(name for name in head.columns if snake(name) not in (KEY[1], FOLD, *NUMBERS))
    frames = list(FrameReader([head], Schema(head.columns, text, text, ())))
    if not frames:
        raise InputError(f"{file.name} is empty.")
    named = {snake(column.name): column for column in pl.concat(frames)}
    return pl.DataFrame({n: named[n] for n in (*KEY, "predicted", *NUMBERS, *others) if n in named})


def _check_numbers(file: Path, numbers: pl.Series) -> None:
    is_row = numbers.name == KEY[1]
    good = (numbers.is_between(0, 2**53) & (numbers % 1 == 0)) if is_row else numbers.is_finite()
    if len(bad := (~good.fill_null(False)).arg_true()):
        kind = "a row number from 0" if is_row else "a number"
        raise InputError(f"{numbers.name} is not {kind} in row {bad[0] + 1} of {file.name}.")


def _codes(
    file: Path, predicted: pl.Series, card: DatasetCard, labels: Sequence[str], task: Task
) -> pl.Series:
    codes = {
        s: n for n, label in enumerate(labels) for s in (class_name(label), inert(label), label)
    }
    classes = {entry.name: int(not entry.benign) for entry in card.classes}
    if task == "binary":
        codes = YES_OR_NO | classes | codes
    texts = predicted.cast(pl.String)
    found, names = {}, set()
    for text in texts.drop_nulls().unique().sort():
        spellings = text, class_name(text), class_name(text.replace(",", "."))
        name = next((one for one in spellings if one in codes), None)
        if name is None:
            raise InputError(
                f"{file.name} predicts {text!r}, which is not a label of the "
                f"{task} task: use {listing(labels, 12)}."
            )
        found[text] = codes[name]
        names.add(name)
    could_be_flags = task == "binary" and names <= YES_OR_NO.keys()
    if could_be_flags and (opposed := sorted(n for n in names if codes[n] != YES_OR_NO[n])):
        raise InputError(
            f"{file.name} predicts {opposed[0]!r}, which means one thing as a class of this "
            "dataset and the opposite as a yes or no: write benign and attack instead."
        )
    return texts.replace_strict(found, default=None, return_dtype=pl.Int64)
