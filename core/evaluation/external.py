"""Models in other languages: the folds go out as files, and predictions come back."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.common.sheets import inert
from splitproof.core.evaluation.experiment import Experiment
from splitproof.core.models.external import KEY, PredictionsFile
from splitproof.core.runs.manifest import sealed_folder
from splitproof.core.runs.samples import Samples


def write_folds(experiments: Sequence[Experiment], out: Path) -> None:
    """`features.parquet` and `features.csv`, and for each level a file with the same rows."""
    data = experiments[0].data
    rows = Samples.concat([data.known, data.holdouts])
    features = rows.only(data.features).values
    with sealed_folder(out, kind="folds") as draft:
        features.write_parquet(draft / "features.parquet")
        _write_csv(features, draft / "features.csv")
        for experiment in experiments:
            folds, held = experiment.folds, experiment.tags.filter(holdout=True)["fold"]
            never = np.zeros(len(held), bool)
            lines = rows.tags.select(
                *KEY,
                level=pl.lit(folds.level),
                label="truth",
                weight="weight",
                fold=np.concatenate([folds.fold, held]),
                **{
                    f"train_{k}": np.r_[folds.train(k), never].astype(int)
                    for k in range(folds.count)
                },
            )
            _write_csv(lines, draft / f"{folds.level}.csv")


def read_answers(file: PredictionsFile, experiment: Experiment) -> pl.DataFrame:
    """The predictions file of a model that says which fold answered each row."""
    tested = Samples(experiment.tags, pl.DataFrame())
    predictions, claimed = file.on(tested), file.column("fold", tested)
    if wrong := int((claimed != experiment.tags["fold"]).sum()):
        raise InputError(
            f"{file.name} puts {wrong:,} rows in other folds than the level "
            f"{experiment.folds.level} does: give the options that wrote the folds."
        )
    return experiment.frame(predictions)


def _write_csv(rows: pl.DataFrame, path: Path) -> None:
    """Text is made inert for spreadsheets, once for each distinct value."""
    columns = [
        column.replace({text: inert(text) for text in column.drop_nulls().unique()})
        if column.dtype == pl.String
        else column
        for column in rows.get_columns()
    ]
    pl.DataFrame([column.alias(str(inert(column.name))) for column in columns]).write_csv(path)
