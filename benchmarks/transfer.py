"""What a cross-dataset matrix costs beyond its fits, and how its memory follows the data's size.

With --tables, it prints the results of docs/cross-dataset.md instead, as Markdown.
"""

import os
import subprocess
import sys
import time
from functools import partial
from statistics import mean

import psutil
from measuring import main, samples, sized

from splitproof import core
from splitproof.core.datasets.index import load_index
from splitproof.core.transfer.results import ADAPTATION_TITLES, ALL_OTHERS

DATASETS = {
    "TON_IoT": "ton_iot",
    "NF-BoT-IoT": "nf_bot_iot_v2",
    "IoT-23": "iot23/csv_9_captures",
    "CICIDS2017": "cicids2017_improved",
}
PAPERS_DATASETS = {
    "BoT-IoT": "bot_iot/full_35col",
    "N-BaIoT": "n_baiot/three_devices",
    "CICIoT2023": "ciciot2023/per_attack_39col",
}
SAMPLE = 200_000


def run(bench):
    if paths := samples(*DATASETS.values()):
        matrices(bench, paths)
    for rows in 400_000, 4_000_000:
        memory(bench, sized(rows, 2_000))


def matrices(bench, paths):
    for path in paths:
        load_index(path)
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
        with_index=first,
        again=again,
        own_memory_gb=own_memory_gb(list(corpora.values()), home),
    )


def own_memory_gb(paths, home):
    """The peak without the index's mapped files, which the system can drop at any time."""
    command = [sys.executable, "-P", "-m", "splitproof.core.cli", "cross", *paths]
    environment = os.environ | {"SPLITPROOF_HOME": str(home)}
    process, peak = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        memory = process.memory_info()
        peak = max(peak, memory.rss - getattr(memory, "shared", 0))
        time.sleep(0.01)
    return peak / 1e9


def tables(bench):
    for datasets, protocol in (DATASETS, "both"), (PAPERS_DATASETS, "paper"):
        if paths := samples(*datasets.values()):
            sources = dict(zip(datasets, paths, strict=True))
            study = core.cross(sources, protocol=protocol, sample=sized(SAMPLE), out=bench.fresh())
            print(*table(study), "", *figures(study), "", sep="\n")


def table(study):
    """Macro-F1 under each split. Rows train, and columns test."""
    names = [dataset.name for dataset in study.datasets]
    matrices = [
        {(pair.train, pair.test): pair for pair in study.matrix("lightgbm", protocol)}
        for protocol in study.settings.protocols
    ]

    def cell(train, test, field="metrics"):
        pairs = (matrix.get((train, test)) for matrix in matrices)
        text = " / ".join(score(getattr(pair, field)) if pair else "none" for pair in pairs)
        return f"**{text}**" if train == test and field == "metrics" else text

    sources = [name for name in [*names, ALL_OTHERS] if any(f.train == name for f in study.fits)]
    rows = {
        "All others" if train == ALL_OTHERS else train: [cell(train, test) for test in names]
        for train in sources
    }
    rows["Trivial baseline, at home"] = [cell(name, name, "baseline") for name in names]
    yield f"| | {' | '.join(names)} |"
    yield "|---" * (len(names) + 1) + "|"
    yield from (f"| {heading} | {' | '.join(cells)} |" for heading, cells in rows.items())


def score(metrics):
    if metrics["macro_f1"] is None:
        return f"recall {metrics['recall']:.3f}"
    return f"{metrics['macro_f1']:.3f}"


def figures(study):
    """What the sentences around the table quote."""
    proxies = sum(feature.fidelity == "proxy" for feature in study.features)
    yield f"Shared concepts: {len(study.features)}, of which proxies: {proxies}."
    for adaptation, title in ADAPTATION_TITLES.items():
        means = []
        for protocol in study.settings.protocols:
            away = [
                pair.metrics["macro_f1"]
                for pair in study.matrix("lightgbm", protocol, adaptation)
                if pair.train not in (pair.test, ALL_OTHERS)
                and pair.metrics["macro_f1"] is not None
            ]
            means.append(f"{mean(away):.3f} ({len(away)} cells)")
        yield f"{title}, mean away from home: {' / '.join(means)}."
    for dataset in study.datasets:
        benign = [sum(pair.confusion[0]) for pair in study.pairs if pair.test == dataset.name]
        split = study.settings.protocols[0]
        yield f"{dataset.name}, benign test rows a cell ({split}): {min(benign)} to {max(benign)}."


if __name__ == "__main__":
    main(tables if "--tables" in sys.argv else run)
