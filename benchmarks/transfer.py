"""What a cross-dataset matrix costs beyond its fits, and how its memory follows the data's size."""

from measuring import main

from splitproof import core
from splitproof.core.census.census import load_census

DATASETS = "ton_iot", "nf_bot_iot_v2", "iot23/csv_9_captures", "cicids2017_improved"


def run(bench):
    paths = [bench.real / name for name in DATASETS]
    for path in paths:
        load_census(path)
    for model in "lightgbm", "forest":
        seconds, result = bench.call(lambda m=model: core.cross(paths, m, out=bench.fresh()))
        bare = sum(fit.fit_seconds + fit.predict_seconds for fit in result.fits)
        bench.report(
            f"4 by 4, {model}",
            fits=len(result.fits),
            seconds=seconds,
            bare=bare,
            ratio=seconds / bare,
        )

    for rows in 400_000, 4_000_000:
        corpora = core.demo(bench.fresh(), rows, only=["bot-iot", "ciciot2023"], format="parquet")
        home = bench.fresh("home")
        first, again = (bench.splitproof("cross", *corpora.values(), home=home) for _ in range(2))
        bench.report(f"two synthetic datasets of {rows:,} rows", with_census=first, again=again)


if __name__ == "__main__":
    main(run)
