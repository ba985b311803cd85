import numpy as np
import polars as pl
import pytest

from splitproof.core.common.parallel import each
from splitproof.core.datasets import columns
from splitproof.core.datasets.loading import load_table
from splitproof.core.reading import frames


@pytest.fixture(scope="module")
def stored():
    """Each part has words of its own, so their codes must be brought together."""
    rng = np.random.default_rng(0)
    words = [None if n % 7 == 0 else f"w{rng.integers(n // 50, n // 50 + 3)}" for n in range(400)]
    numbers = {f"n{n}": pl.Series(rng.normal(size=400)).scatter([3, 390], None) for n in range(6)}
    frame = pl.DataFrame({"label": ["benign", "dos"] * 200, "word": words, **numbers})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames, "PART_ROWS", 50)
        return frame, load_table(frame)


@pytest.mark.parametrize("descriptors", [0, 3, 100])
@pytest.mark.parametrize("size", [0, 5, 400])
def test_chosen_rows_come_in_the_order_asked_for(stored, monkeypatch, descriptors, size):
    frame, table = stored
    assert len(table.parts) == 8
    monkeypatch.setattr(columns, "_spare_descriptors", lambda: descriptors)
    rows = np.random.default_rng(size).permutation(400)[:size]
    rows[: size // 2].sort()
    read = columns.ColumnReader(table, rows)

    def as_read(name):
        column = read(name)
        values = pl.Series(column.values).fill_nan(None)
        if column.categories is not None:
            values = column.categories.gather(values.cast(pl.UInt32))
        return values.to_list()

    names = frame.columns[1:]
    assert each(as_read, names, threads=3) == [frame[name].gather(rows).to_list() for name in names]
