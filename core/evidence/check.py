"""`check`: judge a split that someone else made, with nothing repaired."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, Unpack

from splitproof.core.census.loading import load_tables
from splitproof.core.census.origins import require_expected
from splitproof.core.census.survey import Census
from splitproof.core.common.errors import InputError
from splitproof.core.common.parallel import cluster
from splitproof.core.common.progress import Progress, silent
from splitproof.core.datasets.profile import Role
from splitproof.core.evidence.audit import Data, OtherOptions, seal_source, settings_from
from splitproof.core.evidence.folder import require_free
from splitproof.core.evidence.run import Run, load_run
from splitproof.core.evidence.seal import seal
from splitproof.core.features.selection import Guards
from splitproof.core.planning.config import Config
from splitproof.core.planning.exact import GIVEN, class_roles, given_splits
from splitproof.core.splits.assignment import Assignment, unrouted
from splitproof.core.splits.holdouts import resolve_holdouts
from splitproof.core.splits.places import SPLITS
from splitproof.core.splits.settings import SplitKind


class SplitOptions(OtherOptions, total=False):
    """Options of `audit` that `check` accepts too, so that one dictionary can serve both."""

    split: SplitKind
    ratios: Sequence[float | str]
    seed: int
    min_train_share: float
    unknown_devices: Literal["quarantine", "test"]
    guards: Guards | Mapping[str, float | str]
    max_features: int


def check(
    train: Data,
    test: Data,
    out: Path | str,
    *,
    validation: Data | None = None,
    holdout: str | Sequence[str] | None = None,
    thresholds: Mapping[str, float | str] | None = None,
    waivers: Mapping[str, str] | None = None,
    profile: str | Path | None = None,
    layout: str | None = None,
    label: str | None = None,
    device: str | None = None,
    time: str | None = None,
    benign: str | None = None,
    drop: str | Sequence[str] | None = None,
    roles: Mapping[str, Role] | None = None,
    families: Mapping[str, str] | None = None,
    oui: str | Path | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    day_first: bool | None = None,
    config: Config | Path | str | None = None,
    expect: str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **other: Unpack[SplitOptions],
) -> Run:
    """Judges a split that someone else made, as it is, and seals the evidence in a new folder.

    For example: `check("train.csv", "test.csv", "runs/theirs", label="type")`.
    An option that is left at None comes from `config`, or else has its default.

    Args:
        train: Their training data: a file, a folder, a list of those, or a polars or pandas frame.
        test: Their test data.
        out: The folder for the run. It must be new or empty.
        validation: Their validation data, if they have any.
        holdout: Classes that train is said not to hold. By default none.
        thresholds: Thresholds by gate, such as `{"twin_share": 1}`.
        waivers: By advisory gate, your reason for accepting its failure.
        profile, layout, label, device, time, benign, drop, roles, families: What the columns
            and classes mean, as for `audit`. They apply to all three splits.
        oui, separator, decimal, encoding, sheet, day_first: How to read the files, as for `audit`.
        config, expect, scheduler, progress: As for `audit`.
        **other: Any other option of `audit`. None of them moves a row or drops a column here.

    Returns:
        The sealed run, whatever its verdict.

    Raises:
        InputError: If the data or an option cannot be used. Nothing is written then.
    """
    settings = settings_from(locals())
    require_free(Path(out))
    sources = dict(zip(SPLITS, (train, validation, test), strict=True))
    with cluster(scheduler):
        load = partial(load_tables, sources, settings.read, progress)
        splitter = partial(_as_given, settings)
        return seal_source(load, expect, settings, splitter, "check", Path(out), progress)


def check_again(
    checked: Run | Path | str,
    out: Path,
    settings: Config,
    *,
    expect: str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Run:
    """Judges a checked split under other settings, from the run's own copy of the rows."""
    run = load_run(checked)
    if run.kind != "check":
        raise InputError(f"{run.path.name} is an audit, not a checked split: give it to `audit`.")
    require_expected(run.table, expect)
    with cluster(scheduler):
        return seal(run.table, partial(_as_given, settings), "check", out, progress)


def _as_given(config: Config, census: Census) -> tuple[Assignment, Config, str]:
    card, split_code = census.table.card, given_splits(census.table.card)
    for name in {source.path.partition("/")[0] for source in card.sources} | {"train", "test"}:
        if SPLITS.index(name) not in split_code:
            raise InputError(f"The {name} data has no rows.")
    # A profile's default holdouts are our protocol's choice, not a claim that the authors made.
    holdout = resolve_holdouts(card, config.holdout or ())
    config = config.model_copy(update={"holdout": holdout, "split": None})
    return Assignment(split_code, unrouted(class_roles(card, config, GIVEN))), config, GIVEN
