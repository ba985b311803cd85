"""Kills `audit`, `bench` and `cross` at random moments: python benchmarks/kills.py [KILLS [SEED]]

After each kill, whatever looks sealed must verify, and a retry must give the undisturbed result.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections import Counter

import measuring
import polars as pl

from splitproof import core

TIMED = ("seconds", "latency", "created", "path", "predictions")


def results_in(folder):
    """What a sealed result says, apart from how long it took."""

    def untimed(pairs):
        return {key: value for key, value in pairs if not any(word in key for word in TIMED)}

    files = (
        p
        for p in sorted(folder.rglob("*"))
        if p.parent.name != "logs" and p.name != "manifest.json"
    )
    return {
        str(path.relative_to(folder)): json.loads(path.read_text(), object_pairs_hook=untimed)
        if path.suffix == ".json"
        else pl.read_parquet(path).write_csv()
        for path in files
        if path.suffix in (".json", ".parquet") and path.name != "dataset.json"
    }


def run(bench, kills=200, seed=0):
    corpora = core.demo(bench.fresh(), 3_000, only=["bot-iot", "ciciot2023"])
    data, other = corpora["bot-iot"], corpora["ciciot2023"]
    template = core.audit(data, bench.fresh()).path
    jobs = {
        "audit": (lambda out: ["audit", data, "--out", out], lambda out: core.audit(data, out)),
        "bench": (
            lambda out: ["bench", out, "--model", "lightgbm", "--features", "all"],
            lambda out: core.bench(out, ["lightgbm"], features="all"),
        ),
        "cross": (
            lambda out: ["cross", data, other, "--out", out],
            lambda out: core.cross([data, other], out=out),
        ),
    }

    def start(name):
        place = bench.fresh("kill")
        os.environ["SPLITPROOF_HOME"] = str(place / "home")
        if name == "bench":
            shutil.copytree(template, place / "out")
        command = [sys.executable, "-P", "-m", "splitproof.core.cli", *jobs[name][0](place / "out")]
        return place / "out", subprocess.Popen(command, stdout=subprocess.DEVNULL)

    def sealed(name, out):
        return [*out.glob("models/[!.]*")] if name == "bench" else [out] * out.exists()

    expected, seconds = {}, {}
    for name in jobs:
        out, job = start(name)
        seconds[name], _ = bench.call(job.wait)
        expected[name] = results_in(*sealed(name, out))

    rng, outcomes, killed = random.Random(seed), Counter(), 0
    while killed < kills:
        name = list(jobs)[killed % len(jobs)]
        out, job = start(name)
        time.sleep(rng.uniform(0, seconds[name]))
        job.kill()
        if job.wait() < 0:
            killed += 1
            outcomes[f"{name}, {'after' if sealed(name, out) else 'before'} sealing"] += 1
            if not sealed(name, out):
                jobs[name][1](out)
            assert core.verify(out).intact, f"{name} left {out} damaged"
            assert results_in(*sealed(name, out)) == expected[name], f"{name} differs in {out}"
        shutil.rmtree(out.parent)
    bench.report(f"{killed} kills, none damaging", **dict(sorted(outcomes.items())))


if __name__ == "__main__":
    measuring.main(lambda bench: run(bench, *map(int, sys.argv[1:])))
