"""Grid search inside train, with folds by device and a preprocessor for each fold."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from splitproof.core.common.progress import Progress
from splitproof.core.models.examples import Arrays
from splitproof.core.models.folds import inner_folds
from splitproof.core.models.material import Material
from splitproof.core.models.metrics import confusion, count_metrics
from splitproof.core.models.results import Tuning
from splitproof.core.models.running import run_trials
from splitproof.core.models.trials import Outcome, Question, Trial
from splitproof.core.models.zoo import Model


def tune(models: Sequence[Model], material: Material, progress: Progress) -> tuple[Tuning, ...]:
    """The candidate with the best macro-F1 over all out-of-fold answers. The default wins ties."""
    settings, train, classes = material.settings, material.train, len(material.labels)
    candidates = [
        (model, dict(zip(model.grid, values, strict=True)))
        for model in models
        if model.grid
        for values in product(*model.grid.values())
    ]
    fold = inner_folds(train.tags, settings.task != "device", settings.seed)
    folds = np.unique(fold)
    if not candidates or len(folds) < 2:
        return ()
    counts = np.zeros((len(candidates), classes, classes))
    failed = set()
    for number, held in enumerate(folds, 1):
        arrays, asked = Arrays.of(train.take(fold != held)), train.take(fold == held)
        question = Question.of(arrays.inputs(asked))
        trials = [
            Trial(model, replace(arrays.lesson(settings), parameters=values), classes, (question,))
            for model, values in candidates
        ]
        outcomes = run_trials(trials, f"Tuning on fold {number} of {len(folds)}", progress)
        for position, outcome in enumerate(outcomes):
            if isinstance(outcome, Outcome):
                counts[position] += confusion(
                    asked.y, outcome.replies[0].predicted, classes, asked.weights
                )
            else:
                failed.add(position)
    tried: dict[str, list[tuple[dict[str, object], float]]] = {}
    for position, (model, values) in enumerate(candidates):
        if position not in failed:
            score = count_metrics(counts[position])["macro_f1"] or 0
            tried.setdefault(model.name, []).append((values, score))
    return tuple(
        Tuning(model=name, chosen=max(scores, key=lambda pair: pair[1])[0], tried=tuple(scores))
        for name, scores in tried.items()
    )
