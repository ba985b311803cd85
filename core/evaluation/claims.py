"""A few plain sentences on what an evaluation does and does not prove."""

from collections.abc import Iterator

from splitproof.core.common.text import brief_score, listing, percent, plural
from splitproof.core.evaluation.results import PROVEN_ROWS, Evaluation, LevelResult
from splitproof.core.models.zoo import title
from splitproof.core.splits.folds import Level

TESTED_ON: dict[Level, str] = {
    "devices": "devices that sent no training row of the same label",
    "files": "other captures, which says nothing about new devices",
    "blocks": "other blocks of traffic from the same senders, which says nothing about new devices",
    "future": "later traffic, which says nothing about new devices",
    "group": "groups that training did not hold",
    "random": "random rows, which supports no claim about other traffic",
}
NOTABLE_FALL = 0.1
MOST_NAMED = 3


def claims(evaluation: Evaluation) -> Iterator[str]:
    """Each model's headline, and then the detail for the first model."""
    yield from (_headline(evaluation, evaluation.headline(model)) for model in evaluation.models)
    result = evaluation.headline()
    whose = f" by {title(result.model)}" if len(evaluation.models) > 1 else ""
    yield from _levels(result)
    yield from _stricter(evaluation, result)
    yield from _alerts(evaluation, result, whose)
    yield from _unproven(evaluation, result)
    for one in result.holdouts:
        if one.holdout and one.subset == "all" and one.auroc is not None:
            alerted = "" if one.alerted is None else f"{percent(one.alerted)} raised an alert, and "
            yield (
                f"Of the held-out class {one.holdout}, {alerted}the unknown score tells it from "
                f"known traffic{whose} with an AUROC of {one.auroc:.2f}, where 0.5 is chance."
            )
    yield "None of this shows how a model does on another network: `splitproof cross` tests that."


def _headline(evaluation: Evaluation, result: LevelResult) -> str:
    name, score = title(result.model), result.metrics["macro_f1"]
    if score is None:
        return f"{name} has no score at the level {result.level}: every row has a training twin."
    low, high = result.intervals["macro_f1"]
    interval = f"95% interval {brief_score(low)} to {brief_score(high)}"
    sentence = (
        f"{name} has a macro-F1 of {brief_score(score)} ({interval}) at the "
        f"level {result.level}, without duplicate rows (twins)"
    )
    if usual := evaluation.result("random", result.model):
        sentence += (
            f"; the usual figure, from random folds with the twins left in, is "
            f"{brief_score(usual.with_twins['macro_f1'])}"
        )
    trivial = result.baseline["macro_f1"] or 0
    if low <= trivial:
        return f"{sentence}. That is not clearly above the {trivial:.2f} of one constant answer."
    return f"{sentence}."


def _levels(result: LevelResult) -> Iterator[str]:
    for level, where in TESTED_ON.items():
        names = [n for n, one in result.classes.items() if one.level == level and one.is_proven]
        if names:
            yield (
                f"{len(names)} of {plural(len(result.classes), 'class', 'classes')} "
                f"({listing(names, 8)}) {'was' if len(names) == 1 else 'were'} tested on {where}."
            )


def _stricter(evaluation: Evaluation, result: LevelResult) -> Iterator[str]:
    """The headline must not hide what a class scores on unseen devices."""
    if (by_device := evaluation.result("devices", result.model)) is None:
        return
    falls = [
        (ours.recall - theirs.recall, name, ours, theirs)
        for name, ours in result.classes.items()
        if ours.level != "devices" and (theirs := by_device.classes.get(name))
        if theirs.is_proven and theirs.train_rows
        if ours.recall is not None and theirs.recall is not None
    ]
    for fall, name, ours, theirs in sorted(falls, key=lambda one: -one[0])[:MOST_NAMED]:
        if fall > NOTABLE_FALL:
            yield (
                f"{name} has a recall of {brief_score(ours.recall)} in other {ours.level}, from "
                f"{plural(ours.train_rows, 'training row')}, but {brief_score(theirs.recall)} on "
                f"unseen devices, from {theirs.train_rows:,}."
            )


def _alerts(evaluation: Evaluation, result: LevelResult, whose: str) -> Iterator[str]:
    rate, recall = result.metrics["false_alarm_rate"], result.metrics["attack_recall"]
    if rate is None or recall is None:
        if evaluation.benign is None:
            yield "No label is plainly benign beside the attacks, so false alarms are not measured."
        return
    usual = evaluation.result("random", result.model) if result.level != "random" else None
    beside = f", against {percent(usual.with_twins['false_alarm_rate'])} usually" if usual else ""
    yield (
        f"An alert was raised{whose} on {percent(recall)} of attack rows, and on {percent(rate)} "
        f"of benign rows{beside}."
    )


def _unproven(evaluation: Evaluation, result: LevelResult) -> Iterator[str]:
    rows = {n: one.scored_rows if (one := result.classes.get(n)) else 0 for n in evaluation.labels}
    if few := [f"{name} ({n})" for name, n in rows.items() if 0 < n < PROVEN_ROWS]:
        yield (
            f"Unproven, with under {PROVEN_ROWS} scored rows, but counted in macro-F1: "
            f"{listing(few, 20)}."
        )
    if none := [name for name, n in rows.items() if not n]:
        yield f"Unproven, with no scored row, and so not in macro-F1: {listing(none, 20)}."
    if untrained := [name for name, one in result.classes.items() if not one.train_rows]:
        yield f"Tested by folds that had no row of them to train on: {listing(untrained, 20)}."
