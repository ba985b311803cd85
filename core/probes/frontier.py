"""Shows what the guards cost: features kept and validation score, as they are loosened."""

from itertools import product

import numpy as np

from splitproof.core.common.parallel import each
from splitproof.core.probes.findings import FrontierPoint, MissingInputError, Outcome, flag_if
from splitproof.core.probes.scoring import even_macro_f1, thinned, trials
from splitproof.core.probes.subject import Subject
from splitproof.core.splits.places import TRAIN, VALIDATION

# The last of each is the measure's own ceiling, which lets everything through.
DFDI_GUARDS, FDSS_GUARDS = (0.1, 0.2, 0.4, 1.0), (0.02, 0.1, 0.3, 2.0)
ROWS, TREES, LEAST_ROWS = 4000, 10, 5
TOLERATED = 0.1


def frontier(subject: Subject) -> Outcome:
    subject.need_features()
    reference, guards, y = subject.reference, subject.protocol.guards, subject.y
    train = thinned(reference.rows(TRAIN), y, ROWS, subject.seed)
    validation = reference.rows(VALIDATION)
    validation = validation[np.bincount(y[validation])[y[validation]] >= LEAST_ROWS]
    if len(np.unique(y[validation])) < 2:
        raise MissingInputError(f"It needs two classes with {LEAST_ROWS} validation rows each.")
    validation = thinned(validation, y, ROWS, subject.seed)
    dfdi_guards = {guards.dfdi, *(DFDI_GUARDS if subject.has_devices else ())}
    kept = {
        (dfdi, fdss): reference.safe_features(
            guards.model_copy(update={"dfdi": dfdi, "fdss": fdss})
        )
        for dfdi, fdss in product(sorted(dfdi_guards), sorted({guards.fdss, *FDSS_GUARDS}))
    }

    def score(names: tuple[str, ...]) -> float:
        x = subject.ranks(names)
        return even_macro_f1(
            trials(x, y, train, validation, seed=subject.seed, trees=TREES)[0].counts
        )

    distinct = list(dict.fromkeys(kept.values()))
    scores = dict(zip(distinct, each(score, distinct), strict=True))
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
    best = max(points, key=lambda point: point.score)
    is_costly = best.score - current.score > max(TOLERATED, 2 / np.sqrt(len(validation)))
    return Outcome(
        status=flag_if(is_costly),
        message=(
            f"The guards keep {current.features} of {len(subject.candidates)} features, for a "
            f"validation macro-F1 of {current.score:.2f} "
            f"over {len(np.unique(y[validation]))} classes. "
            + (
                f"Guards of dfdi={best.dfdi:g} and fdss={best.fdss:g} would keep {best.features}, "
                f"for {best.score:.2f}."
                if is_costly
                else f"No other guards tried reach more than {best.score:.2f}."
            )
        ),
        value=best.score - current.score,
        rows=len(train) + len(validation),
        frontier=points,
    )
