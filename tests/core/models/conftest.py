import pytest
from models import OPEN_GUARDS, traffic

from splitproof.core import audit, bench


@pytest.fixture(scope="session")
def lab_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab") / "run"
    holdouts = ["distant", "lookalike"]
    return audit(traffic(3000), folder, holdout=holdouts, guards=OPEN_GUARDS, ratios=(50, 15, 35))


@pytest.fixture(scope="session")
def binary_bench(lab_run):
    return bench(lab_run, ["classical", "isolation-forest", "autoencoder"], features="all")
