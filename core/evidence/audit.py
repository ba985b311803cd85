"""`audit`: build a governed split and seal it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from splitproof.core.census.loading import forget, load_table
from splitproof.core.census.survey import Census, read_tag
from splitproof.core.census.table import Table
from splitproof.core.common.parallel import cluster
from splitproof.core.common.progress import Progress, silent
from splitproof.core.evidence.copying import DamagedTableError
from splitproof.core.evidence.folder import require_free
from splitproof.core.evidence.manifest import MANIFEST
from splitproof.core.evidence.records import SUMMARY, RunKind
from splitproof.core.evidence.run import Run, load_run
from splitproof.core.evidence.seal import Splitter, seal
from splitproof.core.planning.config import Config, configure
from splitproof.core.planning.exact import class_roles
from splitproof.core.planning.plan import settle
from splitproof.core.splits.assignment import Assignment, assign_rows, kind_of
from splitproof.core.splits.holdouts import resolve_holdouts


def audit(
    source: Any,
    out: Path | str,
    *,
    config: Config | Path | str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Run:
    """Seals a governed split of `source` in the new folder `out`.

    `source` is a file, a folder, a polars or pandas frame, or a sealed run, whose data is split
    afresh. `options` are the fields of `Config` and of `ReadOptions`: `holdout=["xss"]`,
    `thresholds={"fdss": 0.05}`, `label="type"`. They win over the settings file `config`.
    """
    settings = configure(config, **options)
    require_free(Path(out))
    with cluster(scheduler):
        if run := _as_run(source):
            return seal(run.table, partial(govern, settings), "audit", Path(out), progress)
        load = partial(load_table, source, settings.read, progress)
        return seal_source(load, settings, partial(govern, settings), "audit", Path(out), progress)


def seal_source(
    load: Callable[[], Table],
    config: Config,
    split: Splitter,
    kind: RunKind,
    out: Path,
    progress: Progress,
) -> Run:
    """Seals what `load` reads, reading the files again if the workspace's copy is damaged."""
    table = load()
    resolve_holdouts(table.card, config.holdout)  # A wrong name fails before the long work.
    try:
        return seal(table, split, kind, out, progress)
    except DamagedTableError:
        forget(table)
        return seal(load(), split, kind, out, progress)


def _as_run(source: Any) -> Run | None:
    is_path = isinstance(source, str | Path)
    is_sealed = is_path and all((Path(source) / name).is_file() for name in (MANIFEST, SUMMARY))
    return load_run(source) if is_sealed or isinstance(source, Run) else None


def govern(config: Config, census: Census) -> tuple[Assignment, Config, str]:
    config = settle(census, config)
    kind = kind_of(census.cells, config)
    roles, tags = class_roles(census.table.card, config, kind), partial(read_tag, census.table)
    return assign_rows(census.cells, census.index, tags, roles, config), config, kind
