"""Where Splitproof keeps its own files."""

import os
from pathlib import Path

from platformdirs import user_data_path


def workspace(*folders: str) -> Path:
    """A folder in the private workspace, created on first use."""
    home = Path(os.environ.get("SPLITPROOF_HOME") or user_data_path("splitproof")).resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = home.joinpath(*folders)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
