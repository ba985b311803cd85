"""A synthetic corpus in the original layout of CICIoT2023: 46 features and a label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from splitproof.core.synthetic.corpus import (
    Capture,
    Corpus,
    apportion,
    even_files,
    scatter,
    texts,
    traits,
    twin_sources,
)


class Traffic(NamedTuple):
    label: str
    weight: float
    size: float
    rate: float
    marks: str
    """The protocols and TCP flags that its packets carry."""


CLASSES = (
    Traffic("BenignTraffic", 16, 520, 45, "TCP HTTPS ack"),
    Traffic("DDoS-ICMP_Flood", 12, 42, 2600, "ICMP"),
    Traffic("DDoS-UDP_Flood", 9, 50, 5200, "UDP"),
    Traffic("DDoS-TCP_Flood", 8, 54, 1900, "TCP"),
    Traffic("DDoS-PSHACK_Flood", 7, 54, 1500, "TCP psh ack"),
    Traffic("DDoS-SYN_Flood", 7, 54, 1300, "TCP syn"),
    Traffic("DDoS-RSTFINFlood", 7, 54, 1700, "TCP rst fin"),
    Traffic("DDoS-SynonymousIP_Flood", 6, 54, 400, "TCP syn"),
    Traffic("DoS-UDP_Flood", 5, 60, 1400, "UDP"),
    Traffic("DoS-TCP_Flood", 4, 54, 500, "TCP"),
    Traffic("DoS-SYN_Flood", 3, 56, 300, "TCP syn"),
    Traffic("Mirai-greeth_flood", 2, 592, 900, "GRE"),
    Traffic("Mirai-udpplain", 2, 554, 2400, "UDP"),
    Traffic("Mirai-greip_flood", 2, 578, 700, "GRE"),
    Traffic("DDoS-ICMP_Fragmentation", 1, 930, 800, "ICMP"),
    Traffic("MITM-ArpSpoofing", 1, 680, 70, "ARP"),
    Traffic("DDoS-UDP_Fragmentation", 1, 920, 750, "UDP"),
    Traffic("DDoS-ACK_Fragmentation", 1, 940, 650, "TCP ack"),
    Traffic("DNS_Spoofing", 1, 410, 35, "UDP DNS"),
    Traffic("Recon-HostDiscovery", 0.6, 150, 20, "ARP"),
    Traffic("Recon-OSScan", 0.6, 210, 15, "TCP syn"),
    Traffic("Recon-PortScan", 0.6, 130, 60, "TCP syn"),
    Traffic("DoS-HTTP_Flood", 0.6, 220, 160, "TCP HTTP ack"),
    Traffic("VulnerabilityScan", 0.6, 110, 25, "TCP HTTP"),
    Traffic("DDoS-HTTP_Flood", 0.6, 190, 480, "TCP HTTP ack"),
    Traffic("DDoS-SlowLoris", 0.6, 170, 8, "TCP HTTP psh"),
    Traffic("DictionaryBruteForce", 0.6, 180, 12, "TCP SSH ack"),
    Traffic("BrowserHijacking", 0.6, 600, 28, "TCP HTTP ack"),
    Traffic("CommandInjection", 0.6, 430, 11, "TCP HTTP psh"),
    Traffic("SqlInjection", 0.6, 300, 18, "TCP HTTP psh"),
    Traffic("XSS", 0.6, 280, 6, "TCP HTTP ack"),
    Traffic("Backdoor_Malware", 0.6, 330, 4, "TCP Telnet ack"),
    Traffic("Recon-PingSweep", 0.6, 98, 10, "ICMP"),
    Traffic("Uploading_Attack", 0.6, 1100, 30, "TCP HTTP psh"),
)
_FLAGS = ("fin", "syn", "rst", "psh", "ack", "ece", "cwr")
_PROTOCOLS = ("HTTP", "HTTPS", "DNS", "Telnet", "SMTP", "SSH", "IRC", "TCP", "UDP", "DHCP", "ARP")


def _captures(rows: int) -> list[Capture]:
    sizes = even_files(rows, 4)
    return [Capture(f"part-{i:05d}-synthetic-c000", size, 0, i) for i, size in enumerate(sizes)]


def _draw(captures: Sequence[Capture], rng: np.random.Generator) -> pl.DataFrame:
    rows = sum(capture.rows for capture in captures)
    totals = apportion(rows, [traffic.weight for traffic in CLASSES], floor=1)
    kind = rng.permutation(np.repeat(np.arange(len(CLASSES)), totals))

    def mark(name: str) -> np.ndarray:
        usual = np.array([name in traffic.marks.split() for traffic in CLASSES])[kind]
        return (usual & (rng.random(rows) < 0.93)).astype(float)

    typical = np.array([traffic.size for traffic in CLASSES])[kind]
    size = np.maximum(scatter(rng, typical, 0.3), 42).round(2)
    deviation = scatter(rng, size * np.where(typical < 70, 0.02, 0.5), 0.4).round(4)
    rate = scatter(rng, np.array([traffic.rate for traffic in CLASSES], float)[kind], 0.9).round(6)
    packets = rng.choice([5.5, 9.5, 13.5], rows, p=[0.1, 0.8, 0.1])
    flags = {flag: mark(flag) for flag in _FLAGS}
    protocols = {name: mark(name) for name in (*_PROTOCOLS, "ICMP")}
    began = 8.29e7 + 3e4 * traits("ciciot clock", len(CLASSES)).argsort()[kind]
    frame = pl.DataFrame(
        {
            "flow_duration": (packets / rate).round(6),
            "Header_Length": (packets * (20 + 20 * protocols["TCP"])).round(2),
            "Protocol Type": (
                6 * protocols["TCP"] + 17 * protocols["UDP"] + protocols["ICMP"] + 47 * mark("GRE")
            ),
            "Duration": (64 + rng.exponential(20, rows) * (typical >= 70)).round(1),
            "Rate": rate,
            "Srate": rate,
            "Drate": np.zeros(rows),
            **{f"{flag}_flag_number": values for flag, values in flags.items()},
            **{
                f"{flag}_count": (mark(flag) * rng.random(rows) * packets).round(2)
                for flag in ("ack", "syn", "fin", "urg", "rst")
            },
            **protocols,
            "IPv": 1 - protocols["ARP"],
            "LLC": 1 - protocols["ARP"],
            "Tot sum": (size * packets).round(2),
            "Min": np.maximum(size - deviation, 42).round(1).clip(max=size),
            "Max": np.ceil(size + 2 * deviation),
            "AVG": size,
            "Std": deviation,
            "Tot size": size,
            "IAT": (began + 2e4 * rng.random(rows)).round(4),
            "Number": packets,
            "Magnitue": np.sqrt(2 * size).round(6),
            "Radius": (deviation * np.sqrt(2)).round(6),
            "Covariance": (deviation**2 * rng.random(rows)).round(6),
            "Variance": (deviation / (size + deviation)).round(2),
            "Weight": (packets * 14.9).round(2),
            "label": texts([traffic.label for traffic in CLASSES], kind),
        }
    )
    return frame[twin_sources(captures, rng, share=0.15, copies=3)]


CICIOT = Corpus(
    name="ciciot2023",
    title="CICIoT2023, original release",
    default_rows=12_000,
    bytes_per_row=300,
    planted=(
        "Honest signal: rates, sizes, flags and protocols depend on the class.",
        "Twins: about 15% of the rows are one of three equal rows.",
        "A clock: IAT holds the time of the capture, and each class has a capture of its own.",
        "No device and no time column, as published.",
    ),
    captures=_captures,
    draw=_draw,
)
