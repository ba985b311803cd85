"""Finds the files of a dataset, and names those that are not data."""

import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import printable
from splitproof.core.reading import limits
from splitproof.core.reading.dataframe import stage_frame
from splitproof.core.reading.files import BAD_ZIP, Source
from splitproof.core.reading.formats import FORMAT_OF_SUFFIX
from splitproof.core.reading.limits import MAX_FILES
from splitproof.core.reading.roots import confine, is_allowed

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


type PathLike = str | os.PathLike[str]
type DataSource = PathLike | Sequence[PathLike] | pl.DataFrame | pl.LazyFrame | pd.DataFrame

UNOPENED = re.compile(r"\.(rar|7z|tar|tgz|tar\.\w+|bz2|xz|zst|zip)$", re.IGNORECASE)
_PROSE = re.compile(r"(read_?me|licen[cs]e|description|changelog|notes)[^/]*\.txt$", re.IGNORECASE)
UNPACK_FIRST = "an archive that Splitproof cannot open: unpack it first"
SYNTHETIC_MARK = "SYNTHETIC.txt"
FOLDERS_OF_CONTEXT = 3


@dataclass
class Listing:
    name: str
    sources: list[Source] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    synthetic: bool = False


def list_groups(groups: dict[str, Any]) -> Listing:
    """Several datasets as one. Each name leads the paths of its files."""
    listings = {group: list_source(source) for group, source in groups.items()}
    whole = Listing(" + ".join(dict.fromkeys(listing.name for listing in listings.values())))
    for group, listing in listings.items():
        whole.sources += [replace(source, group=group) for source in listing.sources]
        whole.skipped |= {str(PurePosixPath(group, k)): why for k, why in listing.skipped.items()}
        whole.synthetic |= listing.synthetic
    whole.sources.sort(key=lambda source: source.name)
    return whole


def list_source(source: Any) -> Listing:
    """The tables in a file, a folder, a list of those, or a polars or pandas frame."""
    if isinstance(source, str | os.PathLike):
        source = [source]
    elif not isinstance(source, list | tuple):
        path = stage_frame(source)
        return Listing("frame", [Source(path, "frame", (), "parquet", path.stat().st_size)])
    if not source or not all(isinstance(one, str | os.PathLike) and str(one) for one in source):
        raise InputError("Give the path of a file or folder, a list of paths, or a data frame.")
    paths = sorted({_existing(one) for one in source})
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    is_one_file = len(paths) == 1 and not paths[0].is_dir()
    listing = Listing(printable(paths[0].stem if is_one_file else root.name))
    for path in paths:
        for file in _walk(path, root, listing, set()) if path.is_dir() else [path]:
            _add(file, root, listing, is_named=file == path)
    listing.sources = sorted(set(listing.sources), key=lambda source: source.name)
    _skip_second_copies(listing)
    listing.synthetic |= any((folder / SYNTHETIC_MARK).exists() for folder in _lineage(root))
    if not listing.sources:
        raise no_data(listing)
    return listing


def no_data(listing: Listing) -> InputError:
    if not listing.skipped:
        return InputError(f"{listing.name} holds no data files (CSV, Parquet, Excel or Zeek).")
    reasons = [f"{name} is {why}" for name, why in listing.skipped.items()]
    more = f"; {len(reasons) - 3:,} more were skipped too" if len(reasons) > 3 else ""
    return InputError(
        f"There is no data to read in {listing.name}: {'; '.join(reasons[:3])}{more}."
    )


def _existing(given: str | os.PathLike[str]) -> Path:
    # Links stay as they are: the name that the user sees may be the class or the device.
    path = confine(Path(os.path.abspath(os.path.expanduser(given))))  # noqa: PTH100, PTH111
    if not path.exists():
        raise InputError(f"There is no file or folder at {given}.")
    if _is_run(path):
        raise InputError(f"{given} is a Splitproof run, not a dataset.")
    return path


def _lineage(root: Path) -> list[Path]:
    return [root, *root.parents][: FOLDERS_OF_CONTEXT + 1]


def _is_run(folder: Path) -> bool:
    marks = ("meta/config.toml", "cross.json")
    return (folder / "manifest.json").is_file() and any((folder / one).is_file() for one in marks)


def _inner(path: Path, root: Path) -> str:
    return printable("/".join(path.parts[len(root.parts) :]))


def _walk(folder: Path, root: Path, listing: Listing, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir(), key=lambda path: (path.is_symlink(), path.name)):
        if _is_hidden(path.name):
            continue
        if path.name == SYNTHETIC_MARK:
            listing.synthetic = True
        elif path.is_symlink() and not is_allowed(path):
            listing.skipped[_inner(path, root)] = "a link that leaves the data folders"
        elif not path.is_dir():
            yield path
        elif _is_run(path):
            continue
        elif path.resolve() in seen:
            listing.skipped[_inner(path, root)] = "a link to a folder that is read already"
        else:
            yield from _walk(path, root, listing, seen)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _add(path: Path, root: Path, listing: Listing, *, is_named: bool) -> None:
    inner = _inner(path, root)
    if not path.is_file():
        listing.skipped[inner] = "not a regular file"
        return
    above = tuple(printable(step) for step in root.parts[1:][-FOLDERS_OF_CONTEXT:])
    entries: list[tuple[str, str | None, int]] = [(inner, None, path.stat().st_size)]
    if path.suffix.lower() == ".zip":
        entries = [(f"{inner}/{name}", name, size) for name, size in _members(path, inner)]
    for name, member, size in entries:
        suffix = PurePosixPath(name.lower().removesuffix(".gz")).suffix
        kind = FORMAT_OF_SUFFIX.get(suffix, "text" if is_named and not member else None)
        if name.endswith(f"/{SYNTHETIC_MARK}"):
            listing.synthetic = True
        elif UNOPENED.search(name):
            listing.skipped[name] = UNPACK_FIRST
        elif suffix in (".pcap", ".pcapng"):
            listing.skipped[name] = "a packet capture, not a table of features"
        elif _PROSE.search(name) and (member or not is_named):
            listing.skipped[name] = "documentation"
        elif kind is None:
            listing.skipped[name] = "not a CSV, Parquet, Excel or Zeek file"
        else:
            listing.sources.append(Source(path, name, above, kind, size, member))
    if len(listing.sources) + len(listing.skipped) > MAX_FILES:
        raise InputError(f"{listing.name} has more than {MAX_FILES:,} files, the limit.")


def _members(path: Path, name: str) -> list[tuple[str, int]]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.filename.endswith("/")]
    except BAD_ZIP:
        raise InputError(f"{name} is not a whole zip archive: download it again.") from None
    for member in members:
        if re.search(r"^[/\\]|^\w:|(^|[/\\])\.\.([/\\]|$)", member.filename):
            raise InputError(
                f"{name} is refused: its member {member.filename!r} points outside it."
            )
        if member.flag_bits & 1:
            raise InputError(f"{name} has a password: unpack it first.")
    if len({member.filename for member in members}) < len(members):
        raise InputError(f"{name} holds two files of one name: unpack it first.")
    limits.check_unpacked(name, sum(member.file_size for member in members), path.stat().st_size)
    return [
        (member.filename, member.file_size)
        for member in members
        if not any(_is_hidden(step) for step in member.filename.split("/") if step != ".")
    ]


def _skip_second_copies(listing: Listing) -> None:
    """An archive left beside its unpacked files would double every row."""
    plain = {source.inner: source.size for source in listing.sources if not source.member}
    kept = []
    for source in listing.sources:
        if source.member:
            archive = PurePosixPath(source.inner.removesuffix(f"/{source.member}"))
            places = [archive.parent / source.member, archive.with_suffix("") / source.member]
            twins = [str(place) for place in places if plain.get(str(place)) == source.size]
        else:
            unpacked = source.inner.removesuffix(".gz")
            twins = [unpacked] if unpacked != source.inner and unpacked in plain else []
        if twins:
            listing.skipped[source.inner] = f"a packed copy of {twins[0]}"
        else:
            kept.append(source)
    listing.sources = kept
