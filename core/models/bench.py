"""Trains and scores models on a sealed run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from splitproof.core.common.errors import InputError, listing
from splitproof.core.common.parallel import cluster
from splitproof.core.common.progress import Progress, silent
from splitproof.core.evidence.manifest import inside
from splitproof.core.evidence.run import Run, load_run
from splitproof.core.models import zoo
from splitproof.core.models.intervals import MIN_GROUPS
from splitproof.core.models.lab import Lab
from splitproof.core.models.material import gather
from splitproof.core.models.metrics import Ranking, trivial_metrics
from splitproof.core.models.open_set import open_set_metrics
from splitproof.core.models.outside import read_sheet
from splitproof.core.models.results import BENCH_FILE, Bench
from splitproof.core.models.resuming import resumable
from splitproof.core.models.rotation import Rotator, check_rotation
from splitproof.core.models.settings import BenchSettings
from splitproof.core.models.standings import rank
from splitproof.core.models.storing import now, require_some, store, with_id
from splitproof.core.models.tuning import tune

File = Path | str


@resumable()
def bench(
    run: Run | File,
    models: Any = (),
    *,
    predictions: File | Sequence[File] = (),
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Bench:
    """Stores the result in the run's `models` folder, and returns it.

    `models` are names, scikit-learn estimators, or a dict of name to estimator; the five
    classical models when neither they nor `predictions` files are given. `options` are the
    fields of `BenchSettings`.
    """
    models = options.pop("model", models)
    settings = BenchSettings.from_user(options)
    listed = [predictions] if isinstance(predictions, str | Path) else predictions
    files = [Path(file) for file in listed]
    chosen = zoo.choose(models) or ([] if files else zoo.choose("classical"))
    _check(chosen, settings)
    run = load_run(run)
    progress("Reading the run", 0, 1)
    material = gather(run, settings, trains=bool(chosen))
    if settings.rotate:
        check_rotation(material)
    lab = Lab(material)
    for file in files:
        taken = {*zoo.MODELS, *(m.name for m in chosen), *(s.result.model for s in lab.scored)}
        name = f"{file.name} ({len(lab.scored) + 1})" if file.name in taken else file.name
        lab.add(read_sheet(file, name, run.card, material))
    with cluster(scheduler):
        tuning = tune(chosen, material, progress) if settings.tune else ()
        parameters = {one.model: one.chosen for one in tuning}
        if chosen:
            lab.train(chosen, parameters, progress)
        require_some(len(lab.scored), lab.failures)
        trained = {one.result.model for one in lab.scored}
        rotator = Rotator(material, [m for m in chosen if m.name in trained], parameters, progress)
        by_device = tuple(rotator.devices()) if settings.rotate else ()
        by_family = tuple(rotator.families()) if settings.leave_family_out else ()
    progress("Storing the results", 0, 1)
    standings, comparisons = rank(lab.scored, lab.groups)
    is_holdout = material.test.flag("holdout")
    known, answer = material.test.take(~is_holdout), material.train.commonest
    baseline = trivial_metrics(
        known.y, len(material.labels), answer, material.is_binary, known.weights
    )
    blind = Ranking(is_holdout, np.zeros(len(is_holdout)), material.test.weights)
    plain = [model.title for model in chosen if settings.tune and model.name not in parameters]
    untuned = [f"Trained with default settings, not tuned: {listing(plain)}."] if plain else []
    result = Bench(
        id="",
        created=now(),
        run_id=run.run_id,
        verdict=run.verdict,
        headline=run.judgement.headline,
        dataset=run.card.name,
        synthetic=run.card.synthetic,
        settings=settings,
        features=tuple(material.train.values.columns),
        labels=material.labels,
        scores_attacks=material.benign is not None,
        rows={
            "train": len(material.train),
            "validation": len(material.validation),
            "test": len(known),
            "holdout": len(material.test) - len(known),
            "twins": len(material.twins),
        },
        notes=(*material.notes, *_interval_notes(lab), *untuned, *rotator.notes),
        baseline=baseline | open_set_metrics(blind.curve()),
        baseline_answer=material.labels[answer],
        results=tuple(one.result for one in lab.scored),
        standings=standings,
        interval_unit=lab.groups.unit if lab.groups.enough else None,
        comparisons=comparisons,
        tuning=tuning,
        device_rotation=by_device,
        family_rotation=by_family,
        failures=tuple(dict.fromkeys([*lab.failures, *rotator.failures])),
    )
    result = with_id(result, {"results": {"__all__": {"cost", "history"}}})
    return store(result, inside(run.path, f"models/{result.id}/{BENCH_FILE}"), lab.write)


def _check(models: Sequence[zoo.Model], settings: BenchSettings) -> None:
    for model in models:
        if model.kind == "benign-only" and settings.task != "binary":
            raise InputError(f"{model.name} learns from benign rows alone: use --task binary.")
    if not models and (settings.tune or settings.rotate or settings.leave_family_out):
        raise InputError("Tuning and rotation train models, so they need a --model.")


def _interval_notes(lab: Lab) -> list[str]:
    groups = lab.groups
    if not groups.enough:
        return [
            f"No intervals: they need {MIN_GROUPS} test {groups.unit}, and this run has "
            f"{groups.count}. Device rotation (--rotate) shows the spread instead."
        ]
    if groups.unit == "rows":
        return ["Intervals resample rows, so they say nothing about other devices."]
    return []
