"""`audit` and `check`: make a split or take one, and seal it."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from time import strftime
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from splitproof.core.common.errors import InputError
from splitproof.core.common.parallel import cluster
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.card import Table
from splitproof.core.datasets.index import DatasetIndex, read_tag
from splitproof.core.datasets.loading import (
    evict_damaged,
    load_table,
    load_tables,
    require_expected,
)
from splitproof.core.datasets.pairs import Pair, frames_of_pairs, is_pair
from splitproof.core.datasets.profile import Profile, ReadOptions, Role
from splitproof.core.features.selection import Guards
from splitproof.core.runs.config import Config, configure
from splitproof.core.runs.manifest import MANIFEST, require_free
from splitproof.core.runs.preview import GIVEN, class_roles, given_splits, with_data_defaults
from splitproof.core.runs.records import SUMMARY, RunKind
from splitproof.core.runs.run import Run, load_run
from splitproof.core.runs.sealing import DamagedTableError, Splitter, seal
from splitproof.core.splits.assignment import Assignment, assign_rows, kind_of, unrouted
from splitproof.core.splits.settings import SPLITS, SplitKind, resolve_holdouts

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


type Location = str | PathLike[str]
type Data = Location | Sequence[Location] | pl.DataFrame | pl.LazyFrame | pd.DataFrame
"""A file, a folder, a list of those, or a data frame."""


class OtherOptions(TypedDict, total=False):
    """Other ways to give the options of `audit` and `check`."""

    read: ReadOptions | Mapping[str, Any]
    """The reading options in one object, such as another run's `card.options`."""
    definition: Profile | Mapping[str, Any]
    """A profile in full, in place of its name."""
    all_features: bool
    """Takes every column without a chosen role for a feature, whatever its name."""
    threshold: Mapping[str, float | str]
    guard: Mapping[str, float | str]
    waive: Mapping[str, str]


def audit(
    source: Data | Run,
    out: Path | str | None = None,
    *,
    holdout: str | Sequence[str] | None = None,
    thresholds: Mapping[str, float | str] | None = None,
    waivers: Mapping[str, str] | None = None,
    split: SplitKind | None = None,
    ratios: Sequence[float | str] | None = None,
    seed: int | None = None,
    min_train_share: float | None = None,
    unknown_devices: Literal["quarantine", "test"] | None = None,
    guards: Guards | Mapping[str, float | str] | None = None,
    max_features: int | None = None,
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
    **other: Unpack[OtherOptions],
) -> Run:
    """Splits a dataset, judges the split and seals the evidence in a new folder.

    For example: `audit("flows.csv", "runs/first", holdout=["xss"], thresholds={"fdss": 0.05})`.
    An option that is left at None comes from `config`, or else has its default.

    Args:
        source: A file, a folder, a list of those, a polars or pandas frame, or a sealed run,
            whose own copy of the data is split afresh.
        out: The folder for the run. It must be new or empty. By default a new one in the
            workspace, where the dashboard lists it.
        holdout: Classes or families that only test gets, as zero-day attacks. By default those
            of the profile; `[]` holds out nothing.
        thresholds: Thresholds by gate, such as `{"fdss": 0.05}`.
        waivers: By advisory gate, your reason for accepting its failure.
        split: The kind of split. By default by device, or stratified if no row names one.
        ratios: The shares of train, validation and test, adding up to 1 or to 100. By default
            70, 15 and 15.
        seed: The same data and seed give the same split. By default 0.
        min_train_share: The share of each known class that must stay in train when holdouts are
            routed by device. By default 0.1.
        unknown_devices: Where rows go that name no device. By default to quarantine.
        guards: The limits beyond which a feature is dropped: `dfdi` for what it tells about the
            device, `fdss` for its drift and `missing` for its share of missing values.
        max_features: Keeps only this many of the best features.
        profile: A profile's name or TOML file, or "none". By default it is recognised.
        layout: Which release to read, where a folder holds several.
        label: The column that gives each row's class, or "@file" or "@folder".
        device: The column that gives each row's device, or "@file", "@folder" or "none".
        time: The column that gives each row's time, or "none".
        benign: The benign class, if it is not named benign or normal.
        drop: Columns to ignore.
        roles: Roles by column, such as `{"port": "feature"}`.
        families: Families by class.
        oui: Your own list of MAC prefixes and vendors, such as IEEE's oui.csv.
        separator: What separates the cells of a text file: one character, or "tab".
        decimal: The decimal mark.
        encoding: The encoding of text files, such as "cp1251".
        sheet: The sheet to read in each workbook.
        day_first: Whether 01/02/2024 is the first of February.
        config: Settings, or the path of a TOML file with them, such as a run's config.toml.
        expect: The fingerprint of previewed data, from the command that the dashboard shows.
            Any other data is refused.
        scheduler: The address of a Dask scheduler to work on.
        progress: Called with a stage's name, its steps done and its steps in all.
        **other: `read` gives the reading options as one `ReadOptions`, and `definition` a whole
            profile. `all_features` makes a feature of every column without a chosen role.
            `threshold`, `guard` and `waive` are the command line's spellings.

    Returns:
        The sealed run, whatever its verdict.

    Raises:
        InputError: If the data or an option cannot be used. Nothing is written then.
    """
    settings = settings_from(locals())
    folder = run_folder(out, "audit")
    with cluster(scheduler):
        splitter = partial(governed_assignment, settings)
        if run := as_run(source):
            require_expected(run.table, expect)
            return seal(run.table, splitter, "audit", folder, progress)
        load = partial(load_table, source, settings.read, progress)
        return seal_source(load, expect, settings, splitter, "audit", folder, progress)


def run_folder(out: Path | str | None, kind: RunKind) -> Path:
    if out is None:
        return workspace("runs") / f"{kind}-{strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"
    require_free(Path(out))
    return Path(out)


def settings_from(arguments: Mapping[str, Any]) -> Config:
    """The settings among the arguments of `audit` or `check`, on top of their `config`."""
    fields = Config.model_fields | ReadOptions.model_fields
    named = {name: value for name, value in arguments.items() if name in fields}
    return configure(arguments["config"], **arguments["other"]).updated(**named)


def seal_source(
    load: Callable[[], Table],
    expect: str | None,
    config: Config,
    split: Splitter,
    kind: RunKind,
    out: Path,
    progress: Progress,
) -> Run:
    """Seals what `load` reads, reading the files again if the workspace's copy is damaged."""
    table = load()
    require_expected(table, expect)
    resolve_holdouts(table.card, config.holdout)  # A wrong name fails before the long work.
    try:
        return seal(table, split, kind, out, progress)
    except DamagedTableError:
        evict_damaged(table)
        table = load()
        require_expected(table, expect)
        return seal(table, split, kind, out, progress)


def as_run(source: Any) -> Run | None:
    is_path = isinstance(source, str | Path)
    is_sealed = is_path and all((Path(source) / name).is_file() for name in (MANIFEST, SUMMARY))
    return load_run(source) if is_sealed or isinstance(source, Run) else None


def governed_assignment(config: Config, indexed: DatasetIndex) -> tuple[Assignment, Config, str]:
    config = with_data_defaults(indexed, config)
    kind = kind_of(indexed.cells, config)
    roles, tags = class_roles(indexed.table.card, config, kind), partial(read_tag, indexed.table)
    return assign_rows(indexed.cells, indexed.index, tags, roles, config), config, kind


def check(
    train: Data | Pair,
    test: Data | Pair,
    out: Path | str | None,
    *,
    validation: Data | Pair | None = None,
    groups: Sequence[Any] | None = None,
    config: Config,
    expect: str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Run:
    """Seals someone else's split as it is. The public `check` adds the keywords and `model`."""
    folder = run_folder(out, "check")
    given = {"train": train, "test": test} | (
        {} if validation is None else {"validation": validation}
    )
    sources: Mapping[str, Any] = given
    if groups is not None or any(map(is_pair, given.values())):
        sources, read = frames_of_pairs(given, groups, config.read)
        config = config.model_copy(update={"read": read})
    with cluster(scheduler):
        in_order = {name: sources.get(name) for name in SPLITS}
        load = partial(load_tables, in_order, config.read, progress)
        splitter = partial(given_assignment, config)
        return seal_source(load, expect, config, splitter, "check", folder, progress)


def check_again(
    checked: Run | Path | str,
    out: Path | None,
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
        splitter = partial(given_assignment, settings)
        return seal(run.table, splitter, "check", run_folder(out, "check"), progress)


def given_assignment(config: Config, indexed: DatasetIndex) -> tuple[Assignment, Config, str]:
    card, split_code = indexed.table.card, given_splits(indexed.table.card)
    for name in {source.path.partition("/")[0] for source in card.sources} | {"train", "test"}:
        if SPLITS.index(name) not in split_code:
            raise InputError(f"The {name} data has no rows.")
    # A profile's default holdouts are our protocol's choice, not a claim that the authors made.
    holdout = resolve_holdouts(card, config.holdout or ())
    config = config.model_copy(update={"holdout": holdout, "split": None})
    return Assignment(split_code, unrouted(class_roles(card, config, GIVEN))), config, GIVEN
