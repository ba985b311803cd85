"""Keeps reads inside the folders that the dashboard was started with."""

import os
from pathlib import Path

from splitproof.core.common.errors import InputError

ROOTS_VARIABLE = "SPLITPROOF_DATA_ROOTS"


def is_allowed(path: Path) -> bool:
    """Whether the path, with its links followed, lies in a data root. No variable, no limit."""
    roots = os.environ.get(ROOTS_VARIABLE)
    if roots is None:
        return True
    real = Path(os.path.realpath(path))
    return any(
        real.is_relative_to(os.path.realpath(root)) for root in roots.split(os.pathsep) if root
    )


def confine(path: Path) -> Path:
    """The same path, or a refusal that does not say whether it exists."""
    if "\0" in str(path) or not is_allowed(path):
        raise InputError(
            f"{path} is outside the data folders: start the dashboard with `--data` and its folder."
        )
    return path
