"""A synthetic corpus in the layout of CIC IoT-DIAD 2024's packet release."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from splitproof.core.synthetic import diad_columns as columns
from splitproof.core.synthetic.corpus import (
    Capture,
    Corpus,
    apportion,
    per_row,
    texts,
    twin_sources,
)
from splitproof.core.synthetic.diad_lab import CLASSES, device_shares

# Enough for ten test rows in the rarest class, whichever attacker goes to test.
CLASS_FLOOR = 240
TWIN_SHARE, TWIN_COPIES = 0.017, 6
SECONDS_PER_FILE = 12.0


def _captures(rows: int) -> list[Capture]:
    floor = min(CLASS_FLOOR, rows // (2 * len(CLASSES)))
    totals = apportion(rows, [traffic.weight for traffic in CLASSES], floor)
    captures = []
    for kind, (traffic, total) in enumerate(zip(CLASSES, totals, strict=True)):
        stem = "DDoS-HTTP_Flood-" if traffic.name == "DDoS-HTTP_Flood" else traffic.name
        folder = f"{traffic.family}/{traffic.name}".lstrip("/")
        for part, size in enumerate(apportion(total, np.ones(traffic.files))):
            captures.append(Capture(f"{folder}/{stem}{part or ''}", int(size), kind, part))
    return captures


def _senders(capture: Capture, rng: np.random.Generator) -> np.ndarray:
    """Devices take turns within a file, each with its share of the rows to within one."""
    ticks = (np.arange(capture.rows) + rng.random()) / capture.rows
    return np.searchsorted(np.cumsum(device_shares(capture.kind))[:-1], ticks)


def _clock(captures: Sequence[Capture], device: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Seconds since the campaign began. One device runs every capture, then the next does."""
    first_slot = np.cumsum([0, *(traffic.files for traffic in CLASSES)])
    slot = per_row(captures, [first_slot[capture.kind] + capture.part for capture in captures])
    elapsed = np.concatenate([np.sort(rng.random(capture.rows)) for capture in captures])
    return (device * first_slot[-1] + slot + elapsed) * SECONDS_PER_FILE


def _draw(captures: Sequence[Capture], rng: np.random.Generator) -> pl.DataFrame:
    kind = per_row(captures, [capture.kind for capture in captures])
    device = np.concatenate([_senders(capture, rng) for capture in captures])
    packets = columns.Packets(kind, device, rng)
    measured = pl.DataFrame(
        {
            "inter_arrival_time": _clock(captures, device, rng).round(6),
            **packets.headers(),
            **packets.applications(),
            **packets.stream_windows(),
            **packets.host_windows("channel"),
            **packets.payloads(),
        },
        nan_to_null=True,
    )
    named = pl.DataFrame(
        {
            **packets.addresses(),
            **packets.host_windows("src_ip"),
            **packets.host_windows("src_ip_mac"),
            "label": texts([traffic.name for traffic in CLASSES], kind),
        },
        nan_to_null=True,
    )
    twins = twin_sources(captures, rng, TWIN_SHARE, TWIN_COPIES)
    return measured[twins].hstack(named).select(*columns.ORDER, "label")


DIAD = Corpus(
    name="diad",
    title="CIC IoT-DIAD 2024, packet release",
    default_rows=30_000,
    bytes_per_row=1000,
    planted=(
        "Honest signal: the protocol, payload sizes (most of *_p), payload_entropy, jitter and "
        "stream_1_count depend on the class and not on the device.",
        "Device fingerprints: ttl, tcp_window_size, the other stream_* columns, *_e and the TLS, "
        "HTTP and DNS columns follow the device; channel_* and src_ip_* depend on the device and "
        "the class together.",
        "Twins: about 1.7% of the rows repeat the measurements of other rows in their file, "
        "mostly on other devices.",
        "A clock: inter_arrival_time holds the seconds since the campaign began.",
        "Skew: seven attackers send three quarters of the rows, and 0.2% have no known device.",
        "Backdoor_Malware and XSS occur on every large device, so holding them out falls back "
        "to row level.",
    ),
    captures=_captures,
    draw=_draw,
    parquet_only=("label",),
)
