"""`audit`: build a governed split and seal it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from splitproof.core.census.loading import forget, load_table
from splitproof.core.census.origins import require_expected
from splitproof.core.census.survey import Census, read_tag
from splitproof.core.census.table import Table
from splitproof.core.common.parallel import cluster
from splitproof.core.common.progress import Progress, silent
from splitproof.core.datasets.options import ReadOptions
from splitproof.core.datasets.profile import Profile, Role
from splitproof.core.evidence.copying import DamagedTableError
from splitproof.core.evidence.folder import require_free
from splitproof.core.evidence.manifest import MANIFEST
from splitproof.core.evidence.records import SUMMARY, RunKind
from splitproof.core.evidence.run import Run, load_run
from splitproof.core.evidence.seal import Splitter, seal
from splitproof.core.features.selection import Guards
from splitproof.core.planning.config import Config, configure
from splitproof.core.planning.exact import class_roles
from splitproof.core.planning.plan import settle
from splitproof.core.splits.assignment import Assignment, assign_rows, kind_of
from splitproof.core.splits.holdouts import resolve_holdouts
from splitproof.core.splits.settings import SplitKind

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
    threshold: Mapping[str, float | str]
    guard: Mapping[str, float | str]
    waive: Mapping[str, str]


def audit(
    source: Data | Run,
    out: Path | str,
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
        out: The folder for the run. It must be new or empty.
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
            profile. `threshold`, `guard` and `waive` are the command line's spellings.

    Returns:
        The sealed run, whatever its verdict.

    Raises:
        InputError: If the data or an option cannot be used. Nothing is written then.
    """
    settings = settings_from(locals())
    require_free(Path(out))
    with cluster(scheduler):
        splitter = partial(govern, settings)
        if run := as_run(source):
            require_expected(run.table, expect)
            return seal(run.table, splitter, "audit", Path(out), progress)
        load = partial(load_table, source, settings.read, progress)
        return seal_source(load, expect, settings, splitter, "audit", Path(out), progress)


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
        forget(table)
        table = load()
        require_expected(table, expect)
        return seal(table, split, kind, out, progress)


def as_run(source: Any) -> Run | None:
    is_path = isinstance(source, str | Path)
    is_sealed = is_path and all((Path(source) / name).is_file() for name in (MANIFEST, SUMMARY))
    return load_run(source) if is_sealed or isinstance(source, Run) else None


def govern(config: Config, census: Census) -> tuple[Assignment, Config, str]:
    config = settle(census, config)
    kind = kind_of(census.cells, config)
    roles, tags = class_roles(census.table.card, config, kind), partial(read_tag, census.table)
    return assign_rows(census.cells, census.index, tags, roles, config), config, kind
