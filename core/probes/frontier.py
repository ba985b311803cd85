"""Shows what the guards cost: features kept and validation score, as they are loosened."""

from itertools import product

import numpy as np

from splitproof.core.common.parallel import each
from splitproof.core.features.measures import KS_SPREAD
from splitproof.core.measures.binning import QUANTILES
from splitproof.core.measures.sampling import cap_classes
from splitproof.core.probes.context import ProbeContext
from splitproof.core.probes.forest import even_macro_f1, score_forest
from splitproof.core.probes.pricing import Pricer
from splitproof.core.probes.results import FrontierPoint, MissingInputError, ProbeOutcome, flag_if
from splitproof.core.splits.settings import TRAIN, VALIDATION

# The last of each is the measure's own ceiling, which lets everything through.
DFDI_GUARDS, FDSS_GUARDS = (0.1, 0.2, 0.4, 1.0), (0.02, 0.1, 0.3, 0.6, 2.0)
ROWS, TREES, LEAST_ROWS = 4000, 10, 5
TOLERATED = 0.1


def frontier(context: ProbeContext) -> ProbeOutcome:
    context.need_features()
    reference, guards, y = context.reference, context.protocol.guards, context.y
    train = cap_classes(reference.rows(TRAIN), y, ROWS, context.seed)
    validation = reference.rows(VALIDATION)
    classes = y.take(validation)
    is_common = np.bincount(classes).take(classes) >= LEAST_ROWS
    validation = validation[is_common]
    if len(np.unique(y[validation])) < 2:
        raise MissingInputError(f"It needs two classes with {LEAST_ROWS} validation rows each.")
    validation = cap_classes(validation, y, ROWS, context.seed)
    dfdi_guards = {guards.dfdi, *(DFDI_GUARDS if context.has_devices else ())}
    fair = max(guards.fdss, _drift_by_chance(*reference.protocol.measured_rows))
    kept = {
        (dfdi, fdss): reference.safe_features(
            guards.model_copy(update={"dfdi": dfdi, "fdss": fdss})
        )
        for dfdi, fdss in product(sorted(dfdi_guards), sorted({guards.fdss, fair, *FDSS_GUARDS}))
    }

    pricer = Pricer(context)

    def score(names: tuple[str, ...]) -> float:
        if context.model:
            return pricer.macro_f1(pricer.predict(pricer.split(train, validation), names))
        x = context.ranks(names)
        scored = score_forest(x, y, train, validation, seed=context.seed, trees=TREES)
        return even_macro_f1(scored.counts)

    distinct = list(dict.fromkeys(kept.values()))
    scores = dict(zip(distinct, each(score, distinct, threads=context.threads), strict=True))
    points = tuple(
        FrontierPoint(
            dfdi=dfdi,
            fdss=fdss,
            features=len(names),
            score=scores[names],
            is_current=(dfdi, fdss) == (guards.dfdi, guards.fdss),
        )
        for (dfdi, fdss), names in kept.items()
    )
    current = next(point for point in points if point.is_current)
    # Features that a small validation set drops by chance are no sign of a leak.
    allowing = next(point for point in points if (point.dfdi, point.fdss) == (guards.dfdi, fair))
    best = max(points, key=lambda point: point.score)
    cost = best.score - max(current.score, allowing.score)
    is_costly = cost > max(TOLERATED, 2 / np.sqrt(len(validation)))
    opening = "In a governed split, the" if context.protocol.kind == "given" else "The"
    sentences = [
        f"{opening} guards keep {current.features} of {len(context.candidates)} features, for a "
        f"validation macro-F1 of {current.score:.2f} over {len(np.unique(y[validation]))} classes."
    ]
    if allowing.score > current.score + TOLERATED:
        sentences.append(
            f"With so few rows chance alone drifts by up to {fair:g}: that guard would keep "
            f"{allowing.features}, for {allowing.score:.2f}."
        )
    sentences.append(
        f"Guards of dfdi={best.dfdi:g} and fdss={best.fdss:g} would keep {best.features}, for "
        f"{best.score:.2f}."
        if is_costly
        else f"No guards tried reach more than {best.score:.2f}."
    )
    if context.model:
        sentences.append(f"Scored with {context.model.title}.")
    return ProbeOutcome(
        status=flag_if(is_costly),
        message=" ".join(sentences),
        value=cost,
        rows=len(train) + len(validation),
        frontier=points,
        model=pricer.chosen,
    )


def _drift_by_chance(train: int, validation: int) -> float:
    """What equal distributions stay under: the KS bound, and twice the mean JS of their bins."""
    variance = 1 / max(1, train) + 1 / max(1, validation)
    drift = KS_SPREAD * np.sqrt(variance) + QUANTILES * variance / (4 * np.log(2))
    return min(FDSS_GUARDS[-1], float(np.ceil(100 * drift)) / 100)
