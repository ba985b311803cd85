"""Datasets that the dashboard can offer: those in the data roots, uploads, and the demos."""

import os
import shutil
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

import xxhash

from splitproof.cache.runs import data_roots
from splitproof.core.common.errors import InputError
from splitproof.core.common.files import atomic_file, fingerprint
from splitproof.core.common.workspace import workspace
from splitproof.core.reading.roots import confine, is_allowed
from splitproof.core.runs.manifest import MANIFEST

LIKELY_DATA = (".csv", ".tsv", ".parquet", ".xlsx", ".labeled", ".gz", ".zip")
DEEPEST, MOST_FOLDERS, MOST_FILES_LISTED = 3, 400, 12


def demo_folder() -> Path:
    return workspace("demo")


def suggestions() -> dict[str, Path]:
    """By short name: folders with data near the top of a data root, and the smaller ones' files."""
    tops = [root for root in data_roots() if root != workspace()]
    found: set[Path] = set()
    for top in [*tops, demo_folder(), workspace("uploads")]:
        for folder, files in islice(_folders(top), MOST_FOLDERS):
            if files:
                found.update(p for p in (folder, *folder.parents) if top in p.parents)
            if folder == top and top in tops and files:
                found.add(top)
            if len(files) <= MOST_FILES_LISTED and not folder.is_relative_to(demo_folder()):
                found.update(files)
    corpora_only = (p for p in found if demo_folder() not in p.parents[1:])
    return {_short_name(path): path for path in sorted(corpora_only) if is_allowed(path)}


def _short_name(path: Path) -> str:
    """The path from its data root."""
    for root in sorted(data_roots(), key=lambda root: root != Path.cwd()):
        if path.is_relative_to(root):
            top = "workspace" if root == workspace() else "" if root == Path.cwd() else root.name
            return (top / path.relative_to(root)).as_posix()
    return str(path)


def resolve_path(text: str, known: dict[str, Path]) -> Path:
    """A suggestion by its short name, or a path that someone typed."""
    path = confine(known.get(text) or Path(os.path.expanduser(text.strip())).absolute())  # noqa: PTH111
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"There is no file or folder at {text}.")
    return path


def store_upload(files: Sequence[tuple[str, BinaryIO]]) -> Path:
    """Keeps uploaded files under their own names. Returns the file, or the folder of several."""
    # A browser may send a whole path, with either kind of slash.
    names = [PureWindowsPath(name).name for name, _ in files]
    if len(set(names)) < len(names) or {"", ".."} & set(names):
        raise InputError("Each uploaded file needs a name of its own.")
    digests = [_digest(stream) for _, stream in files]
    folder = workspace("uploads", f"upload-{fingerprint(names, digests)[:12]}")
    for name, (_, stream) in zip(names, files, strict=True):
        if not (folder / name).exists():
            with atomic_file(folder / name) as draft, draft.open("wb") as copy:
                stream.seek(0)
                shutil.copyfileobj(stream, copy)
    return folder / names[0] if len(names) == 1 else folder


def _digest(stream: BinaryIO) -> str:
    stream.seek(0)
    return xxhash.xxh3_128_hexdigest(stream.read())


def _folders(top: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Breadth first, each with its data files. Runs and the workspace's own files are not data."""
    waiting, home = deque([(top, 0)]), workspace()
    while waiting:
        folder, depth = waiting.popleft()
        with suppress(OSError), os.scandir(folder) as scan:
            entries = [entry for entry in scan if not entry.name.startswith((".", "__"))]
            if folder == home or any(entry.name == MANIFEST for entry in entries):
                continue
            yield folder, [Path(e) for e in entries if e.name.lower().endswith(LIKELY_DATA)]
            if depth < DEEPEST:
                waiting += sorted((Path(e), depth + 1) for e in entries if e.is_dir())
