"""Copies of the working tree, for tests that build or install it."""

import shutil
import subprocess

from docs import ROOT


def copy_checkout(folder):
    """The working tree as git would hand it out: no environment, and no samples beside it."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder
