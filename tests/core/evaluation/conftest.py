import numpy as np
import polars as pl
import pytest
from models import KNOWN, traffic

from splitproof.core import audit, evaluate


@pytest.fixture(scope="session")
def rows():
    """Synthetic traffic with repeated rows, a class from one device, a time and two files."""
    base = traffic(1200, 0, (*KNOWN, "distant"), devices=12)
    lone = traffic(200, 1, ["lookalike"], devices=1).with_columns(pl.col("depth") - 5)
    copies = base.filter(label="flood").head(60).with_columns(pl.col("device").reverse())
    frame = pl.concat([base, lone, copies])
    return frame.with_columns(timestamp=1.7e9 + np.random.default_rng(0).permutation(len(frame)))


@pytest.fixture(scope="session")
def run(rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("folds")
    (folder / "data").mkdir()
    for name, part in ("monday", rows[::2]), ("tuesday", rows[1::2]):
        part.write_csv(folder / "data" / f"{name}.csv")
    return audit(folder / "data", folder / "run", holdout="distant")


@pytest.fixture(scope="session")
def evaluation(run):
    return evaluate(run, "logistic")
