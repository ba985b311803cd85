"""What a user can say about how their files are read."""

from splitproof.core.common.record import Record


class ReadOptions(Record):
    """Each option wins over a recognised profile. A run stores them in its configuration."""

    profile: str | None = None
    label: str | None = None
    device: str | None = None
    time: str | None = None
    drop: tuple[str, ...] = ()
    oui: str | None = None
