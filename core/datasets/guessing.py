"""Guesses which columns are text from a few rows. A wrong guess costs time and nothing else."""

from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from splitproof.core.datasets.cells import Shape, Tally
from splitproof.core.datasets.dialect import ZEEK_GAP, Dialect, split_line
from splitproof.core.datasets.heads import Head, reading_parquet, scan_parquet
from splitproof.core.datasets.numbers import MISSING, NO_NUMBER, is_number
from splitproof.core.datasets.streams import text_blocks

FILES_SAMPLED = 4
SAMPLE_BYTES = 2**16
SAMPLE_LINES = 100
PARQUET_ROWS = 250_000


def text_columns(heads: Sequence[Head], shape: Shape) -> tuple[str, ...]:
    tallies = {column: Tally() for column in shape.columns if column not in shape.pinned}
    blank = {*MISSING, *NO_NUMBER, *shape.missing}
    for head in heads[:: -(-len(heads) // FILES_SAMPLED)]:
        sample = _lines(head, head.dialect) if head.dialect else _strings(head, shape)
        for name in sample.keys() & tallies.keys():
            for cell, times in Counter(sample[name]).items():
                if cell.strip() not in blank:
                    tallies[name].add(*((times, 0) if is_number(cell) else (0, times)))
    return tuple(name for name in shape.columns if name not in tallies or tallies[name].is_text)


def _lines(head: Head, dialect: Dialect) -> Mapping[str, Sequence[str]]:
    block = next(text_blocks(head.source, head.encoding, SAMPLE_BYTES), b"").decode()
    lines = (block.replace(ZEEK_GAP, "\t") if dialect.has_gaps else block).split("\n")
    header = lines[dialect.lines_above - 1]
    lines = [one for one in lines[dialect.lines_above :] if one != header and one[:1] != "#"]
    rows = [split_line(line, dialect.separator) for line in lines[:SAMPLE_LINES]]
    whole = [row for row in rows if len(row) == len(head.columns)]
    return dict(zip(head.columns, zip(*whole, strict=True), strict=False))


def _strings(head: Head, shape: Shape) -> Mapping[str, Sequence[str]]:
    with reading_parquet(head.source):
        scan = scan_parquet(head.source)
        wanted = [
            pl.nth(place)
            .cast(pl.String)
            .drop_nulls()
            .unique(maintain_order=True)
            .head(SAMPLE_LINES)
            .implode()
            .alias(name)
            for place, (name, kind) in enumerate(
                zip(head.columns, scan.collect_schema().dtypes(), strict=True)
            )
            if name not in shape.pinned
            and kind in (pl.String, pl.Categorical, pl.Datetime, pl.Date)
        ]
        return scan.head(PARQUET_ROWS).select(wanted).collect().row(0, named=True) if wanted else {}
