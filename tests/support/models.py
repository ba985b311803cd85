"""Small synthetic datasets whose right answers are known."""

import numpy as np
import polars as pl

from splitproof.core.models import training, zoo
from splitproof.core.models.folds import Fold
from splitproof.core.runs.samples import Samples

CENTRES = {
    "benign": (0, 0, 0, 0),
    "flood": (4, 4, 0, 0),
    "scan": (4, 0, 4, 0),
    "distant": (2, 2, 2, 14),
    "lookalike": (4, 4, 0, 0),
}
KNOWN = "benign", "flood", "scan"
FEATURES = ["size", "rate", "gap", "depth"]
OPEN_GUARDS = {"dfdi": 1, "fdss": 2}


def traffic(rows=1500, seed=0, classes=tuple(CENTRES), devices=40):
    """Gaussian classes. `lookalike` is drawn from `flood`, and `distant` from far away."""
    rng = np.random.default_rng(seed)
    weights = np.array([{"benign": 5, "flood": 4, "scan": 3}.get(name, 1) for name in classes])
    label = rng.choice(classes, rows, p=weights / weights.sum())
    values = np.array([CENTRES[name] for name in label]) + rng.normal(size=(rows, 4))
    return pl.DataFrame(values, FEATURES, orient="row").with_columns(
        proto=pl.Series(rng.choice(["tcp", "udp"], rows)),
        device=pl.Series([f"unit-{seed}-{n}" for n in rng.integers(devices, size=rows)]),
        label=pl.Series(label),
    )


def flows(rows=1200, seed=0, scale=1.0, attack_share=0.5):
    """Flows in made-up columns. Attacks are the larger ones, whatever the scale."""
    rng = np.random.default_rng(seed)
    attack = rng.random(rows) < attack_share
    return pl.DataFrame(
        {
            "secs": rng.lognormal(2 * attack, 0.3) * scale,
            "octets": rng.lognormal(5 + 2 * attack, 0.3) * scale,
            "label": np.where(attack, "flood", "benign"),
        }
    )


FLOW_MAP = {"concepts": {"duration": "secs", "bytes": "octets"}}


def fit_arrays(model, x, y, test, validation=None, classes=2, **options):
    """One fit through the training path, on inputs that need no preprocessing."""

    def samples(x, y):
        return Samples(pl.DataFrame({"code": y}), pl.DataFrame(x, orient="row"))

    asked, held = samples(test, np.zeros(len(test), int)), validation and samples(*validation)
    fold = Fold(samples(x, y), (asked,), held, is_prepared=True)
    labels = [str(code) for code in range(classes)]
    return training.fit(training.Job(zoo.choose(model)[0], fold, labels, **options))


def probabilities(*arguments, **options):
    return fit_arrays(*arguments, **options).predictions[0].probabilities
