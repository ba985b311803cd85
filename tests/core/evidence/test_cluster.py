import socket

import pytest
from engine import traffic

from splitproof.core import InputError, audit
from splitproof.core.common import parallel

distributed = pytest.importorskip("distributed")


def test_two_workers_give_the_local_run_also_when_one_is_killed(tmp_path, monkeypatch):
    import psutil

    (data := tmp_path / "data").mkdir()
    for number, piece in enumerate(traffic(rows=3000).iter_slices(5000)):
        piece.write_csv(data / f"{number}.csv")
    local = audit(data, tmp_path / "local")
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster:
        killed = []

        def kill_a_worker(stage, done, total):
            if stage == "Reading files" and 0 < done < total and not killed:
                killed.append(cluster.workers[0].pid)
                psutil.Process(killed[0]).kill()

        shared = audit(
            data, tmp_path / "shared", scheduler=cluster.scheduler_address, progress=kill_a_worker
        )
        assert killed
        assert cluster.scheduler.n_tasks > len(local.dataset.parts)
    assert (shared.proof, shared.summary) == (local.proof, local.summary)


def test_an_unreachable_scheduler_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answered"):
            audit(
                "anything", tmp_path / "run", scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}"
            )
