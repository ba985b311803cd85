import pytest
from engine import ROLES, traffic

from splitproof.core import audit
from splitproof.core.reading.roots import ROOTS_VARIABLE


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path))
    monkeypatch.setenv(ROOTS_VARIABLE, str(tmp_path))
    traffic(9, 90).write_csv(tmp_path / "flows.csv")
    return tmp_path


@pytest.fixture
def run(work):
    settings = {"holdout": "scan", "waivers": {"class_support": "small"}, "min_train_share": 0.2}
    settings["max_features"] = 2
    return audit(work / "flows.csv", work / "runs/run", **settings, **ROLES)
