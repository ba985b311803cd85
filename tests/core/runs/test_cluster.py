import os
import socket
import time
from importlib import import_module

import pytest
from engine import traffic

from splitproof.core import InputError, audit
from splitproof.core.common import parallel

distributed = pytest.importorskip("distributed")
LOOPBACK = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}


def in_this_process(workers):
    return distributed.LocalCluster(n_workers=workers, processes=False, protocol="tcp", **LOOPBACK)


def run_on(cluster, work, tasks, **options):
    with parallel.cluster(cluster.scheduler_address):
        return parallel.each(work, tasks, portable=True, **options)


def test_two_workers_give_the_local_run_also_when_one_is_killed(tmp_path, monkeypatch):
    import psutil

    (data := tmp_path / "data").mkdir()
    for number, piece in enumerate(traffic(rows=3000).iter_slices(5000)):
        piece.write_csv(data / f"{number}.csv")
    local = audit(data, tmp_path / "local")
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))
    with distributed.LocalCluster(n_workers=2, **LOOPBACK) as cluster:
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


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("splitproof.core.common.remote.POLL_SECONDS", 0.02)
    monkeypatch.setattr("splitproof.core.common.remote.WORKER_SECONDS", 0.1)


def test_a_cluster_without_workers_is_given_up(impatient):
    with in_this_process(0) as cluster, pytest.raises(InputError, match="has had no worker"):
        run_on(cluster, abs, [-1])


def test_a_slow_task_is_not_given_up(impatient):
    with in_this_process(1) as cluster:
        assert run_on(cluster, time.sleep, [0.3]) == [None]


def test_a_late_worker_is_waited_for(monkeypatch):
    monkeypatch.setattr("splitproof.core.common.remote.POLL_SECONDS", 0.02)

    def add_a_worker(stage, done, total):
        if stage == "Waiting for a Dask worker":
            cluster.scale(1)

    with in_this_process(0) as cluster:
        assert run_on(cluster, abs, [-1, -2], progress=add_a_worker) == [1, 2]


def test_a_task_that_kills_its_workers_is_a_clear_error():
    with distributed.LocalCluster(n_workers=1, **LOOPBACK) as cluster:
        cluster.scheduler.allowed_failures = 0
        with pytest.raises(InputError, match="workers died"):
            run_on(cluster, os._exit, [1])


def test_a_lost_scheduler_is_a_clear_error():
    with in_this_process(0) as cluster, pytest.raises(InputError, match="connection to the Dask"):
        run_on(cluster, abs, [-1], progress=lambda stage, *_: stage and cluster.close())


def test_code_that_the_cluster_lacks_is_a_clear_error():
    class FromElsewhere:
        def __reduce__(self):
            return import_module, ("a_module_that_only_the_client_has",)

    with in_this_process(1) as cluster, pytest.raises(InputError, match="same Splitproof"):
        run_on(cluster, repr, [FromElsewhere()])


def test_large_tasks_raise_no_warning(recwarn):
    with in_this_process(1) as cluster:
        assert run_on(cluster, len, [bytes(12_000_000)]) == [12_000_000]
    assert not [one for one in recwarn if "large graph" in str(one.message)]
