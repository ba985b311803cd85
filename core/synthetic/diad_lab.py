"""The invented lab behind the synthetic DIAD corpus: its classes and its devices."""

from typing import NamedTuple

import numpy as np

from splitproof.core.synthetic.corpus import traits


class Traffic(NamedTuple):
    family: str
    name: str
    files: int
    weight: float
    """Thousands of rows at full size, roughly as published."""
    protocol: str
    payload: float
    rate: float
    """Packets per second in one stream."""


CLASSES = (
    Traffic("", "BenignTraffic", 4, 1180, "TLS", 620, 6),
    Traffic("BruteForce", "DictionaryBruteForce", 1, 130, "SSH", 90, 12),
    Traffic("DDoS", "DDoS-ACK_Fragmentation", 13, 3700, "TCP", 1300, 420),
    Traffic("DDoS", "DDoS-HTTP_Flood", 1, 290, "HTTP", 330, 260),
    Traffic("DDoS", "DDoS-ICMP_Fragmentation", 20, 5770, "ICMP", 1100, 300),
    Traffic("DDoS", "DDoS-SlowLoris", 1, 290, "HTTP", 30, 3),
    Traffic("DDoS", "DDoS-SynonymousIP_Flood", 14, 2760, "TCP", 12, 900),
    Traffic("DDoS", "DDoS-TCP_Flood", 18, 1570, "TCP", 45, 700),
    Traffic("DDoS", "DDoS-UDP_Flood", 21, 4380, "UDP", 60, 1100),
    Traffic("DDoS", "DDoS-UDP_Fragmentation", 13, 3710, "UDP", 1250, 200),
    Traffic("DoS", "DoS-HTTP_Flood", 2, 310, "HTTP", 330, 70),
    Traffic("DoS", "DoS-SYN_Flood", 8, 700, "TCP", 12, 190),
    Traffic("DoS", "DoS-TCP_Flood", 11, 930, "TCP", 45, 170),
    Traffic("DoS", "DoS-UDP_Flood", 17, 1560, "UDP", 60, 240),
    Traffic("Mirai", "Mirai-greip_flood", 22, 6100, "GRE", 520, 600),
    Traffic("Recon", "Recon-HostDiscovery", 1, 290, "ARP", 20, 25),
    Traffic("Recon", "Recon-OSScan", 1, 290, "TCP", 28, 14),
    Traffic("Recon", "Recon-PingSweep", 1, 23, "ICMP", 48, 18),
    Traffic("Recon", "Recon-PortScan", 1, 290, "TCP", 10, 45),
    Traffic("Recon", "VulnerabilityScan", 1, 260, "HTTP", 170, 30),
    Traffic("Spoofing", "DNS_Spoofing", 1, 300, "DNS", 110, 5),
    Traffic("Spoofing", "MITM-ArpSpoofing", 2, 590, "ARP", 34, 4),
    Traffic("Web-Based", "Backdoor_Malware", 1, 33, "TCP", 210, 2),
    Traffic("Web-Based", "BrowserHijacking", 1, 59, "HTTP", 880, 9),
    Traffic("Web-Based", "CommandInjection", 1, 56, "HTTP", 140, 4),
    Traffic("Web-Based", "SqlInjection", 1, 53, "HTTP", 400, 16),
    Traffic("Web-Based", "Uploading_Attack", 1, 13, "HTTP", 1400, 40),
    Traffic("Web-Based", "XSS", 1, 40, "HTTP", 480, 3),
)


class Device(NamedTuple):
    name: str
    vendor: str
    share: float


_VENDORS = {
    "dc:a6:32": "Raspberry Pi Trading Ltd",
    "00:0c:29": "VMware, Inc.",
    "24:05:88": "Google, Inc.",
    "ec:b5:fa": "Philips Lighting BV",
    "ac:17:02": "Fibar Group sp. z o.o.",
    "b0:09:da": "Ring Solutions",
}
_PRODUCTS = {
    "Camera": "Netgear",
    "Speaker": "Amazon Technologies Inc.",
    "Plug": "Espressif Inc.",
    "Bulb": "Tuya Smart Inc.",
    "Hub": "Google, Inc.",
    "Sensor": "Espressif Inc.",
}
_PLACES = "Porch Kitchen Garage Attic Hall Study Cellar Garden Pantry Loft".split()  # noqa: SIM905
_ATTACKER_SHARES = (0.155, 0.118, 0.11, 0.106, 0.104, 0.088, 0.084)


def _by_address(prefix: str, number: int, share: float) -> Device:
    return Device(f"{prefix}:5a:{number:02x}:{number * 37 % 256:02x}", _VENDORS[prefix], share)


def _devices() -> tuple[Device, ...]:
    """Seven attackers with three quarters of the rows, 59 named devices, and a long tail."""
    pi, *prefixes = _VENDORS
    products = [(f"{at} {what}", vendor) for at in _PLACES for what, vendor in _PRODUCTS.items()]
    named, tail = 0.945 ** np.arange(59), 0.76 ** np.arange(48)
    return (
        *(_by_address(pi, i, share) for i, share in enumerate(_ATTACKER_SHARES)),
        *(Device(*products[i], share) for i, share in enumerate(0.2 * named / named.sum())),
        *(
            _by_address(prefixes[i % len(prefixes)], 16 + i, share)
            for i, share in enumerate(0.033 * tail / tail.sum())
        ),
        Device("not sure", "none", 0.002),
    )


DEVICES = _devices()
ATTACKERS = len(_ATTACKER_SHARES)


def device_shares(kind: int) -> np.ndarray:
    """Each capture holds the whole lab's traffic, so most devices occur in most classes."""
    shares = np.array([device.share for device in DEVICES])
    shares[ATTACKERS:] *= (
        0.85 + 0.3 * traits("presence", len(CLASSES), len(DEVICES))[kind, ATTACKERS:]
    )
    if kind == 0:
        shares[:ATTACKERS] *= 0.25
    return shares / shares.sum()
