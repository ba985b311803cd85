"""`evaluate` beside pandas with `cross_val_predict`, over seeds, and on ten million rows."""

import numpy as np
import pandas as pd
import polars as pl
from lightgbm import LGBMClassifier
from measuring import main, samples, sized
from sklearn.model_selection import cross_val_predict

from splitproof import core
from splitproof.core.evaluation.results import FOLDS_FILE

ROWS, COLUMNS, ROWS_PER_FILE = sized(10_000_000), 20, 500_000
# The settings of our `lightgbm`.
SAME_MODEL = {
    "reg_lambda": 1.0,
    "min_child_samples": 0,
    "min_data_in_bin": 1,
    "min_child_weight": 0.1,
    "deterministic": True,
    "force_row_wise": True,
    "random_state": 0,
    "verbosity": -1,
}


def run(bench):
    for source in samples("ton_iot"):
        sealed = core.audit(source, bench.fresh("run"))
        beside_scikit_learn(bench, source, sealed)
        over_seeds(bench, sealed)
    at_scale(bench)


def beside_scikit_learn(bench, source, sealed):
    sample = sized(500_000)
    ours, made = bench.call(lambda: core.evaluate(sealed, levels="strictest", sample=sample))
    positions, splits = made.read(FOLDS_FILE)["source_row"].to_numpy(), made.splits()

    def recipe():
        rows = pd.read_parquet(next(source.glob("*.parquet"))).iloc[positions]
        x = pd.get_dummies(rows[list(made.features)], dtype=np.float32).to_numpy(np.float32)
        model = LGBMClassifier(colsample_bytree=min(1, max(0.3, 40 / x.shape[1])), **SAME_MODEL)
        return cross_val_predict(model, x, rows["type"], cv=splits), rows["type"].to_numpy()

    theirs, (predicted, truth) = bench.call(recipe)
    bench.report(
        "strictest on TON_IoT",
        seconds=ours,
        cross_val_predict=theirs,
        ratio=ours / theirs,
        accuracy=made.headline().with_twins["accuracy"],
        its_accuracy=float((predicted == truth).mean()),
    )


def over_seeds(bench, sealed):
    options = {"task": "binary", "levels": "strictest", "sample": sized(500_000)}
    made = [core.evaluate(sealed, seed=seed, **options).headline().metrics for seed in range(5)]
    scores, alarms = ([one[name] for one in made] for name in ("macro_f1", "false_alarm_rate"))
    bench.report(
        "TON_IoT's binary headline over five seeds",
        lowest=min(scores),
        highest=max(scores),
        range=float(np.ptp(scores)),
        false_alarms=f"{min(alarms):.2f} to {max(alarms):.2f}",
    )


def at_scale(bench):
    (source := bench.fresh("synthetic")).mkdir()
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(4, COLUMNS))
    for start in range(0, ROWS, ROWS_PER_FILE):
        label = rng.choice(4, size := min(ROWS_PER_FILE, ROWS - start), p=[0.6, 0.3, 0.099, 0.001])
        pl.DataFrame((centres[label] + rng.normal(size=(size, COLUMNS))).round(3)).with_columns(
            label=pl.Series(["benign", "flood", "scan", "theft"]).gather(label),
            device="unit-" + pl.Series(rng.integers(40, size=size)).cast(pl.String),
        ).write_parquet(source / f"{start}.parquet")
    words = "evaluate", source, "--out", bench.fresh("run"), "--level", "strictest"
    bench.report(f"a cold evaluate of {ROWS:,} synthetic rows", time=bench.splitproof(*words))


if __name__ == "__main__":
    main(run)
