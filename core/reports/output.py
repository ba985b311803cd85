"""Writes new files and zips without overwriting."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import atomic_file


def require_outside(path: Path, sealed: Path) -> None:
    if path.resolve().is_relative_to(sealed.resolve()):
        raise InputError(
            f"{path} lies in a sealed folder, and would break its seal: write elsewhere."
        )


@contextmanager
def new_file(path: Path, sealed: Path) -> Iterator[Path]:
    require_outside(path, sealed)
    if path.is_dir():
        raise InputError(f"{path} is a folder: give --out the name of a file.")
    if path.exists() and path.stat().st_size:
        raise InputError(f"{path} already exists: choose another name, or delete it first.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_file(path) as draft:
        yield draft


def zipped(files: Iterable[tuple[str, bytes]]) -> bytes:
    """Without dates, so that the same files give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files:
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
