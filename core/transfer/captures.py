"""Which recorded traffic a dataset was made from."""

from splitproof.core.datasets.card import DatasetCard

# The NetFlow datasets are other datasets' captures exported again. Only their classes say whose.
NETFLOW_ORIGINS = {
    "ton-iot": {"scanning", "password", "injection", "mitm", "ransomware"},
    "unsw-nb15": {"exploits", "fuzzers", "generic", "shellcode", "analysis", "worms"},
    "bot-iot": {"theft"},
}
BOT_IOT_CLASSES = {"benign", "ddos", "dos", "reconnaissance", "theft"}


def captures_of(card: DatasetCard, stated: str | None) -> set[str]:
    if stated or card.profile != "netflow":
        return {name for name in [stated or card.captures] if name}
    classes = {entry.name for entry in card.classes}
    found = {origin for origin, telling in NETFLOW_ORIGINS.items() if classes & telling}
    return found or (
        {"bot-iot"} if {"ddos", "reconnaissance"} <= classes <= BOT_IOT_CLASSES else set()
    )
