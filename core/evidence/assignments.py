"""meta/assignments.parquet: one line per input row, saying where it went and why."""

from pathlib import Path

import numpy as np
import polars as pl

from splitproof.core.census.columns import positions_in
from splitproof.core.census.index import RowIndex
from splitproof.core.census.twins import ALONE
from splitproof.core.splits.places import QUARANTINE, QUARANTINE_REASONS, SPLIT_CODES, SPLITS, TRAIN

POSITION = ("source_file", "source_row")
SPLIT_NAMES = pl.Series([*SPLITS, *[QUARANTINE] * len(QUARANTINE_REASONS)])
REASONS = pl.Series([*["assigned"] * len(SPLITS), *QUARANTINE_REASONS.values(), "holdout"])
TAG_TYPES = {
    "source_file": pl.String,
    "source_row": pl.Int64,
    "device": pl.String,
    "class": pl.String,
}


def twins_in_train(index: RowIndex, split_code: np.ndarray) -> np.ndarray:
    """Per twin number, whether train holds one. Indexing with ALONE gives False."""
    is_present = np.zeros(int(index.twin.max()) + 2, bool)
    is_present[index.twin[split_code == TRAIN]] = True
    is_present[ALONE] = False
    return is_present


def assignment_rows(
    tags: Path,
    split_code: np.ndarray,
    twin: np.ndarray,
    in_train: np.ndarray,
    holdouts: tuple[str, ...],
) -> pl.DataFrame:
    """The lines for one part."""
    frame = pl.read_parquet(tags, columns=list(TAG_TYPES), glob=False)
    frame = frame.select(pl.col(name).cast(kind) for name, kind in TAG_TYPES.items())
    is_holdout = frame["class"].is_in(list(holdouts)).to_numpy()
    return frame.with_columns(
        split=SPLIT_NAMES.gather(split_code),
        reason=REASONS.gather(np.where(is_holdout, SPLIT_CODES, split_code)),
        twin=pl.Series(twin),
        train_twin=pl.Series(in_train[twin] & (split_code != TRAIN)),
    )


def read_span(path: Path, span: slice, *columns: str) -> pl.DataFrame:
    lines = pl.scan_parquet(path, glob=False).slice(span.start, span.stop - span.start)
    return (lines.select(columns) if columns else lines).collect()


def places_of(lines: pl.DataFrame) -> np.ndarray:
    """Back from `split` and `reason` to split codes."""
    name = pl.when(pl.col("split") == QUARANTINE).then("reason").otherwise("split")
    split_code = positions_in([*SPLITS, *QUARANTINE_REASONS.values()], name)
    return lines.select(split_code.cast(pl.Int8)).to_series().to_numpy()
