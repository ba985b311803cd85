"""The profiles that ship with Splitproof, and those that users keep in their workspace."""

import re
import tomllib
from functools import lru_cache
from pathlib import Path

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.files import atomic_file
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.options import NONE, ReadOptions
from splitproof.core.datasets.profile import Profile
from splitproof.core.datasets.roots import confine

BUILT_IN = Path(__file__).with_name("profiles")


def list_profiles() -> list[Profile]:
    """The user's profiles first, since they win over those that ship."""
    return [read_profile(path) for path in profile_files(ReadOptions())]


def profile_files(options: ReadOptions) -> list[Path]:
    """Every file that can decide how these options read a dataset."""
    shipped = sorted(BUILT_IN.glob("*.toml"))
    if options.definition or (options.profile and is_built_in(options.profile)):
        return shipped
    if options.profile == NONE:
        return []
    if options.profile and options.profile.lower().endswith(".toml"):
        path = confine(Path(options.profile).expanduser())
        if not path.is_file():
            raise InputError(f"There is no profile at {options.profile}.")
        return [path, *shipped]
    return sorted(workspace("profiles").glob("[!.]*.toml")) + shipped


def chosen_profile(options: ReadOptions) -> Profile | None:
    """The profile that the options name, if they name one."""
    if options.definition or options.profile in (None, NONE):
        return options.definition
    profiles = [read_profile(path) for path in profile_files(options)]
    name = str(options.profile)
    for profile in profiles:
        if name.lower().endswith(".toml") or profile.name == name:
            return profile
    known = [profile.name for profile in profiles]
    raise InputError(f"There is no profile named {name!r}: {choices(name, known)}")


@lru_cache
def is_built_in(name: str) -> bool:
    return name in {path.stem for path in BUILT_IN.glob("*.toml")}


def read_profile(path: Path) -> Profile:
    try:
        return _parse(path.read_bytes(), path.stem)
    except ValueError as error:
        raise InputError(f"The profile {path} cannot be used. {error}") from None


@lru_cache(maxsize=64)
def _parse(content: bytes, name: str) -> Profile:
    return Profile.from_user({"name": name, **tomllib.loads(content.decode("utf-8-sig"))})


def store_profile(profile: Profile, *, replace: bool = False) -> Path:
    import tomli_w

    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", profile.name):
        raise InputError(
            f"{profile.name!r} cannot name a profile: use up to 64 small letters, digits, - and _."
        )
    if is_built_in(profile.name) or profile.name == NONE:
        raise InputError(f"The name {profile.name!r} belongs to Splitproof: choose another.")
    path = workspace("profiles") / f"{profile.name}.toml"
    if path.exists() and not replace:
        raise InputError(f"You already have a profile named {profile.name!r}: choose another name.")
    with atomic_file(path) as draft:
        draft.write_bytes(tomli_w.dumps(profile.model_dump(exclude_defaults=True)).encode())
    return path
