"""The sealed runs that the dashboard can open: the workspace's, and those in the data roots."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path

from splitproof.cache import jobs
from splitproof.core.common.errors import InputError
from splitproof.core.common.files import fingerprint
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.roots import ROOTS_VARIABLE
from splitproof.core.evidence.records import SUMMARY
from splitproof.core.evidence.run import Run, load_run
from splitproof.core.handover.aliases import alias_text


@dataclass(frozen=True)
class Listed:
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


def listed() -> dict[str, Listed]:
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
            found.append(Listed(name, path, times.st_mtime, times.st_ctime_ns))
    return {entry.name: entry for entry in sorted(found, key=lambda entry: -entry.sealed)}


@lru_cache(maxsize=128)
def opened(entry: Listed) -> Run:
    """Runs are sealed, so all sessions can share one copy."""
    return load_run(entry.path)


def free_folder(title: str, command: jobs.Command) -> Path:
    """Where this command's run goes. Until it is sealed, the same command gets the same one."""
    stem = re.sub(r"[^a-z0-9_]+", "-", alias_text(title).lower())[:30].strip("-") or "run"
    marks = (fingerprint([str(word) for word in command], attempt)[:4] for attempt in count())
    folders = (workspace("runs") / f"{stem}-{mark}" for mark in marks)
    return next(folder for folder in folders if not folder.exists())


def delete(entry: Listed) -> None:
    if not entry.is_in_workspace:
        raise InputError("Only runs in the workspace can be deleted here.")
    for job in jobs.running():
        if any(str(entry.path) in command for command in job.request.commands):
            raise InputError(f"{job.request.title} is using this run: cancel it, or wait.")
    # Moved away first, so that half a run is never listed.
    bin_folder = Path(tempfile.mkdtemp(prefix=".deleted-", dir=entry.path.parent))
    entry.path.rename(bin_folder / "run")
    shutil.rmtree(bin_folder)
