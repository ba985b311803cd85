"""A synthetic corpus in the layout of BoT-IoT's 5% release: Argus flows, in order of time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from splitproof.core.synthetic.corpus import (
    Capture,
    Corpus,
    apportion,
    even_files,
    per_row,
    scatter,
    texts,
)


class Traffic(NamedTuple):
    category: str
    subcategory: str
    weight: float
    protocol: int
    packets: float
    size: float
    seconds: float
    replies: float
    """The share of its packets that travel backward."""


_PROTOCOLS = ("tcp", "udp")
_STATES = ("RST", "CON", "REQ", "INT")
CLASSES = (
    Traffic("Normal", "Normal", 16, 1, 14, 330, 0.6, 0.45),
    Traffic("Reconnaissance", "Service_Scan", 7, 0, 2, 60, 0.02, 0.5),
    Traffic("Reconnaissance", "OS_Fingerprint", 3, 0, 3, 74, 0.1, 0.4),
    Traffic("DoS", "TCP", 14, 0, 6, 140, 30, 0.15),
    Traffic("DoS", "UDP", 18, 1, 8, 60, 25, 0),
    Traffic("DoS", "HTTP", 2, 0, 9, 125, 9, 0.35),
    Traffic("DDoS", "TCP", 17, 0, 5, 154, 13, 0.1),
    Traffic("DDoS", "UDP", 18, 1, 12, 60, 13, 0),
    Traffic("DDoS", "HTTP", 2, 0, 7, 118, 4, 0.3),
    Traffic("Theft", "Keylogging", 2, 0, 20, 210, 3, 0.45),
    Traffic("Theft", "Data_Exfiltration", 1, 0, 300, 1100, 20, 0.3),
)
BOTS, HOSTS = 4, 10
FIRST_SECOND, SECONDS_PER_FILE = 1_528_000_000, 86_400


def _captures(rows: int) -> list[Capture]:
    sizes = even_files(rows, 4)
    return [Capture(f"synthetic_Full5pc_{i + 1}", size, 0, i) for i, size in enumerate(sizes)]


def _flows(captures: Sequence[Capture], rng: np.random.Generator) -> pl.DataFrame:
    weights = [traffic.weight for traffic in CLASSES]
    kind = np.concatenate(
        [np.repeat(np.arange(len(CLASSES)), apportion(c.rows, weights, 1)) for c in captures]
    )
    rows, normal = len(kind), kind == 0

    def typical(field: str) -> np.ndarray:
        return np.array([getattr(traffic, field) for traffic in CLASSES])[kind]

    host = np.where(normal, rng.integers(HOSTS, size=rows), rng.integers(BOTS, size=rows))
    protocol = np.where(normal, rng.integers(2, size=rows), typical("protocol"))
    packets = np.maximum(scatter(rng, typical("packets"), 0.4).round(), 2).astype(int)
    backward = np.minimum(rng.binomial(packets, typical("replies")), packets - 1)
    size = np.maximum(scatter(rng, typical("size"), 0.25) * np.where(normal, 1, 1 + host / 20), 60)
    size = np.where(normal, scatter(rng, size, 0.5).clip(60, 1514), size).astype(int)
    seconds = np.maximum(scatter(rng, typical("seconds"), 0.6), 1e-4).round(6)
    record = seconds / np.ceil(seconds / 5) * rng.uniform(0.5, 1, rows)
    wobble = record * rng.uniform(0, 0.3, rows) * (seconds > 5)
    day = per_row(captures, [capture.part for capture in captures])
    elapsed = np.concatenate([np.sort(rng.random(capture.rows)) for capture in captures])
    began = (FIRST_SECOND + (day + elapsed) * SECONDS_PER_FILE).round(6)
    state = np.where(backward > 0, protocol, 2 + protocol)
    addresses = [f"192.168.100.{147 + i}" for i in range(HOSTS)]
    return pl.DataFrame(
        {
            "pkSeqID": day * 250_000 + np.concatenate([np.arange(c.rows) + 1 for c in captures]),
            "stime": began,
            "flgs": texts(["e", "e s"], state == 2),
            "flgs_number": 1 + (state == 2),
            "proto": texts(_PROTOCOLS, protocol),
            "proto_number": 1 + 2 * protocol,
            "saddr": texts(addresses, host),
            "sport": rng.integers(1024, 65536, rows),
            "daddr": texts([f"192.168.100.{i}" for i in (3, 5, 6, 7)], rng.integers(4, size=rows)),
            "dport": np.where(normal, rng.choice([53, 123, 443, 1883], rows), 80),
            "pkts": packets,
            "bytes": packets * size,
            "state": texts(_STATES, state),
            "state_number": state + 1,
            "ltime": (began + seconds).round(6),
            "seq": rng.integers(1, 262_144, rows),
            "dur": seconds,
            "mean": record.round(6),
            "stddev": wobble.round(6),
            "sum": (record * np.ceil(seconds / 5)).round(6),
            "min": (record - wobble).round(6),
            "max": (record + wobble).round(6),
            "spkts": packets - backward,
            "dpkts": backward,
            "sbytes": (packets - backward) * size,
            "dbytes": backward * size,
            "rate": ((packets - 1) / seconds).round(6),
            "srate": ((packets - backward - 1) / seconds).round(6),
            "drate": (np.maximum(backward - 1, 0) / seconds).round(6),
            "attack": (~normal).astype(int),
            "category": texts([traffic.category for traffic in CLASSES], kind),
            "subcategory": texts([traffic.subcategory for traffic in CLASSES], kind),
        }
    )


def _draw(captures: Sequence[Capture], rng: np.random.Generator) -> pl.DataFrame:
    """The flows, with the release's totals over each window of 100 connections."""
    window = pl.int_range(pl.len()) // 100

    def total(column: str, *keys: str) -> pl.Expr:
        return pl.col(column).sum().over(window, *keys)

    def pace(key: str) -> pl.Expr:
        return (total("pkts", "proto", key) / total("dur", "proto", key)).round(6)

    labels = ("attack", "category", "subcategory")
    return _flows(captures, rng).select(
        pl.exclude(labels),
        total("bytes", "saddr").alias("TnBPSrcIP"),
        total("bytes", "daddr").alias("TnBPDstIP"),
        total("pkts", "saddr").alias("TnP_PSrcIP"),
        total("pkts", "daddr").alias("TnP_PDstIP"),
        total("pkts", "proto").alias("TnP_PerProto"),
        total("pkts", "dport").alias("TnP_Per_Dport"),
        pace("saddr").alias("AR_P_Proto_P_SrcIP"),
        pace("daddr").alias("AR_P_Proto_P_DstIP"),
        pl.len().over(window, "daddr").alias("N_IN_Conn_P_DstIP"),
        pl.len().over(window, "saddr").alias("N_IN_Conn_P_SrcIP"),
        pace("sport").alias("AR_P_Proto_P_Sport"),
        pace("dport").alias("AR_P_Proto_P_Dport"),
        total("pkts", "state", "proto", "daddr").alias("Pkts_P_State_P_Protocol_P_DestIP"),
        total("pkts", "state", "proto", "saddr").alias("Pkts_P_State_P_Protocol_P_SrcIP"),
        *labels,
    )


BOT_IOT = Corpus(
    name="bot-iot",
    title="BoT-IoT, 5% release",
    default_rows=12_000,
    bytes_per_row=300,
    planted=(
        "Honest signal: packets, sizes and durations depend on the class.",
        "Confounding: four bots send every attack, each with a packet size of its own.",
        "Order: each file is one day, in which the classes follow one another.",
        "Normal traffic is 16% of the rows, far more than in the real dataset.",
    ),
    captures=_captures,
    draw=_draw,
)
