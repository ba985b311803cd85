"""Small synthetic frames with known properties, and shortcuts for the engine's tests."""

import json
import subprocess
import sys

import numpy as np
import polars as pl

from splitproof.core import preview
from splitproof.core.common.files import file_sha256

ROLES = {"label": "label", "device": "device"}


def traffic(devices=20, rows=400, classes=("benign", "dos", "scan"), seed=0):
    """Clean data: each device sends the same mix, `size` tells the class, and no row repeats."""
    rng = np.random.default_rng(seed)
    label = np.tile(np.arange(rows) % len(classes), devices)
    return pl.DataFrame(
        {
            "device": np.repeat([f"d{n:02}" for n in range(devices)], rows),
            "label": np.array(classes)[label],
            "size": label * 10.0 + np.tile(np.arange(rows) // len(classes) % 2, devices),
            "noise": rng.permutation(len(label)) / len(label),
        }
    )


def from_counts(counts):
    """A frame with this many rows for each (device, class)."""
    pairs = [pair for pair, rows in counts.items() for _ in range(rows)]
    frame = pl.DataFrame(pairs, schema=["device", "label"], orient="row")
    return frame.with_columns(
        noise=pl.int_range(pl.len()) * 1.0 % 9973 + pl.int_range(pl.len()) / 1e5
    )


def previewed(frame, **options):
    return preview(frame, **{**ROLES, **options})


def gates_of(frame, **options):
    return previewed(frame, **options).judgement.gates


def assignments(run):
    return pl.read_parquet(run.path / "meta/assignments.parquet")


def device_splits(run):
    return dict(
        pl.read_csv(run.path / "tables/device_split_assignment.csv")["device", "split"].rows()
    )


def update_manifest(folder):
    """What a forger would do after an edit."""
    manifest = json.loads((folder / "manifest.json").read_text())
    files = (p for p in folder.rglob("*") if p.is_file() and p.name != "manifest.json")
    manifest["artifacts"] = {p.relative_to(folder).as_posix(): file_sha256(p) for p in files}
    (folder / "manifest.json").write_text(json.dumps(manifest))


def command(*arguments):
    return [sys.executable, "-P", "-m", "splitproof.core.cli", *map(str, arguments)]


def splitproof(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)
