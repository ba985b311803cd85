"""Role inference: gives every column a role and the reason for it, from its name and its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from splitproof.core.datasets.card import Column
from splitproof.core.datasets.names import UNNAMED, matches, snake, squash, words
from splitproof.core.datasets.profile import Profile, Role
from splitproof.core.datasets.taxonomy import Taxonomy, class_name
from splitproof.core.datasets.times import EPOCH_SECONDS, epoch_unit
from splitproof.core.reading.frames import CellCounts
from splitproof.core.reading.limits import MAX_CATEGORIES, MAX_CLASSES
from splitproof.core.reading.parquet import scan_parquet

LABEL_NAMES = (
    *("label", "labels", "class", "class_label", "attack_type", "attack_cat", "attack_category"),
    *("attack_name", "attack_label", "attack", "ground_truth"),
)
VAGUE_LABEL_NAMES = (
    *("target", "normal", "category", "type", "family", "subcategory", "sub_category", "cat"),
    *("outcome", "y"),
)
"""These name a label only if no better name does, or if they agree with the label."""
DEVICE_NAMES = (
    *("device", "device_id", "device_name", "device_mac", "src_mac", "source_mac", "eth_src"),
    *("smac", "mac", "mac_address", "src_ip", "source_ip", "srcip", "saddr", "ip_src", "src_addr"),
    *("ip_src_host", "ipv4_src_addr", "id_orig_h", "source_address", "sensor_id", "node_id"),
)
TIME_NAMES = (
    *("timestamp", "ts", "time_stamp", "datetime", "date_time", "start_time", "stime"),
    *("frame_time_epoch", "frame_time", "epoch", "time", "date"),
)

_LABEL_WORDS = {"label", "labels", "attack", "malicious", "benign", "anomaly", "malware"}
_FLAG_NAME = re.compile(
    r"(?P<lead>(is|was|has|flag|label|class|target|traffic|flow|binary)*)(?P<negated>no[nt]?)?"
    r"((?P<benign>benign|normal|legit(imate)?|harmless|clean|safe)"
    r"|attack(ed)?|malicious|malware|anomaly|anomalous|abnormal|intrusion)"
    r"(flag|label|class|traffic|flow|binary|bool|indicator|ornot|yn)*"
)
_IDENTIFIER_WORDS = {
    *("id", "uid", "uuid", "guid", "mac", "oui", "ip", "port", "addr", "address", "index", "idx"),
    *("sport", "dport", "dsport", "saddr", "daddr", "srcip", "dstip", "smac", "dmac", "soui"),
    *("doui", "srcport", "dstport", "srcaddr", "dstaddr", "srcmac", "dstmac", "flowid", "rowid"),
    *("deviceid", "device", "hostname", "filename", "unnamed", "serial", "vendor"),
}
_IDENTIFIER_NAMES = {
    "row",
    "no",
    "rownumber",
    "rownum",
    "seq",
    "file",
    "sourcefile",
    "stream",
    "host",
}
_IP_LAYER_WORDS = {
    *("bytes", "len", "length", "size", "pkt", "pkts", "packets", "ttl", "flags", "flag", "proto"),
    *("protocol", "version", "tos", "hdr", "header"),
}
_TIME_WORDS = {"timestamp", "datetime", "date", "epoch", "stime", "ltime"}
_TIME_NAME = re.compile(
    r"(start|end|first|last|capture|unix)(time|seen|ts)|time(start|end)|createdat"
)
_VALUE_PATTERNS = {
    "IP addresses": r"(\d{1,3}\.){3}\d{1,3}(:\d+)?|(?=.*::|(.*:){7})[\da-f:]{3,39}",
    "MAC addresses": r"([\da-f]{2}[:-]){5}[\da-f]{2}|([\da-f]{4}\.){2}[\da-f]{4}",
    "dates": r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?[ -][a-z]{3,9}[ -]\d{4})([ T].*)?",
    "times of day": r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?",
}


YES_OR_NO = {
    **dict.fromkeys(["1", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n"], False),
}
ROWS_TO_JUDGE = 20
ROWS_TRIED_FIRST = 500
LONGEST_CAPTURE = 0.15
"""As a share of the time since 1970: about eight years."""


RoleChoice = tuple[Role, str]


@dataclass(frozen=True)
class RoleEvidence:
    """Everything that bears on roles. None of it depends on the order of rows or files."""

    profile: Profile
    decided: dict[str, RoleChoice]
    """By the user, or as the label, device or time."""
    partial: dict[str, str]
    tallies: dict[str, CellCounts]
    text: tuple[str, ...]
    observed: dict[str, RoleChoice]
    """What the rows show about columns that no name explains."""
    all_features: bool = False


def describe_column(name: str, evidence: RoleEvidence) -> Column:
    tally, is_text = evidence.tallies[name], name in evidence.text
    role, reason = evidence.decided.get(name) or _inferred(name, evidence)
    is_seen, is_identifier = evidence.all_features and name not in evidence.decided, False
    if is_seen and name in evidence.observed and evidence.observed[name][0] == "label":
        # It must fail a gate, and must never reach a model of ours.
        role, reason = "identifier", evidence.observed[name][1]
    elif is_seen:
        is_identifier = role == "identifier"
        role, reason = "feature", "The model saw it." + f" {reason}" * is_identifier
    if role == "feature" and is_text and len(tally.values) > MAX_CATEGORIES:
        role = "identifier" if is_seen else "ignored"
        reason = f"Text with more than {MAX_CATEGORIES} different values."
    junk = 0 if is_text else tally.words
    if junk:
        reason += f" Cells that are not numbers, read as missing: {junk:,}."
    return Column(
        name=name,
        kind="text" if is_text else "number",
        role=role,
        reason=reason,
        junk_cells=junk,
        looks_like_identifier=is_identifier and role == "feature",
    )


def role_by_name(name: str, profile: Profile) -> RoleChoice | None:
    """The profile's word, or failing that what the name itself says."""
    listed: list[tuple[tuple[str, ...], Role, str]] = [
        (profile.label + profile.sublabel + profile.label_copies, "label", "a copy of the label"),
        (profile.time + profile.clocks, "time", "a clock"),
        (profile.device + profile.identifiers, "identifier", "an identifier"),
        (profile.ignored, "ignored", "not a measurement"),
        (profile.features, "feature", "a measurement"),
    ]
    if name in profile.roles:
        return profile.roles[name], f"Set in the {profile.name} profile."
    for patterns, role, what in listed:
        if matches(name, [pattern for pattern in patterns if not pattern.startswith("@")]):
            return role, f"The {profile.name} profile lists it as {what}."
    if is_label_name(name):
        return "label", "Its name says that it is a label."
    if is_time_name(name):
        return "time", "Its name says that it is a time."
    if word := identifier_word(name):
        return "identifier", f"The word {word!r} in its name marks an identifier."
    return None


def _inferred(name: str, evidence: RoleEvidence) -> RoleChoice:
    tally = evidence.tallies[name]
    choice = (
        role_by_name(name, evidence.profile)
        or _role_by_pattern(tally)
        or evidence.observed.get(name)
    )
    if choice and choice[0] != "feature":
        return choice
    if name in evidence.partial:
        return "ignored", f"Some files lack it, such as {evidence.partial[name]}."
    if UNNAMED.fullmatch(name) and not (tally.numbers or tally.words or tally.values):
        return "ignored", "It has no name and no values."
    if name == "column_1" and not all(map(UNNAMED.fullmatch, evidence.tallies)):
        return "identifier", "A first column without a name is a saved row number."
    kind = f"Text with at most {MAX_CATEGORIES} values" if name in evidence.text else "Numbers"
    return choice or ("feature", f"{kind}, with no sign of an identifier, a time or a label.")


def _role_by_pattern(tally: CellCounts) -> RoleChoice | None:
    look = value_pattern(tally.values)
    if look is None:
        return None
    return "identifier" if look.endswith("addresses") else "time", f"Its values are {look}."


def is_label_name(name: str) -> bool:
    flag = _FLAG_NAME.fullmatch(squash(name))
    # Alone, a word such as `normal` or `clean` could name a measurement.
    is_flag = flag is not None and bool(flag["lead"] or flag["negated"])
    return is_flag or snake(name) in LABEL_NAMES or not _LABEL_WORDS.isdisjoint(words(name))


def yes_means_benign(name: str) -> bool | None:
    """What a yes says in a column of this name, or None if the name does not tell.

    >>> [yes_means_benign(name) for name in ("is_normal", "not_benign", "malicious", "label")]
    [True, False, False, None]
    """
    flag = _FLAG_NAME.fullmatch(squash(name))
    return None if flag is None else bool(flag["benign"]) != bool(flag["negated"])


def identifier_word(name: str) -> str | None:
    """The whole word that marks an identifier: in `Sport`, but not in `support`."""
    if squash(name) in _IDENTIFIER_NAMES or snake(name) in DEVICE_NAMES:
        return name
    found = {*words(name), *snake(name).split("_")}
    if not _IP_LAYER_WORDS.isdisjoint(found):
        found.discard("ip")
    return min(found & _IDENTIFIER_WORDS, default=None)


def is_time_name(name: str) -> bool:
    if snake(name) in TIME_NAMES or _TIME_NAME.fullmatch(squash(name)):
        return True
    return not _TIME_WORDS.isdisjoint(words(name))


def value_pattern(values: Sequence[str]) -> str | None:
    """What most of these distinct values are, if they are addresses or times."""
    for look, pattern in _VALUE_PATTERNS.items():
        if 2 * sum(bool(re.fullmatch(pattern, value[:80], re.I)) for value in values) > len(values):
            return look
    return None


def read_columns(part: Path, names: Sequence[str]) -> pl.DataFrame:
    """With null for every missing cell."""
    if not names:
        return pl.DataFrame()
    return scan_parquet([part]).select(names).fill_nan(None).collect()


def as_text(name: str) -> pl.Expr:
    text = pl.col(name).cast(pl.String)
    return pl.when(text != "NaN").then(text)


def choose_label(parts: Sequence[Path], free: Sequence[str], given: Sequence[str]) -> list[str]:
    """The label first, then the columns with vague names that agree with it.

    A column that divides the best-named label further wins: `type` over a 0/1 `label`.
    """
    order = (*LABEL_NAMES, *VAGUE_LABEL_NAMES)
    clear = list(given) or [name for name in free if is_label_name(name)]
    vague = [] if given else [name for name in free if snake(name) in VAGUE_LABEL_NAMES]
    names = sorted(clear, key=lambda n: (order.index(snake(n)) if snake(n) in order else 99, n))
    names += sorted(vague, key=lambda name: (order.index(snake(name)), name))
    if not names:
        return []
    counted = scan_parquet(parts).select(
        *(pl.col(name).n_unique() for name in names), pl.len().alias("")
    )
    *sizes, rows = counted.collect().row(0)
    # A column with a value for nearly every row would determine any label.
    most = min(MAX_CLASSES, max(2, rows // 3))
    few = [name for name, size in zip(names, sizes, strict=True) if 1 < size <= most]
    if set(few).isdisjoint(clear):
        few = [name for name in names if name in clear][:1] + few
    if len(names := few) < 2:
        return names
    combinations = scan_parquet(parts).select(map(as_text, names)).unique().collect()
    values = {name: [cell and class_name(cell) for cell in combinations[name]] for name in names}

    def determines(fine: str, coarse: str) -> bool:
        pairs = set(zip(values[fine], values[coarse], strict=True))
        return len(pairs) == len(set(values[fine]))

    finer = [name for name in names[1:] if determines(name, names[0])]
    whole = [name for name in finer if None not in values[name]]
    label = max([names[0], *whole], key=lambda name: len(set(values[name])))
    coarser = [name for name in names if determines(label, name)]
    return list(dict.fromkeys([label, *finer, *coarser]))


def benign_by_flag(
    parts: Sequence[Path], label: str, columns: Sequence[str], taxonomy: Taxonomy
) -> tuple[str, set[str]] | None:
    """A yes-or-no column such as `is_benign`, and the classes that it calls benign."""
    beside = sorted(name for name in columns if name != label and yes_means_benign(name))
    for flag in [label, *beside] if label in columns else []:
        if (is_positive := yes_means_benign(flag)) is None:
            continue
        pairs = (
            scan_parquet(parts)
            .select(label=as_text(label), flag=as_text(flag))
            .drop_nulls()
            .unique()
        )
        found = pairs.head(MAX_CLASSES).collect().rows()
        # Under `anomaly`, -1 is scikit-learn's yes. Under `normal` it can only be a no.
        answers = YES_OR_NO | ({"-1": False} if is_positive else {})
        said = {(taxonomy.resolve(name), answers.get(class_name(cell))) for name, cell in found}
        if said and len(said) == len(dict(said)) and None not in dict(said).values():
            return flag, {name for name, answer in said if answer == is_positive}
    return None


@dataclass(frozen=True)
class ColumnSummary:
    """One part's share of the evidence about columns that no name explains."""

    ranges: dict[str, tuple[Any, Any, bool]]
    """Least, greatest, and whether every cell is a different whole number."""
    by_class: dict[str, dict[str, object]]
    """For the columns that have one value per class: that value."""


def summarize_columns(part: Path, names: Sequence[str], classes: pl.Series) -> ColumnSummary:
    # The first rows clear most columns, which spares reading the rest of them.
    if not names:
        return ColumnSummary({}, {})
    start = scan_parquet([part]).select(names).head(ROWS_TRIED_FIRST).collect()
    values = read_columns(part, _worth_reading(start, classes))
    ranges = {
        cells.name: (cells.min(), cells.max(), _is_counter(cells))
        for cells in values
        if cells.dtype == pl.Float64
    }
    return ColumnSummary(ranges, _one_value_per_class(values, classes))


def _worth_reading(start: pl.DataFrame, classes: pl.Series) -> list[str]:
    numeric = [cells.name for cells in start if cells.dtype == pl.Float64]
    steady = _one_value_per_class(start, classes.head(start.height))
    if not numeric:
        return list(steady)
    ordered = np.sort(start.select(numeric).to_numpy(), axis=0)
    is_late = ~(ordered[0] < EPOCH_SECONDS[0])
    is_counter = ((ordered[1:] > ordered[:-1]).all(0)) & (ordered == ordered.round()).all(0)
    return list(dict.fromkeys([*steady, *compress(numeric, is_late | is_counter)]))


def _is_counter(cells: pl.Series) -> bool:
    return not cells.has_nulls() and cells.n_unique() == len(cells) and (cells % 1 == 0).all()


def _one_value_per_class(values: pl.DataFrame, classes: pl.Series) -> dict[str, dict[str, object]]:
    if not values.width:
        return {}
    firsts = classes.arg_unique()
    leaders = classes.replace_strict(classes[firsts], firsts, return_dtype=pl.UInt32)
    expected = values[leaders]
    return {
        cells.name: dict(zip(classes[firsts], cells[firsts].cast(pl.String), strict=True))
        for cells in values
        if cells.equals(expected[cells.name])
    }


def roles_from_values(
    summaries: Sequence[ColumnSummary], names: Sequence[str], rows: int
) -> dict[str, RoleChoice]:
    roles: dict[str, RoleChoice] = {}
    for name in names if rows >= ROWS_TO_JUDGE else ():
        ranges = [one.ranges[name] for one in summaries if name in one.ranges]
        if _copies_label([one.by_class.get(name) for one in summaries], rows):
            roles[name] = "label", "It has one value per class, so it copies the label."
        elif len(ranges) == len(summaries) and (
            filled := [one for one in ranges if one[0] is not None]
        ):
            least, greatest = min(one[0] for one in filled), max(one[1] for one in filled)
            is_counter = all(one[2] for one in ranges)
            fills_range = greatest - least + 1 == rows
            if _is_epoch(least, greatest):
                roles[name] = "time", "Its values look like times since 1970."
            elif is_counter and fills_range:
                roles[name] = "identifier", "It numbers the rows."
    return roles


def _copies_label(found: list[dict[str, object] | None], rows: int) -> bool:
    if None in found:
        return False
    pairs = {pair for one in found for pair in (one or {}).items()}
    is_function = len(pairs) == len({name for name, _ in pairs})
    # A column that only some classes fill says nothing by its value.
    varies = len({value for _, value in pairs} - {None}) > 1
    return is_function and varies and rows >= 3 * len(pairs)


def _is_epoch(least: float, greatest: float) -> bool:
    unit = epoch_unit(least)
    is_recent = unit is not None and unit == epoch_unit(greatest)
    return is_recent and 0 < greatest - least < LONGEST_CAPTURE * greatest
