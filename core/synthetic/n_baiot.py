"""A synthetic corpus in the UCI layout of N-BaIoT: damped statistics, a folder per device."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from splitproof.core.synthetic.corpus import Capture, Corpus, apportion, per_row, scatter, traits

# File, relative size, packet size, packets per second.
CLASSES = (
    ("benign_traffic", 3.0, 130, 3),
    ("gafgyt_attacks/combo", 1.0, 74, 480),
    ("gafgyt_attacks/junk", 0.6, 92, 380),
    ("gafgyt_attacks/scan", 0.6, 74, 160),
    ("gafgyt_attacks/tcp", 1.2, 60, 0.5),
    ("gafgyt_attacks/udp", 1.2, 60, 0.5),
    ("mirai_attacks/ack", 1.2, 420, 420),
    ("mirai_attacks/scan", 1.0, 60, 260),
    ("mirai_attacks/syn", 1.2, 68, 640),
    ("mirai_attacks/udp", 1.8, 380, 560),
    ("mirai_attacks/udpplain", 1.0, 310, 340),
)
DEVICES = (
    "Front_Doorbell",
    "Side_Doorbell",
    "Hall_Thermostat",
    "Nursery_Monitor",
    "Drive_Camera",
    "Gate_Camera",
    "Shed_Camera",
    "Yard_Camera",
    "Desk_Webcam",
)
WITHOUT_MIRAI = ("Side_Doorbell", "Desk_Webcam")
DECAYS = ("5", "3", "1", "0.1", "0.01")
FIRST_SECOND = 1_505_000_000
_REPEATED = (4, 5)


def _captures(rows: int) -> list[Capture]:
    files = [
        (f"{device}/{name}", number * len(CLASSES) + kind, weight)
        for number, device in enumerate(DEVICES)
        for kind, (name, weight, _, _) in enumerate(CLASSES)
        if not (name.startswith("mirai") and device in WITHOUT_MIRAI)
    ]
    sizes = apportion(rows, [weight for _, _, weight in files], floor=1)
    return [Capture(path, int(n), cell) for (path, cell, _), n in zip(files, sizes, strict=True)]


def _draw(captures: Sequence[Capture], rng: np.random.Generator) -> pl.DataFrame:
    cell = per_row(captures, [capture.kind for capture in captures])
    device, kind = np.divmod(cell, len(CLASSES))
    position = np.concatenate([np.arange(capture.rows) for capture in captures])
    length = per_row(captures, [capture.rows for capture in captures])
    habit = np.where(kind == 0, 4 ** traits("n-baiot", len(DEVICES))[device], 1)
    size = np.maximum(scatter(rng, np.array([c[2] for c in CLASSES])[kind] * habit, 0.15), 60)
    rate = scatter(rng, np.array([c[3] for c in CLASSES])[kind] * habit, 0.5)
    deviation = scatter(rng, np.where(size > 100, 0.4, 0.04) * size, 0.4)
    # The first packet of a channel has no predecessor, so its "gap" is the time of day.
    clock = FIRST_SECOND + 3600 * (cell + position / length)
    first = rng.random(len(cell)) < np.where(kind == 0, 0.02, 0.3)
    repeated = np.isin(kind, _REPEATED) & (rng.random(len(cell)) < 0.6)

    def near(centre: np.ndarray, spread: float = 0.03) -> np.ndarray:
        """Repeated rows have no noise, so that they are equal on every device."""
        return np.where(repeated, centre, scatter(rng, centre, spread)).round(6)

    size = np.where(repeated, 60 + position % 7, size)
    rate, deviation = np.where(repeated, 0.5, rate), np.where(repeated, 0, deviation)
    gap = np.where(first & ~repeated, clock, near(1 / rate))
    columns = {}
    for group, share in (("MI_dir", 1.2), ("H", 1.2), ("HH", 1), ("HH_jit", 1), ("HpHp", 0.2)):
        for decay in DECAYS:
            weight = 1 + near(share * rate / (float(decay) * np.log(2)))
            mean, spread = near(size), near(deviation)
            if group == "HH_jit":
                stats = {"mean": gap, "variance": near(1 / rate**2, 0.5)}
            elif group in ("HH", "HpHp"):
                correlation = near(np.where(kind == 0, 0.2, 0.0), 0.4)
                stats = {
                    "mean": mean,
                    "std": spread,
                    "magnitude": np.hypot(mean, 60),
                    "radius": spread**2,
                    "covariance": correlation * spread**2,
                    "pcc": correlation,
                }
            else:
                stats = {"mean": mean, "variance": spread**2}
            for name, values in {"weight": weight, **stats}.items():
                columns[f"{group}_L{decay}_{name}"] = values.round(6)
    return pl.DataFrame(columns)


N_BAIOT = Corpus(
    name="n-baiot",
    title="N-BaIoT, UCI release",
    default_rows=12_000,
    bytes_per_row=1100,
    planted=(
        "Honest signal: packet sizes and rates depend on the class.",
        "Device fingerprints: each device's benign traffic has its own size and rate.",
        "Twins: 60% of the gafgyt tcp and udp rows repeat across devices and across those two "
        "classes, so their labels conflict.",
        "A clock: HH_jit_*_mean holds the Unix time on the first packet of a channel.",
        "Two devices have no Mirai traffic, as published.",
    ),
    captures=_captures,
    draw=_draw,
)
