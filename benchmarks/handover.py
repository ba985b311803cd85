"""Generating, probing and handing over the synthetic DIAD corpus, small and large."""

import shutil

from measuring import main, sized

SIZES = sorted({10_000, sized(1_000_000, 10_000)})


def run(bench):
    for rows in SIZES:
        work, home = bench.fresh(), bench.fresh("home")
        data, sealed = work / "diad", work / "run"
        steps = {
            "demo": ["demo", work, "--only", "diad", "--rows", rows],
            "audit": ["audit", data, "--out", sealed],
            "probe": ["probe", sealed],
            "report": ["report", sealed, "--out", work / "report.html"],
            "export paper": ["export", sealed, "--out", work / "paper"],
            "export numpy": ["export", sealed, "--out", work / "arrays", "--format", "numpy"],
            "bundle": ["bundle", sealed, "--out", work / "bundle.zip"],
            "verify bundle": ["verify", work / "bundle.zip", "--source", data],
        }
        for name, words in steps.items():
            bench.report(f"{name}, {rows:,} rows", time=bench.splitproof(*words, home=home))
        sizes = {
            name: (work / name).stat().st_size // 1000 for name in ("report.html", "bundle.zip")
        }
        bench.report(f"kilobytes, {rows:,} rows", **sizes)
        shutil.rmtree(work)
        shutil.rmtree(home)


if __name__ == "__main__":
    main(run)
