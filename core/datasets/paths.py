"""Classes and devices that a dataset gives only in its file and folder names."""

import re
from itertools import combinations

from splitproof.core.datasets.names import snake, squash
from splitproof.core.datasets.profile import Profile
from splitproof.core.datasets.sources import Source
from splitproof.core.datasets.taxonomy import Taxonomy

PATH, FILE, FOLDER = "@path", "@file", "@folder"
FROM_PATH = (PATH, FILE, FOLDER)
MAX_WORDS = 8
SHORTEST_NAME_WITHIN = 7
"""A shorter word, such as `benign` in `not_benign`, is too weak a sign."""
_ENDINGS = re.compile(
    r"(\.(csv|tsv|txt|parquet|pq|xlsx?|gz|zip|log|labeled|pcap(_flow)?))+$", re.IGNORECASE
)
_NUMBERING = re.compile(r"[\W\d_]+$")
_NOT_A_DEVICE = re.compile(
    r"(^|_)(train|test|val|valid|validation|eval|part|fold|split|chunk)(ing)?(set|data)?\d*(_|$)"
    r"|^(data(set)?|csv|bro|zeek|conn|gafgyt|mirai|bashlite|benign|normal|attack)(_?attacks?|s)?$"
)


def _steps(source: Source) -> list[str]:
    return [_ENDINGS.sub("", step) for step in source.steps]


def _plain_step(source: Source, origin: str) -> str | None:
    steps = _steps(source)
    return steps[-1] if origin == FILE else steps[-2] if len(steps) > 1 else None


def label_in_path(source: Source, origin: str, profile: Profile, taxonomy: Taxonomy) -> str | None:
    if origin != PATH:
        return _plain_step(source, origin)
    noise = re.compile(profile.path_noise, re.IGNORECASE)
    *folders, file = (noise.sub("", step) for step in _steps(source))
    folder = folders[-1] if folders else ""

    def known(spelling: str) -> str | None:
        return taxonomy.known(spelling) or taxonomy.known(_NUMBERING.sub("", spelling))

    if found := known(f"{folder} {file}") or known(file) or known(folder):
        return found
    # People add words to a file's name: packet_BenignTraffic_5rows.csv.
    pieces = file.split("_")[:MAX_WORDS]
    runs = ["_".join(pieces[a:b]) for a, b in combinations(range(len(pieces) + 1), 2)]
    within = {known(run) for run in runs if len(run) >= SHORTEST_NAME_WITHIN} - {None}
    return within.pop() if len(within) == 1 else _NUMBERING.sub("", file) or file


def device_in_path(source: Source, origin: str, profile: Profile, *, is_zeek: bool) -> str | None:
    """None unless the path is known to name a device: a made-up one would pass the gates."""
    if origin != PATH:
        return _plain_step(source, origin)
    steps = _steps(source)
    for step in reversed(steps):
        if profile.device_pattern and (found := re.search(profile.device_pattern, step)):
            name = found[found.lastindex or 0]
            return profile.device_names.get(name, name)
        for name in profile.device_names.values():
            if squash(name) in squash(step):
                return name
    inside = steps[len(source.above) :]
    # A Zeek log is one capture. Elsewhere, only a folder can stand for a device.
    named = inside if is_zeek else inside[:-1] if profile.device_names else []
    return next((step for step in reversed(named) if not _NOT_A_DEVICE.search(snake(step))), None)
