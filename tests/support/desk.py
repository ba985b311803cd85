"""Small synthetic traffic for the tests of probes and hand-over."""

import numpy as np
import polars as pl

from splitproof.core import audit, bench, probe

DEVICES = 10
CLASSES = ("benign", "flood", "scan")
AWKWARD = ("<b>x", "![x](u)", "=1+1", "a_b%")


def traffic(seed=0, rows=2400):
    """Honest data: the class shifts four noisy features, and nothing else tells anything."""
    rng = np.random.default_rng(seed)
    label = rng.integers(len(CLASSES), size=rows)
    means = np.array([[0, 0, 0, 0], [2, 0, 2, 0], [0, 2, 0, 2]])[label]
    return pl.DataFrame(
        {
            **{f"f{i}": means[:, i] + rng.standard_normal(rows) for i in range(4)},
            "frame_length": rng.integers(60, 1500, rows),
            "host": [f"10.7.7.{100 + i}" for i in rng.integers(DEVICES, size=rows)],
            "label": np.array(CLASSES)[label],
        }
    )


def host_numbers(frame):
    return frame["host"].str.slice(-1).cast(int).to_numpy()


def class_numbers(frame):
    return frame["label"].cast(pl.Enum(CLASSES)).to_physical().to_numpy().astype(int)


def sealed(source, out, **options):
    """The drift guard is loose, since so few rows drift by chance."""
    defaults = {"label": "label", "guards": {"fdss": 0.3}}
    has_host = not isinstance(source, pl.DataFrame) or "host" in source.columns
    return audit(source, out, **defaults | ({"device": "host"} if has_host else {}) | options)


def awkward_run(folder):
    """A probed and benched run whose names are markup, and whose devices and file are addresses."""
    frame = traffic().rename(dict(zip(["f0", "f1", "f2", "f3"], AWKWARD, strict=True)))
    sender = pl.when(pl.col("label") == "scan").then(pl.lit("dc:a6:32:00:11:22")).otherwise("host")
    frame = frame.with_columns(host=sender, service=pl.lit("=2+2"))
    (folder / "data").mkdir()
    frame.head(1200).write_csv(folder / "data" / "10.7.7.1.csv")
    frame.tail(1200).with_columns(service=pl.lit("web")).write_csv(folder / "data" / "more.csv")
    run = sealed(
        folder / "data",
        folder / "run",
        families={"flood": "<b>x & \\input{x}"},
        guards={"fdss": 2, "dfdi": 1},
        thresholds={"fdss": 0.5},
        waivers={"class_support": f"See {folder}/notes.txt on 10.7.7.103"},
    )
    probe(run)
    bench(run, "logistic")
    return run
