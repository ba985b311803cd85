"""Prices each leak: one model's score on the folds of `evaluate`, as each leak is closed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import hypot
from typing import Any

import polars as pl

from splitproof.core.common.parallel import each
from splitproof.core.common.text import percent
from splitproof.core.evaluation.results import PROVEN_ROWS
from splitproof.core.probes.context import ProbeContext
from splitproof.core.probes.pricing import TRAIN_ROWS, ModelFailedError, Pricer, evenly
from splitproof.core.probes.results import Detail, MissingInputError, ProbeOutcome, Step, flag_if
from splitproof.core.splits.folds import make_folds, why_not

FOLDS = 5
TOLERATED = 0.05
# False alarms can multiply while macro-F1 hardly moves. They must double, and rise by this much.
TOLERATED_ALARMS = 0.02
# Several falls are tried, so one counts only beyond this many times its 95% margin.
MARGINS = 1.5
# With fewer of the classes than this on unseen devices, finding no fall clears nothing.
LEAST_COVERAGE = 0.5
TITLES = {
    "random": "Random split",
    "device": "Unseen devices",
    "twins": "Twins removed",
    "safe": "Safe features only",
    "time": "Later rows of each class",
    "own": "This run, as split",
    "own_twins": "This run, twins removed",
}
BESIDE = ("time", "own", "own_twins")
IS_FRESH = ~pl.col("train_twin")
ROW = ["source_file", "source_row"]


@dataclass(frozen=True)
class Drop:
    """A fall in macro-F1, and half the width of its 95% interval."""

    size: float
    margin: float

    @classmethod
    def between(cls, before: Step, after: Step) -> Drop:
        """For the price of twins, where the rows must differ."""
        return cls(before.score - after.score, hypot(before.margin, after.margin))

    @property
    def is_proven(self) -> bool:
        return self.size > max(TOLERATED, MARGINS * self.margin)

    @property
    def is_ruled_out(self) -> bool:
        """It is small, and noise cannot be hiding one of twice the tolerated size."""
        return self.size <= TOLERATED and max(0, self.size) + self.margin < 2 * TOLERATED


def inflation(context: ProbeContext) -> ProbeOutcome:
    context.need_features()
    if context.size < 2 * PROVEN_ROWS:
        raise MissingInputError(f"It needs two classes with {PROVEN_ROWS} rows each.")
    pricer = Pricer(context)
    predicted, details = _predictions(pricer)
    labels, shared = pricer.data.labels, _comparable(predicted["strictest"])
    if len(shared) < 2:
        raise MissingInputError(
            f"Comparing scores takes two classes with {PROVEN_ROWS} test rows, and without shared "
            f"devices and twins there is {f'only {shared[0]}' if shared else 'none'}. No score on "
            "this data can show that it generalises."
        )
    seen = predicted["strictest"].filter(pl.col("device_seen").ne_missing(False))["truth"]
    unseen = sorted(set(shared) - set(seen.unique()))
    rows = _rows_of_steps(predicted, shared, bool(unseen))
    steps = {code: _step(pricer, code, found, len(shared)) for code, found in rows.items()}
    drops = _drops(pricer, rows, steps)
    doubts = list(_doubts(context, rows, steps, drops, len(unseen) / len(labels)))
    is_inflated = any(drop.is_proven for drop in drops) or _alarms_multiply(steps)
    scope = f"{len(shared)} of {len(labels)} known classes"
    if 0 < len(unseen) < len(shared):
        scope += f" ({len(unseen)} on unseen devices)"
    sentences = [
        *_scores(steps),
        f"Scored with {pricer.title} on {scope}, in folds of about "
        f"{min(TRAIN_ROWS, context.size - context.size // FOLDS):,} training rows.",
        *(() if is_inflated else doubts),
    ]
    details += [
        Detail(subject=TITLES[code], note="Its test rows share too few classes.")
        for code in BESIDE
        if code in predicted and code not in steps
    ]
    details += [
        Detail(subject=name, note="Not scored: too few test rows without a twin.")
        if name not in shared
        else Detail(subject=name, note="Scored on other captures or blocks of the same devices.")
        for name in labels
        if name not in (unseen or shared)
    ]
    return ProbeOutcome(
        status=flag_if(is_inflated, is_open=doubts),
        message=" ".join(sentences),
        value=max(drop.size for drop in drops),
        rows=context.size,
        scope=scope,
        steps=tuple(steps.values()),
        details=tuple(details),
        model=pricer.chosen,
    )


def _predictions(pricer: Pricer) -> tuple[dict[str, pl.DataFrame], list[Detail]]:
    """Of each experiment that the data allows, and a note on any beside them that failed."""
    context, tags = pricer.context, pricer.data.known.tags
    folds = partial(make_folds, tags=tags, count=FOLDS, seed=context.seed)
    random, strictest = folds("random"), folds("strictest")
    predict = partial(pricer.predict, tested=pricer.tested(random))

    work: dict[str, Callable[[], pl.DataFrame]] = {
        "random": partial(predict, random),
        "strictest": partial(predict, strictest),
    }
    safe = context.reference.safe_features(context.protocol.guards)
    if drops_some := set(safe) != set(context.candidates):
        work["safe"] = partial(predict, strictest, safe)
    if not why_not("future", tags):
        work["time"] = partial(predict, folds("future"))
    train, test = context.rows_in("train"), context.rows_in("test")
    if context.protocol.kind not in ("device", "stratified") and len(train) and len(test):
        is_whole = set(context.retained) == set(context.candidates)
        columns = None if is_whole else context.retained
        work["own"] = partial(pricer.predict, pricer.split(train, test), columns)

    def attempt(code: str) -> pl.DataFrame | Detail:
        try:
            # A class that a fold never trained on says nothing about leaks.
            return work[code]().filter(pl.col("train_rows") > 0)
        except ModelFailedError as failure:
            # A model that names its columns cannot do without those that the guards drop.
            if code == "safe" or (code == "own" and not is_whole):
                return Detail(subject=TITLES[code], note=str(failure))
            raise

    found = dict(zip(work, each(attempt, list(work), threads=context.threads), strict=True))
    frames = {code: one for code, one in found.items() if isinstance(one, pl.DataFrame)}
    if not drops_some:
        frames["safe"] = frames["strictest"]
    return frames, [one for one in found.values() if isinstance(one, Detail)]


def _comparable(predictions: pl.DataFrame, rows: pl.Expr = IS_FRESH) -> list[str]:
    sizes = predictions.filter(rows)["truth"].value_counts()
    return sorted(sizes.filter(pl.col("count") >= PROVEN_ROWS)["truth"])


def _rows_of_steps(
    predicted: dict[str, pl.DataFrame], shared: list[str], has_devices: bool
) -> dict[str, pl.DataFrame]:
    """The predictions that each step scores, in the order of the waterfall."""

    def of(code: str, classes: list[str]) -> pl.DataFrame:
        return predicted[code].filter(pl.col("truth").is_in(classes))

    strictest = of("strictest", shared)
    rows = {"random": of("random", shared)}
    if has_devices:
        rows["device"] = strictest
    rows["twins"] = strictest.filter(IS_FRESH)
    if "safe" in predicted:
        rows["safe"] = of("safe", shared).filter(IS_FRESH)
    if "time" in predicted and len(classes := _comparable(of("time", shared))) > 1:
        rows["time"] = of("time", classes).filter(IS_FRESH)
    if "own" in predicted:
        if len(classes := _comparable(predicted["own"])) > 1:
            rows["own"] = of("own", classes)
            if rows["own"]["train_twin"].any():
                rows["own_twins"] = rows["own"].filter(IS_FRESH)
        elif len(classes := _comparable(predicted["own"], pl.lit(True))) > 1:
            rows["own"] = of("own", classes)
    return rows


def _step(pricer: Pricer, code: Any, rows: pl.DataFrame, shared: int) -> Step:
    result = pricer.scorer.score(evenly(rows), pricer.title, "random")
    margins = {name: (high - low) / 2 for name, (low, high) in result.intervals.items()}
    classes = rows["truth"].n_unique()
    return Step(
        code=code,
        title=TITLES[code] + ("" if classes == shared else f" ({classes} classes)"),
        score=result.metrics["macro_f1"] or 0,
        margin=margins["macro_f1"],
        test_rows=len(rows),
        cumulative=code not in BESIDE,
        false_alarm_rate=result.metrics["false_alarm_rate"],
        false_alarm_margin=margins.get("false_alarm_rate", 0),
    )


def _drops(pricer: Pricer, rows: dict[str, pl.DataFrame], steps: dict[str, Step]) -> list[Drop]:
    """The safe features have none, since the guards drop honest signal along with leaks."""
    drops = []
    for code in [code for code in ("device", "twins", "time") if code in rows]:
        after = evenly(rows[code].join(rows["random"], on=ROW, how="semi", maintain_order="left"))
        before = evenly(rows["random"].join(after, on=ROW, how="semi", maintain_order="left"))
        if (fall := pricer.scorer.fall(before, after, pricer.title, "random")) and fall.interval:
            size = (fall.before["macro_f1"] or 0) - (fall.after["macro_f1"] or 0)
            drops.append(Drop(size, fall.interval[1] - size))
    if steps["twins"].test_rows < steps["random"].test_rows or not drops:
        drops.append(Drop.between(steps["random"], steps["twins"]))
    if "own_twins" in steps:
        drops.append(Drop.between(steps["own"], steps["own_twins"]))
    return drops


def _alarms_multiply(steps: dict[str, Step], margins: float = MARGINS) -> bool:
    """On the random split's own rows where there are devices, and else without the twins."""
    before, after = steps["random"], steps.get("device", steps["twins"])
    if before.false_alarm_rate is None or after.false_alarm_rate is None:
        return False
    noise = margins * hypot(before.false_alarm_margin, after.false_alarm_margin)
    rise = after.false_alarm_rate - before.false_alarm_rate
    return rise > max(TOLERATED_ALARMS, before.false_alarm_rate, noise)


def _doubts(
    context: ProbeContext,
    rows: dict[str, pl.DataFrame],
    steps: dict[str, Step],
    drops: list[Drop],
    coverage: float,
) -> Iterator[str]:
    """Each reason why a leak could have gone unseen."""
    if not context.has_devices:
        yield "Without devices, what they leak cannot be priced."
    elif coverage < LEAST_COVERAGE:
        yield "Most classes lack test rows on unseen devices, so their scores are unproven."
    if "own" in steps and "own_twins" not in steps and rows["own"]["train_twin"].any():
        yield "Too few of this run's test rows lack a twin in train to price the others."
    if steps["random"].score < 1 / rows["random"]["truth"].n_unique() + TOLERATED:
        yield "The model does little better than chance, so its score has no room to fall."
    elif MARGINS * steps["twins"].margin > 2 * TOLERATED or not all(d.is_ruled_out for d in drops):
        yield f"There are too few test rows to tell a fall of {TOLERATED} from noise."
    elif _alarms_multiply(steps, margins=0):
        yield "There are too few benign rows to tell that rise in false alarms from noise."


def _scores(steps: dict[str, Step]) -> Iterator[str]:
    where = "on unseen devices" if "device" in steps else "on other captures or blocks"
    start, honest = steps["random"], steps["twins"]
    yield (
        f"Macro-F1 is {start.score:.2f} on a random split, and {honest.score:.2f} {where} without "
        "twins."
    )
    if (before := start.false_alarm_rate) is not None and honest.false_alarm_rate is not None:
        old, new = percent(before), percent(honest.false_alarm_rate)
        verb = "rise" if honest.false_alarm_rate > before else "fall"
        yield f"False alarms {f'stay at {old}' if old == new else f'{verb} from {old} to {new}'}."
    if "safe" in steps:
        yield f"With safe features only, macro-F1 is {steps['safe'].score:.2f}."
    if "time" in steps:
        yield f"On the later rows of each class it is {steps['time'].score:.2f}."
    if "own_twins" in steps:
        own, fresh = steps["own"].score, steps["own_twins"].score
        yield (
            f"This run's own split gives {own:.2f}, and {fresh:.2f} without the test rows that "
            f"have a twin in train: they are worth {own - fresh:.2f}."
        )
    elif "own" in steps:
        yield f"This run's own split and columns give {steps['own'].score:.2f}."
