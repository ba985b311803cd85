"""Audits of the synthetic DIAD corpus, beside a bare polars read and the rivals.

python benchmarks/scale.py                      # a million rows, the rivals, and growth
python benchmarks/scale.py --rows 35672407      # the full size; needs about 70 GB of disk
"""

import argparse
import json
import shutil
from pathlib import Path

import measuring
import polars as pl
import rivals
from bare import bare_read

from splitproof.core import demo

ROWS = measuring.sized(1_000_000, 10_000)
PATIENCE = 6
"""A rival is stopped once it has taken this many times as long as the audit."""
API = "import sys; from splitproof.core import audit; audit(*sys.argv[1:])"
PREVIEWS = """
import sys, time
from splitproof.core import load_run
from splitproof.core.gates.verdict import judge
from splitproof.core.runs.preview import plan
run = load_run(sys.argv[1])
for change in {"seed": 1}, {"holdout": "sql_injection"}, {"ratios": (60, 20, 20)}:
    start = time.perf_counter()
    judge(plan(run.index(), run.config.updated(**change)))
    print(round(time.perf_counter() - start, 2), file=open(sys.argv[2], "a"))
"""
EVIDENTLY = """
import sys, pandas as pd
from evidently import Report
from evidently.presets import DataDriftPreset
from sklearn.model_selection import GroupShuffleSplit
rows = (pd.read_csv if sys.argv[1].endswith(".csv") else pd.read_parquet)(sys.argv[1])
numbers = rows.select_dtypes("number").dropna(axis=1, how="all")
splitter = GroupShuffleSplit(1, test_size=0.3, random_state=0)
train, test = next(splitter.split(rows, groups=rows["device_mac"]))
keys = pd.util.hash_pandas_object(numbers, index=False)
keys[test].isin(keys[train]).mean()
Report([DataDriftPreset()]).run(numbers.iloc[test], numbers.iloc[train]).save_html(sys.argv[2])
"""


def corpus(bench, rows, kind="csv"):
    return demo(bench.fresh("corpus"), rows, only=["diad"], format=kind)["diad"]


def audits(bench, rows, kind, in_browser=False, given=None):
    """Cold, verified, previewed and repeated. Returns the cold audit's timing."""
    data, sealed, home = given or corpus(bench, rows, kind), bench.fresh(), bench.fresh("home")
    size = sum(path.stat().st_size for path in data.rglob("*")) / 1e9
    bare = bare_read(bench, data)
    cold = bench.splitproof("audit", data, "--out", sealed, home=home)
    title = f"{rows:,} rows of {kind}, {size:.1f} GB"
    bench.report(title, bare=bare, cold_audit=cold, ratio=cold.seconds / bare.seconds)
    summary = json.loads((sealed / "meta/final_metric_summary.json").read_text())
    retained = sum(choice["cause"] == "retained" for choice in summary["measurements"]["selection"])
    stages = json.loads((sealed / "logs/stages.json").read_text())
    bench.report(
        "  sealed", verdict=summary["judgement"]["verdict"], retained=retained, stages_began=stages
    )
    verified = bench.splitproof("verify", sealed)
    bench.report("  verify", time=verified, of_cold=verified.seconds / cold.seconds)
    bench.python(PREVIEWS, sealed, times := bench.fresh(), home=home)
    bench.report("  previews through the API", seconds=times.read_text().split())
    if in_browser:
        import dashboard

        dashboard.measure(bench, title, sealed, home)
    shutil.rmtree(sealed)
    second = bench.splitproof(
        "audit", data, "--holdout", "sql_injection", "--seed", "1", "--out", sealed, home=home
    )
    bench.report("  second audit", time=second, of_cold=second.seconds / cold.seconds)
    for folder in [sealed, home] if given else [data, sealed, home]:
        shutil.rmtree(folder)
    return cold


def against_rivals(bench, kind):
    """The rivals need one file with a label column, so all read that."""
    data, roles = bench.fresh().with_suffix(f".{kind}"), rivals.DIAD_PARQUET
    rows = pl.scan_parquet(corpus(bench, ROWS, "parquet") / "**/*.parquet")
    (rows.sink_csv if kind == "csv" else rows.sink_parquet)(data)
    ours = measuring.median(lambda: bench.splitproof("audit", data, "--out", bench.fresh()))
    api = bench.python(API, data, bench.fresh())
    bench.report(f"{ROWS:,} rows in one {kind} file", command=ours, api=api)
    commands = {
        "Vigía": lambda: rivals.vigia_command(data, roles, bench.fresh()),
        "scikit-learn with Evidently": lambda: [
            rivals.program("python"),
            "-c",
            EVIDENTLY,
            data,
            bench.fresh(),
        ],
        "IDS2Eval": lambda: rivals.ids2eval_command(data, roles, bench.fresh()),
    }
    for name, command in commands.items() if rivals.program("vigia") else ():
        try:
            theirs = bench.command(command(), statuses=(0,), limit=PATIENCE * ours.seconds)
        except (RuntimeError, TimeoutError) as error:
            bench.report(f"  {name}", did_not_finish=str(error)[-200:])
        else:
            bench.report(f"  {name}", time=theirs, times_ours=theirs.seconds / ours.seconds)


def run(bench):
    small, large = audits(bench, ROWS // 10, "csv"), audits(bench, ROWS, "csv")
    bench.report("ten times the rows", times_as_long=large.seconds / small.seconds)
    for kind in "csv", "parquet":
        against_rivals(bench, kind)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--format", default="csv", choices=["csv", "parquet"])
    parser.add_argument("--browser", action="store_true", help="also time the dashboard")
    parser.add_argument("--data", type=Path, help="a corpus of that size that `demo` wrote")
    asked = parser.parse_args()
    if asked.rows:
        rows = measuring.sized(asked.rows, 1000)
        measuring.main(lambda b: audits(b, rows, asked.format, asked.browser, asked.data))
    else:
        measuring.main(run)
