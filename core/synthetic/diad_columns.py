"""The 135 columns of the synthetic DIAD corpus."""

import numpy as np
import polars as pl

from splitproof.core.synthetic.corpus import scatter, texts, traits
from splitproof.core.synthetic.diad_lab import ATTACKERS, CLASSES, DEVICES

Columns = dict[str, np.ndarray | pl.Series]

WINDOWS = (1, 5, 10, 30, 60)
_FIRST = """stream src_mac dst_mac src_ip dst_ip src_port dst_port inter_arrival_time
time_since_previously_displayed_frame port_class_dst l4_tcp l4_udp ttl eth_size tcp_window_size
payload_entropy handshake_version handshake_cipher_suites_length handshake_ciphersuites
handshake_extensions_length tls_server handshake_sig_hash_alg_len http_request_method http_host
http_response_code user_agent dns_server dns_query_type dns_len_qry dns_interval dns_len_ans
device_mac eth_src_oui eth_dst_oui payload_length highest_layer http_uri http_content_len
http_content_type icmp_type icmp_checksum_status icmp_data_size jitter"""
_WINDOWED = """stream_#_count stream_#_mean stream_#_var src_ip_#_count src_ip_#_mean src_ip_#_var
src_ip_mac_#_count src_ip_mac_#_mean src_ip_mac_#_var channel_#_count channel_#_mean channel_#_var
stream_jitter_#_sum stream_jitter_#_mean stream_jitter_#_var"""
_LAST = """ntp_interval most_freq_spot min_et q1 min_e var_e q1_e sum_p min_p max_p med_p average_p
var_p q3_p q1_p iqr_p l3_ip_dst_count"""
ORDER = " ".join([_FIRST, *(_WINDOWED.replace("#", str(w)) for w in WINDOWS), _LAST]).split()

_PORTS = {"TLS": 443, "TCP": 8080, "SSH": 22, "HTTP": 80, "UDP": 6667, "DNS": 53}
_LAYERS = (*_PORTS, "ICMP", "GRE", "ARP")
_GATEWAY = ("3c:18:a0:5a:00:01", "Luxshare Precision Industry Company Limited", "192.168.137.1")
# The share of packets whose protocol is not their class's own.
_BACKGROUND = 0.3
# Steps of this size spread any run of devices evenly.
_GOLDEN = 0.618034


class Packets:
    """Draws what each packet is like, then spells that out as groups of columns."""

    def __init__(self, kind: np.ndarray, device: np.ndarray, rng: np.random.Generator) -> None:
        self.kind, self.device, self.rng, self.rows = kind, device, rng, len(kind)
        own_layer = np.array([_LAYERS.index(traffic.protocol) for traffic in CLASSES])[kind]
        self.layer = np.where(self._coin(_BACKGROUND), self._below(len(_LAYERS)), own_layer)
        self.payload = scatter(rng, np.array([t.payload for t in CLASSES], float)[kind], 0.45)
        self.rate = scatter(rng, np.array([t.rate for t in CLASSES], float)[kind], 0.7)
        self.variation = scatter(rng, self._by_class("variation", 0.05, 0.9), 0.55)
        self.burst = scatter(rng, self._by_class("burst", 0.1, 4), 0.75)
        self.size = self.payload + 54

    def _coin(self, chance: float) -> np.ndarray:
        return self.rng.random(self.rows, dtype=np.float32) < chance

    def _below(self, limit: int) -> np.ndarray:
        return self.rng.integers(limit, size=self.rows)

    def _near(self, centre: np.ndarray, spread: float = 0.1) -> np.ndarray:
        return scatter(self.rng, centre, spread).round(6)

    def _by_class(self, name: str, low: float, high: float) -> np.ndarray:
        return (low * (high / low) ** traits(name, len(CLASSES)))[self.kind]

    def _by_device(self, name: str, choices: int) -> np.ndarray:
        return (traits(name, len(DEVICES)) * choices).astype(int)[self.device]

    def _habit(self, name: str, low: float, high: float, influence: np.ndarray) -> np.ndarray:
        """A level per device, which the traffic itself moves only a little."""
        levels = (np.arange(len(DEVICES)) * _GOLDEN + traits(name, 1)) % 1
        return (low * (high / low) ** levels)[self.device] * influence**0.25

    def _is(self, *layers: str) -> np.ndarray:
        return np.isin(_LAYERS, layers)[self.layer]

    def addresses(self) -> Columns:
        gateway, outgoing = len(DEVICES), self._coin(0.85)
        source = np.where(outgoing, self.device, gateway)
        target = np.where(outgoing, gateway, self.device)
        names = [*(device.name for device in DEVICES), _GATEWAY[0]]
        vendors = [*(device.vendor for device in DEVICES), _GATEWAY[1]]
        hosts = [*(f"192.168.137.{10 + i}" for i in range(gateway)), _GATEWAY[2]]
        has_port = self._is(*_PORTS)
        own_port = (32768 + 240 * self.device + self._below(240)) * has_port
        return {
            "stream": np.where(has_port, self._below(25_000), -1),
            "src_mac": texts(names, source),
            "dst_mac": texts(names, target),
            "src_ip": texts(hosts, source),
            "dst_ip": texts(hosts, target),
            "src_port": own_port,
            "dst_port": np.array([_PORTS.get(layer, 0) for layer in _LAYERS])[self.layer],
            "device_mac": texts(names, self.device),
            "eth_src_oui": texts(vendors, source),
            "eth_dst_oui": texts(vendors, target),
        }

    def headers(self) -> Columns:
        tcp, icmp = self._is("TLS", "TCP", "SSH", "HTTP"), self._is("ICMP")
        length = scatter(self.rng, self.payload, 0.2).astype(int)
        port_class = np.where(self._is("TCP", "UDP"), 2, self._is(*_PORTS))
        entropy = scatter(self.rng, self._by_class("entropy", 0.3, 6), 0.65)
        return {
            "time_since_previously_displayed_frame": self._near(
                self._habit("frame", 1e-5, 0.1, 100 / self.rate), 0.5
            ),
            "port_class_dst": port_class,
            "l4_tcp": tcp.astype(int),
            "l4_udp": self._is("UDP", "DNS").astype(int),
            "ttl": np.array([64, 63, 62, 128, 127, 255, 254, 32])[self._by_device("ttl", 8)],
            "eth_size": np.maximum(length + 54, 60),
            "tcp_window_size": (512 + 256 * self._by_device("window", 250)) * tcp,
            "payload_entropy": (3.6 * entropy / (1 + entropy)).round(6),
            "payload_length": length,
            "highest_layer": texts(_LAYERS, self.layer),
            "icmp_type": np.where(icmp, self._by_device("echo", 12), -1),
            "icmp_checksum_status": np.where(icmp, 1, -1),
            "icmp_data_size": np.where(icmp, 48 + 8 * self._by_device("ping", 40), -1),
        }

    def applications(self) -> Columns:
        """Sparse columns. Only home devices fill them, each with values of its own."""
        talks = (self.device >= ATTACKERS) & self._coin(0.6)
        tls, http, dns = (talks & self._is(layer) for layer in ("TLS", "HTTP", "DNS"))

        def number(name: str, present: np.ndarray, step: int, choices: int = 30) -> np.ndarray:
            return (1 + self._by_device(name, choices)) * step * present

        def text(pattern: str, present: np.ndarray) -> pl.Series:
            options = ["none", *(pattern.format(i) for i in range(30))]
            return texts(options, number(pattern, present, 1))

        return {
            "handshake_version": texts(["-1", "0x0301", "0x0303"], number("tls", tls, 1, 2)),
            "handshake_cipher_suites_length": number("ciphers", tls, 8),
            "handshake_ciphersuites": np.full(self.rows, -1),
            "handshake_extensions_length": number("extensions", tls, 14),
            "tls_server": text("cloud{}.example.com", tls),
            "handshake_sig_hash_alg_len": number("hashes", tls, 2, 23),
            "http_request_method": texts(["none", "GET", "POST", "PUT"], number("m", http, 1, 3)),
            "http_host": text("api{}.example.org", http),
            "http_response_code": np.array([0, 200, 204, 301, 404])[number("code", http, 1, 4)],
            "user_agent": text("firmware/2.{}", http),
            "dns_server": text("time{}.example.net", dns),
            "dns_query_type": np.array([np.nan, 1, 12, 28, 65])[number("query", dns, 1, 4)],
            "dns_len_qry": number("question", dns, 3),
            "dns_interval": self._near(number("interval", dns, 10), 0.003),
            "dns_len_ans": number("answer", dns, 2),
            "http_uri": text("/status/{}", http),
            "http_content_len": number("content", http, 64),
            "http_content_type": texts(
                ["none", "text/html", "application/json", "text/xml"], number("type", http, 1, 3)
            ),
            "ntp_interval": self._near(number("ntp", talks & self._is("UDP"), 64), 0.003),
        }

    def stream_windows(self) -> Columns:
        """Past the first second, a stream's statistics follow its device more than its class."""
        count = np.ceil(self._near(self.rate))
        pace = self._habit("pace", 2, 9000, self.rate / 100)
        size = self._habit("size", 80, 1400, self.size / 300)
        variance = self._habit("variance", 100, 9e5, self.variation**2)
        is_idle = self._coin(0.2)
        gap = np.where(is_idle, np.nan, 1 / pace)
        columns: Columns = {"jitter": self._near(np.where(is_idle, np.nan, self.burst / 100))}
        for window in WINDOWS:
            if window > 1:
                count = np.maximum(count, np.ceil(self._near(pace * window**0.8)))
            name = f"stream_jitter_{window}"
            columns |= {
                f"stream_{window}_count": count,
                f"stream_{window}_mean": self._near(size, 0.03).round(4),
                f"stream_{window}_var": np.where(count > 1, self._near(variance).round(1), np.nan),
                f"{name}_sum": self._near(window * (1 + np.sqrt(gap)), 0.001),
                f"{name}_mean": self._near(gap),
                f"{name}_var": self._near(gap * self.burst**0.3),
            }
        return columns

    def host_windows(self, name: str) -> Columns:
        """Each device runs each attack at a level of its own, and keeps to it. The level gives
        the class away on a device that a model has seen, and misleads it on any other."""
        usual = traits(name, len(CLASSES)).argsort()[self.kind] / len(CLASSES)
        own = traits(f"{name} device", len(DEVICES), len(CLASSES))[self.device, self.kind]
        level = 0.76 * usual + 0.24 * own
        pace, size, variance = 20 * 200**level, 60 * 25**level, 50 * 9000**level
        columns: Columns = {}
        for window in WINDOWS:
            columns[f"{name}_{window}_count"] = np.ceil(self._near(pace * window**0.8, 0.002))
            columns[f"{name}_{window}_mean"] = self._near(size, 0.002).round(4)
            columns[f"{name}_{window}_var"] = self._near(variance, 0.004).round(1)
        return columns

    def payloads(self) -> Columns:
        middle, reach = self._near(self.payload), self.variation
        low, high = np.floor(middle / (1 + reach)), np.ceil(middle * (1 + reach))
        least = np.floor(scatter(self.rng, low / (1 + reach), 0.1)).clip(max=low)
        frame = 54 + self._habit("frame size", 8, 1200, middle / 300).round()
        return {
            "most_freq_spot": 32768 + 240 * self.device,
            "min_et": frame - 34,
            "q1": np.ceil(frame * 1.1) - 34,
            "min_e": frame,
            "var_e": self._near(self._habit("frame variance", 10, 9e5, reach**2)),
            "q1_e": np.ceil(frame * 1.1),
            "sum_p": self._near(self._habit("volume", 900, 9e4, middle / 300)).round(),
            "min_p": least,
            "max_p": np.ceil(high * (1 + reach)),
            "med_p": middle.round(),
            "average_p": (20 * middle).round() / 20,
            "var_p": self._near((middle * reach) ** 2),
            "q3_p": high,
            "q1_p": low,
            "iqr_p": high - low,
            "l3_ip_dst_count": np.ceil(self._near(self._by_class("fan", 1, 30), 0.6)),
        }
