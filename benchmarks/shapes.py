"""Cold audits of awkward synthetic shapes beside a bare read: shapes.py [NAME] [--times N]

Each is about a gigabyte of CSV, or N times that.
"""

import argparse
import shutil
from functools import partial

import measuring
import numpy as np
import polars as pl
from bare import bare_read
from measuring import sized


def rows_of(rows, columns, seed, devices=100, continuous=0.5):
    """A fifth of the columns are honest; the rest shift with the device, and are dropped."""
    rng, rows = np.random.default_rng(seed), sized(rows)
    device, label = rng.integers(0, devices, rows), rng.integers(0, 8, rows)
    frame = {
        "device": "10." + pl.Series(device).cast(str),
        "label": pl.Series(["benign", *"abcdefg"]).gather(label),
    }
    for column in range(columns):
        values = (
            rng.gamma(2, 10, rows) + label * (column % 3) + (column % 5 > 0) * (device % 7) * 30
        )
        frame[f"f{column}"] = (
            values.round(5) if column < continuous * columns else values.astype(int) // 8
        )
    return pl.DataFrame(frame)


def repeated(seed):
    frame = rows_of(1_200_000, 130, seed)
    copies = frame.drop("device", "label")[
        np.random.default_rng(1).integers(0, frame.height // 10, frame.height)
    ]
    return frame.with_columns(copies)


def spoofed(seed):
    frame = rows_of(1_500_000, 130, seed)
    position = pl.int_range(pl.len())
    return frame.with_columns(
        pl.when(position % 3 == 0).then("device").otherwise("s" + position.cast(str))
    )


SHAPES = {
    "one huge file": (partial(rows_of, 2_400_000, 130), 1),
    "5,000 small files": (partial(rows_of, 1_200_000, 130), sized(5_000)),
    "1,000 columns": (partial(rows_of, 160_000, 1_000), 10),
    "a million spoofed devices": (spoofed, 10),
    "90% duplicates": (repeated, 10),
    "all columns continuous": (partial(rows_of, 900_000, 130, continuous=1), 10),
}


def write(make, files, times, folder):
    """Returns the number of rows."""
    folder.mkdir(parents=True)
    for seed in range(times):
        frame = make(seed)
        for number, piece in enumerate(frame.iter_slices(-(-frame.height // files))):
            with (folder / f"{number}.csv").open("ab") as file:
                piece.write_csv(file, include_header=seed == 0)
    return frame.height * times


def run(bench, wanted="", times=1):
    for name, (make, files) in SHAPES.items():
        if wanted not in name:
            continue
        folder = bench.fresh("shape")
        rows = write(make, files, times, data := folder / "data")
        bare = bare_read(bench, data)
        roles = ["--label", "label", "--device", "device"]
        audit = bench.splitproof(
            "audit", data, *roles, "--out", folder / "run", home=folder / "home"
        )
        stages = (folder / "run/logs/stages.json").read_text().split()
        bench.report(
            name,
            rows=rows,
            bare=bare,
            audit=audit,
            ratio=audit.seconds / bare.seconds,
            stages_began=" ".join(stages),
        )
        shutil.rmtree(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="")
    parser.add_argument("--times", type=int, default=1)
    asked = parser.parse_args()
    measuring.main(lambda bench: run(bench, asked.name, asked.times))
