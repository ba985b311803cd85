"""`check`: judge a split that someone else made, with nothing repaired."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from splitproof.core.census.loading import load_tables
from splitproof.core.census.survey import Census
from splitproof.core.census.table import Table
from splitproof.core.common.errors import InputError
from splitproof.core.common.parallel import cluster
from splitproof.core.common.progress import Progress, silent
from splitproof.core.evidence.audit import seal_source
from splitproof.core.evidence.folder import require_free
from splitproof.core.evidence.run import Run
from splitproof.core.planning.config import Config, configure
from splitproof.core.planning.exact import GIVEN, class_roles
from splitproof.core.splits.assignment import Assignment, unrouted
from splitproof.core.splits.holdouts import resolve_holdouts
from splitproof.core.splits.places import SPLITS


def check(
    train: Any,
    test: Any,
    out: Path | str,
    *,
    validation: Any = None,
    config: Config | Path | str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Run:
    """Seals the gates' findings on these files, folders or frames in the new folder `out`.

    `options` are those of `audit`. A `holdout` names a class that train is said not to hold.
    """
    settings = configure(config, **options).model_copy(update={"split": None})
    require_free(Path(out))
    sources = dict(zip(SPLITS, (train, validation, test), strict=True))
    with cluster(scheduler):
        load = partial(load_tables, sources, settings.read, progress)
        return seal_source(
            load, settings, partial(_as_given, settings), "check", Path(out), progress
        )


def given_places(table: Table) -> np.ndarray:
    """Each source file's path starts with the split that it was handed in as."""
    splits = [SPLITS.index(source.path.partition("/")[0]) for source in table.card.sources]
    return np.repeat(np.array(splits, np.int8), [source.rows for source in table.card.sources])


def _as_given(config: Config, census: Census) -> tuple[Assignment, Config, str]:
    card, place = census.table.card, given_places(census.table)
    for name in {source.path.partition("/")[0] for source in card.sources} | {"train", "test"}:
        if SPLITS.index(name) not in place:
            raise InputError(f"The {name} data has no rows.")
    # A profile's default holdouts are our protocol's choice, not a claim that the authors made.
    config = config.model_copy(update={"holdout": resolve_holdouts(card, config.holdout or ())})
    return Assignment(place, unrouted(class_roles(card, config, GIVEN))), config, GIVEN
