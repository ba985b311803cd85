"""What a cross-dataset matrix costs beyond its fits, and how its memory follows the data's size."""

import os
import subprocess
import sys
import time
from functools import partial

import psutil
from measuring import main, samples, sized

from splitproof import core
from splitproof.core.census.census import load_census

DATASETS = "ton_iot", "nf_bot_iot_v2", "iot23/csv_9_captures", "cicids2017_improved"
SAMPLE = 200_000


def run(bench):
    if paths := samples(*DATASETS):
        matrices(bench, paths)
    for rows in 400_000, 4_000_000:
        memory(bench, sized(rows, 2_000))


def matrices(bench, paths):
    for path in paths:
        load_census(path)
    for model in "lightgbm", "forest":
        study = partial(core.cross, paths, model, sample=sized(SAMPLE), out=bench.fresh())
        seconds, result = bench.call(study)
        bare = sum(fit.fit_seconds + fit.predict_seconds for fit in result.fits)
        bench.report(
            f"4 by 4, {model}",
            fits=len(result.fits),
            seconds=seconds,
            bare=bare,
            ratio=seconds / bare,
        )


def memory(bench, rows):
    corpora = core.demo(bench.fresh(), rows, only=["bot-iot", "ciciot2023"], format="parquet")
    home = bench.fresh("home")
    first, again = (bench.splitproof("cross", *corpora.values(), home=home) for _ in range(2))
    bench.report(
        f"two synthetic datasets of {rows:,} rows",
        with_census=first,
        again=again,
        own_memory_gb=own_memory_gb(list(corpora.values()), home),
    )


def own_memory_gb(paths, home):
    """The peak without the census's mapped files, which the system can drop at any time."""
    command = [sys.executable, "-P", "-m", "splitproof.core.cli", "cross", *paths]
    environment = os.environ | {"SPLITPROOF_HOME": str(home)}
    process, peak = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        memory = process.memory_info()
        peak = max(peak, memory.rss - getattr(memory, "shared", 0))
        time.sleep(0.01)
    return peak / 1e9


if __name__ == "__main__":
    main(run)
