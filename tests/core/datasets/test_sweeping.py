import os
import time

from engine import ROLES, traffic

from splitproof.core import audit, verify
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.index import load_index
from splitproof.core.datasets.profile import ReadOptions
from splitproof.core.reading.cache import UNUSED_SECONDS


def test_data_unused_for_a_month_leaves_the_workspace_and_no_run_misses_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))
    for seed, name in enumerate(["unused", "used", "new"]):
        traffic(devices=6, rows=200 + seed).write_csv(tmp_path / f"{name}.csv")

    def load(name):
        return load_index(tmp_path / f"{name}.csv", ReadOptions(**ROLES)).table

    run = audit(tmp_path / "unused.csv", tmp_path / "run", **ROLES)
    unused, used = load("unused"), load("used")
    long_ago = time.time() - UNUSED_SECONDS - 60
    for path in workspace().rglob("*"):
        os.utime(path, (long_ago, long_ago))
    load("used")
    new = load("new")

    kept = {path for t in (used, new) for part in t.parts for path in (part.values, part.tags)}
    assert set(workspace("tables").glob("*.parquet")) == kept
    assert len(list(workspace("tables").glob("*.parts"))) == 4
    assert len(list(workspace("counts").glob("*/contents"))) == 2
    assert verify(run).intact
    assert run.dataset_index().table.key == load("unused").key == unused.key
