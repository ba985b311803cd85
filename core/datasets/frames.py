"""Reads files as a stream of frames, none too large to hold."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

import polars as pl

from splitproof.core.datasets.cells import Shape, Tally, typed
from splitproof.core.reading.base import Head, LineCount, name_of
from splitproof.core.reading.formats import FORMATS, new_readers
from splitproof.core.reading.numbers import MISSING, NO_NUMBER, is_number

PART_CELLS = 10_000_000
PART_ROWS = 250_000
# Each column of each part has a fixed cost, so wide tables get larger parts.
WIDE_PART_CELLS, WIDE_PART_ROWS = 20_000_000, 50_000
PART_BYTES = 256 * 2**20


FILES_SAMPLED = 4


def part_rows(columns: int) -> int:
    wide = min(WIDE_PART_ROWS, WIDE_PART_CELLS // columns)
    return min(PART_ROWS, max(PART_CELLS // columns, wide))


class FrameReader:
    """Counts each file's rows and each column's cells as it goes."""

    def __init__(self, heads: Sequence[Head], shape: Shape) -> None:
        self._files = [(head, LineCount()) for head in heads]
        self._shape = shape
        self.counts = [count for _, count in self._files]
        self.tallies = {column: Tally() for column in shape.columns}

    def __iter__(self) -> Iterator[pl.DataFrame]:
        limit, readers = part_rows(len(self._shape.columns)), new_readers()
        for _, run in groupby(self._files, key=lambda file: _parse_key(file[0])):
            files = list(run)
            head = files[0][0]
            frames = readers[head.source.format].frames(files, self._shape.text, limit)
            give_kinds = partial(
                typed,
                shape=self._shape,
                decimal=head.decimal,
                name=name_of(files),
                tallies=self.tallies,
            )
            for _, alike in groupby(frames, key=lambda frame: frame.dtypes):
                yield from map(give_kinds, in_parts(alike, limit))


def _parse_key(head: Head) -> object:
    """Files with equal keys can be parsed together."""
    dialect = head.dialect and (head.dialect.separator, head.dialect.is_zeek)
    return head.source.format, head.columns, head.decimal, dialect


def in_parts(frames: Iterable[pl.DataFrame], limit: int) -> Iterator[pl.DataFrame]:
    """The same rows, in frames of about `limit` rows. It keeps no part that it has yielded."""
    waiting: list[pl.DataFrame] = []

    def release() -> Iterator[pl.DataFrame]:
        whole = pl.concat(waiting).rechunk()
        waiting.clear()
        return whole.iter_slices(-(-whole.height // max(1, round(whole.height / limit))))

    rows = size = 0
    for frame in frames:
        waiting.append(frame)
        rows, size = rows + frame.height, size + int(frame.estimated_size())
        del frame
        if rows >= limit or size > PART_BYTES:
            rows = size = 0
            yield from release()
    if rows:
        yield from release()


def guess_text_columns(heads: Sequence[Head], shape: Shape) -> tuple[str, ...]:
    """From a few rows. A wrong guess costs time and nothing else."""
    tallies = {column: Tally() for column in shape.columns if column not in shape.pinned}
    blank = {*MISSING, *NO_NUMBER, *shape.missing}
    for head in heads[:: -(-len(heads) // FILES_SAMPLED)]:
        sample = FORMATS[head.source.format]().sample(head, shape.pinned)
        for name in sample.keys() & tallies.keys():
            for cell, times in Counter(sample[name]).items():
                if cell.strip() not in blank:
                    tallies[name].add(*((times, 0) if is_number(cell) else (0, times)))
    return tuple(name for name in shape.columns if name not in tallies or tallies[name].is_text)
