"""The sealed runs that the dashboard can open: the workspace's, and those in the data roots."""

import os
import re
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count
from pathlib import Path

from filelock import FileLock
from polars.exceptions import PolarsError

from splitproof.cache import jobs
from splitproof.core.common.errors import InputError
from splitproof.core.common.files import fingerprint
from splitproof.core.common.workspace import workspace
from splitproof.core.reading.roots import ROOTS_VARIABLE
from splitproof.core.reports.aliases import NO_NAMES, PrivateNames, alias_text
from splitproof.core.runs.records import SUMMARY, RunFiles
from splitproof.core.runs.run import Run, load_run

DAYS_IN_TRASH = 30


@dataclass(frozen=True)
class RunEntry:
    name: str
    """Stands for the run in a URL, and gives away no path."""
    path: Path
    sealed: float
    written: int
    """Tells it from a run that lay here before. Copying and unpacking can keep `sealed`."""

    @property
    def is_in_workspace(self) -> bool:
        return self.path.parent == workspace("runs")


def data_roots() -> list[Path]:
    """`splitproof ui` sets them. Under a plain `streamlit run` they are settled on first use."""
    usual = os.pathsep.join([str(Path.cwd().resolve()), str(workspace())])
    return [Path(root) for root in os.environ.setdefault(ROOTS_VARIABLE, usual).split(os.pathsep)]


def listed() -> dict[str, RunEntry]:
    """Newest first."""
    own, roots = workspace("runs"), data_roots()
    places = {own, *roots, *(root / "runs" for root in roots)}
    marks = [mark for place in places for mark in place.glob(f"[!.]*/{SUMMARY}")]
    marks += [root / SUMMARY for root in roots if (root / SUMMARY).exists()]
    found = []
    for mark in marks:
        path = mark.parents[1].resolve()
        if any(path.is_relative_to(root) for root in roots):
            name = path.name if path.parent == own else fingerprint(str(path))[:10]
            times = mark.stat()
            found.append(RunEntry(name, path, times.st_mtime, times.st_ctime_ns))
    return {entry.name: entry for entry in sorted(found, key=lambda entry: -entry.sealed)}


@lru_cache(maxsize=128)
def opened(entry: RunEntry) -> Run:
    """Runs are sealed, so all sessions can share one copy."""
    return load_run(entry.path)


def free_folder(title: str, command: jobs.Command) -> Path:
    """Where this command's run goes. Until it is sealed, the same command gets the same one."""
    stem = re.sub(r"[^a-z0-9_]+", "-", alias_text(title).lower())[:30].strip("-") or "run"
    marks = (fingerprint([str(word) for word in command], attempt)[:4] for attempt in count())
    folders = (workspace("runs") / f"{stem}-{mark}" for mark in marks)
    return next(folder for folder in folders if not folder.exists())


@dataclass(frozen=True)
class TrashEntry:
    path: Path
    """In the trash, in a folder of its own, under the run's name."""
    when: float


def delete(entry: RunEntry) -> TrashEntry:
    """Moves this very run to the trash, and erases what has lain there for `DAYS_IN_TRASH`."""
    if not entry.is_in_workspace:
        raise InputError("Only runs in the workspace can be deleted here.")
    for job in jobs.running():
        if any(str(entry.path) in command for command in job.request.commands):
            raise InputError(f"{job.request.title} is using this run: cancel it, or wait.")
    with _trash_lock():
        if listed().get(entry.name) != entry:
            raise InputError(f"{entry.name} was deleted or replaced meanwhile: look again.")
        for old in deleted():
            if time.time() - old.when > DAYS_IN_TRASH * 86_400:
                shutil.rmtree(old.path.parent, ignore_errors=True)
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=workspace("trash")))
        return TrashEntry(entry.path.move_into(folder), folder.stat().st_mtime)


def deleted() -> list[TrashEntry]:
    """The runs in the trash, the last deleted first."""
    paths = (mark.parents[1] for mark in workspace("trash").glob(f"run-*/*/{SUMMARY}"))
    found = (TrashEntry(path, path.parent.stat().st_mtime) for path in paths)
    return sorted(found, key=lambda entry: -entry.when)


def restore(entry: TrashEntry) -> str:
    """Puts a deleted run back, and returns its name. It never replaces a newer namesake."""
    name = entry.path.name
    names = chain([name], (f"{name}-restored-{number}" for number in count(1)))
    with _trash_lock():
        if not entry.path.exists():
            raise InputError(f"{name} is no longer in the trash.")
        name = next(name for name in names if not (workspace("runs") / name).exists())
        entry.path.move(workspace("runs") / name)
        shutil.rmtree(entry.path.parent, ignore_errors=True)
    return name


def _trash_lock() -> FileLock:
    return FileLock(workspace("trash") / "trash.lock")


def private_names() -> PrivateNames:
    """Those of all listed runs, since the sidebar and the history name them all."""
    return _names_of_all(tuple(listed().values()))


@lru_cache(maxsize=1)
def _names_of_all(entries: tuple[RunEntry, ...]) -> PrivateNames:
    return PrivateNames.union(map(_names_of, entries))


@lru_cache(maxsize=128)
def _names_of(entry: RunEntry) -> PrivateNames:
    """Read unchecked, because the names in a run that fails verification are private too."""
    files = RunFiles(entry.path)
    with suppress(InputError, OSError, PolarsError):
        return PrivateNames.of(files.table)
    with suppress(InputError):  # Without its rows, its summary still names the largest devices.
        return PrivateNames(frozenset(device.name for device in files.measurements.split.devices))
    return NO_NAMES
