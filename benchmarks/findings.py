"""Evaluates each labelled real sample with no option, and prints docs/findings.md's table.

Each result is also confirmed in plain pandas and scikit-learn, from its predictions and the run's
rows. `--write` puts the table into the page.
"""

import re
import sys
from pathlib import Path

import pandas as pd
from measuring import SIZE, main, samples, sized
from sklearn.metrics import f1_score

from splitproof import core
from splitproof.core.common.text import percent
from splitproof.core.evaluation.results import FOLDS_FILE

PAGE = Path(__file__).resolve().parents[1] / "docs" / "findings.md"
SAMPLES = {
    "TON_IoT": "ton_iot",
    "NF-ToN-IoT v2": "nf_ton_iot_v2",
    "NF-BoT-IoT v2": "nf_bot_iot_v2",
    "CICIDS2017, corrected": "cicids2017_improved",
    "IoT-23": "iot23/csv_9_captures",
    "UNSW-NB15": "unsw_nb15",
    "BoT-IoT, 10 best": "bot_iot/best10_19col",
    "BoT-IoT, 35 columns": "bot_iot/full_35col",
    "N-BaIoT, three devices": "n_baiot/three_devices",
    "N-BaIoT, pooled": "n_baiot/pooled_no_device.parquet",
    "CICIoMT2024": "ciciomt2024",
    "CICIoT2023": "ciciot2023/per_attack_39col",
}
HEADINGS = [
    *("Sample", "Rows", "Classes (on unseen devices)", "Usual", "Honest (95% interval)"),
    *("Fall from twins", "Fall from the split", "False alarms", "Main cause"),
]
KEY = ["source_file", "source_row"]
NOTABLE = 0.02


def run(bench):
    lines = [HEADINGS, ["---"] * len(HEADINGS)]
    for name, source in zip(SAMPLES, samples(*SAMPLES.values()), strict=False):
        out, options = bench.fresh("run"), {} if SIZE == 1 else {"sample": sized(100_000)}
        seconds, made = bench.call(lambda: core.evaluate(source, out=out, **options))  # noqa: B023
        classes = made.headline().classes.values()
        bench.report(
            name,
            seconds=seconds,
            levels=len(made.results),
            classes_of_ten_rows=sum(one.rows >= 10 for one in classes),
            starved=confirm(made, core.load_run(out)),
            verified=core.verify(out).intact,
        )
        lines.append([name, *cells(made)])
    if len(lines) > 2:
        print(table := "".join(f"| {' | '.join(line)} |\n" for line in lines))
        if "--write" in sys.argv:
            page = re.sub(r"^\| Sample .*\n(\|.*\n)*", table, PAGE.read_text(), count=1, flags=re.M)
            PAGE.write_text(page)


def cells(made):
    honest, random = made.headline(), made.result("random")
    usual, (low, high) = random.with_twins["macro_f1"], honest.intervals["macro_f1"]
    unseen = sum(one.level == "devices" and one.is_proven for one in honest.classes.values())
    fall = next((one for one in made.falls if one.level == "strictest"), None)
    shared = "Shared devices" if 2 * unseen > len(made.labels) else "Shared devices or neighbours"
    falls = {
        "Twins": usual - random.metrics["macro_f1"],
        shared if unseen else "Neighbouring rows": (
            fall.before["macro_f1"] - fall.after["macro_f1"] if fall else 0
        ),
    }
    cause = max(falls, key=falls.get)
    alarms = [scores["false_alarm_rate"] for scores in (random.with_twins, honest.metrics)]
    return [
        f"{made.rows['used']:,}",
        f"{len(made.labels)} ({unseen})",
        f"{usual:.2f}",
        f"{honest.metrics['macro_f1']:.2f} ({low:.2f} to {high:.2f})",
        *(f"{round(value, 2) + 0:.2f}" for value in falls.values()),
        "No benign rows" if None in alarms else " to ".join(map(percent, alarms)),
        cause if falls[cause] >= NOTABLE else "No clear gap",
    ]


def confirm(made, sealed):
    """Raises if a record, claim or score is wrong. Returns how many classes are starved."""
    rows = sealed.rows(["train", "validation", "test", "quarantine"], made.signed)
    order = made.read(FOLDS_FILE).select(KEY).rows()
    tags = rows.tags.to_pandas().set_index(KEY)
    content = rows.values.to_pandas().round(6).set_axis(tags.index).loc[order]
    tags = tags.loc[order].reset_index()
    tags["content"] = content.groupby(list(content), dropna=False, sort=False).ngroup().to_numpy()
    sizes, starved = tags["class"].value_counts(), set()
    for result in made.results:
        told = made.read(result.predictions).to_pandas().set_index(KEY)
        seen = {"devices": set(), "files": set()}
        for train, test in made.splits(result.level):
            ours, theirs = tags.iloc[test], tags.iloc[train]
            answers = told.loc[ours.set_index(KEY).index]
            assert (
                answers["train_twin"].to_numpy() == ours["content"].isin(theirs["content"])
            ).all()
            for level, column in ("devices", "device"), ("files", "source_file"):
                pairs = [one[[column, "class"]].drop_duplicates() for one in (ours, theirs)]
                seen[level] |= {
                    *pairs[0].merge(pairs[1])["class"],
                    *ours[ours[column].isna()]["class"],
                }
            if result.level == "strictest":
                kept = theirs["class"].value_counts().reindex(sizes.index, fill_value=0)
                starved |= set(sizes.index[(sizes >= 10) & (kept < sizes / 10)])
        for name, one in result.classes.items():
            assert name not in seen.get(one.level, ()) or result.level == "files", (name, one.level)
        scored = told[~told["holdout"] & ~told["train_twin"]]
        expected = f1_score(
            scored["truth"],
            scored["predicted"],
            labels=pd.unique(scored["truth"]).tolist(),
            average="macro",
            sample_weight=scored["weight"],
        )
        assert abs(result.metrics["macro_f1"] - expected) < 1e-9
    assert set(made.headline().classes) == set(sizes.index)
    return len(starved)


if __name__ == "__main__":
    main(run)
