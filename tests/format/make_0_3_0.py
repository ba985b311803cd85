"""How Splitproof 0.3.0 made release-0.3.0.zip from synthetic data. Never regenerate it."""

import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from splitproof.core import audit, bundle


def devices(seed=1):
    """Thirty devices of unequal size and mix, too many to try every assignment."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(8, 40, 30)
    label = np.concatenate([rng.choice(3, n, p=rng.dirichlet([1] * 3)) for n in sizes])
    label[: sizes[0]] = 3
    return pl.DataFrame(
        {
            "device": np.repeat([f"synthetic-{n:02}" for n in range(30)], sizes),
            "label": np.array(["benign", "dos", "scan", "xss"])[label],
            "size": label * 10 + rng.integers(0, 2, len(label)),
            "noise": rng.normal(size=len(label)).round(4),
        }
    )


def seal(folder, name, source, **options):
    run = audit(folder / source, folder / name, device="device", **options)
    bundle(run, folder / f"{name}.zip")


def main(folder):
    frame = devices()
    frame.write_csv(folder / "synthetic.csv")
    loose = {"guards": {"fdss": 2, "dfdi": 0.3}}
    seal(folder, "search", "synthetic.csv", label="label", holdout="xss", **loose)
    seal(folder, "random", "synthetic.csv", label="label", split="random", **loose)
    # 0.3.0 read this column backwards, and `89.877` among these integers as a decimal.
    flag = (pl.col("label") == "benign").cast(int).alias("benign")
    frame.with_columns(flag).drop("label").write_csv(folder / "synthetic-flag.csv")
    seal(folder, "flag", "synthetic-flag.csv", label="benign", **loose)
    sizes = pl.Series(
        "size", [f"{n}.877" if n % 7 == 3 else str(n) for n in range(1, len(frame) + 1)]
    )
    points = frame.with_columns(sizes, (pl.col("noise") * 100).cast(int))
    points.write_csv(folder / "synthetic-points.csv", separator=";")
    seal(folder, "points", "synthetic-points.csv", label="label", **loose)
    # As a numpy with another stream would have sealed it.
    with patch("numpy.random.default_rng", lambda seed: np.random.Generator(np.random.SFC64(seed))):
        seal(folder, "other-stream", "synthetic.csv", label="label", holdout="xss", **loose)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
        shutil.make_archive(sys.argv[1], "zip", scratch)
