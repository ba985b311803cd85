"""Writes a run's shards and its assignments."""

from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from splitproof.core.census.survey import part_spans
from splitproof.core.census.table import Part
from splitproof.core.common.files import file_sha256
from splitproof.core.common.parallel import stream
from splitproof.core.common.parquet import write_rows
from splitproof.core.common.progress import Progress
from splitproof.core.evidence import records
from splitproof.core.evidence.shards import ShardBuilder, feature_keys, retained_twin_share


def write_shards(
    draft: Path, builder: ShardBuilder, hashed: dict[str, str], progress: Progress
) -> dict[str, float]:
    """Writes the shards and the assignments, and returns the twin shares on retained features."""
    keys = np.zeros(len(builder.split_code), np.uint64)

    def emit(task: tuple[int, tuple[Part, slice]]) -> pl.DataFrame:
        number, (part, span) = task
        lines, features = builder.assignments(part, span), builder.features(part)
        keys[span] = feature_keys(features, part.rows)
        for split, shard in builder.shards(lines, features, span):
            name = records.shard_file(split, number)
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            write_rows(shard, draft / name)
            hashed[name] = file_sha256(draft / name)
        return lines

    tasks = list(enumerate(part_spans(builder.census.table)))
    pieces = (lines.to_arrow() for lines in stream(emit, tasks, "Writing shards", progress))
    first = next(pieces)
    repeating = ["source_file", "device", "class", "split", "reason"]
    with pq.ParquetWriter(
        draft / records.ASSIGNMENTS, first.schema, use_dictionary=repeating, write_statistics=False
    ) as writer:
        writer.write_table(first)
        for piece in pieces:
            writer.write_table(piece)
    return (
        retained_twin_share(builder.census, builder.split_code, keys)
        if builder.preprocessor.steps
        else {}
    )
