"""What a column's name, or the look of its values, says about its role."""

import re
from collections.abc import Sequence

from splitproof.core.datasets.names import snake, squash, words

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
_LOOKS = {
    "IP addresses": r"(\d{1,3}\.){3}\d{1,3}(:\d+)?|(?=.*::|(.*:){7})[\da-f:]{3,39}",
    "MAC addresses": r"([\da-f]{2}[:-]){5}[\da-f]{2}|([\da-f]{4}\.){2}[\da-f]{4}",
    "dates": r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?[ -][a-z]{3,9}[ -]\d{4})([ T].*)?",
    "times of day": r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?",
}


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


def look_of(values: Sequence[str]) -> str | None:
    """What most of these distinct values are, if they are addresses or times."""
    for look, pattern in _LOOKS.items():
        if 2 * sum(bool(re.fullmatch(pattern, value[:80], re.I)) for value in values) > len(values):
            return look
    return None
