"""Where Splitproof keeps its own files."""

import os
from pathlib import Path

from platformdirs import user_data_path

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import require_utf8


def workspace(*folders: str) -> Path:
    """A folder in the private workspace, created on first use."""
    home = Path(os.environ.get("SPLITPROOF_HOME") or user_data_path("splitproof")).resolve()
    require_utf8(home)
    folder = home.joinpath(*folders)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = error.strerror
    else:
        cause = None if os.access(folder, os.W_OK) else "it is read-only"
    if cause:
        raise InputError(
            f"The workspace {home} cannot be written ({cause}): set SPLITPROOF_HOME to a folder "
            "that can."
        )
    return folder
