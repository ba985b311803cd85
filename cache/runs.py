"""The sealed runs that the dashboard can open: the workspace's, and those in the data roots."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from splitproof.core.cli.commands.ui import DATA_ROOTS
from splitproof.core.common.files import fingerprint
from splitproof.core.common.workspace import workspace
from splitproof.core.evidence.run import Run, load_run

MARK = "meta/config.toml"


@dataclass(frozen=True)
class Listed:
    name: str
    """Stands for the run in a URL, and gives away no path."""
    path: Path
    sealed: float

    @property
    def is_in_workspace(self) -> bool:
        return self.path.parent == workspace("runs")


def listed() -> dict[str, Listed]:
    """Newest first."""
    own = workspace("runs")
    roots = [Path(root) for root in os.environ[DATA_ROOTS].split(os.pathsep)]
    places = [own, *roots, *(root / "runs" for root in roots)]
    found = []
    for path in {mark.parents[1].resolve() for place in places for mark in place.glob(f"*/{MARK}")}:
        if not path.name.startswith(".") and any(path.is_relative_to(root) for root in roots):
            name = path.name if path.parent == own else fingerprint(str(path))[:10]
            found.append(Listed(name, path, (path / MARK).stat().st_mtime))
    return {entry.name: entry for entry in sorted(found, key=lambda entry: -entry.sealed)}


def opened(entry: Listed) -> Run:
    """Runs are sealed, so all sessions can share one copy."""
    return _opened(entry)


@lru_cache(maxsize=64)
def _opened(entry: Listed) -> Run:
    return load_run(entry.path)
