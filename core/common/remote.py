"""Tasks on a Dask cluster, and what to say when the cluster fails. Importing this loads Dask.

joblib's Dask backend (1.6) cannot stand in: it waits forever once the last worker has left, and
on a cluster with one thread it runs the tasks in the caller's process.
"""

import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from distributed import Client, Future, KilledWorker

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress

POLL_SECONDS = 1.0
WORKER_SECONDS = 300.0


def results(
    client: Client, progress: Progress, work: Callable[[Any], Any], tasks: Sequence[Any]
) -> Iterator[Any]:
    """In the tasks' order. A worker frees each result once it has been fetched."""
    with warnings.catch_warnings():
        # A model's rows have to travel, so there is nothing in this that a user could act on.
        warnings.filterwarnings("ignore", "Sending large graph")
        futures = deque(client.map(work, tasks, pure=False))
    while futures:
        _wait(client, futures[0], progress)
        yield _result(futures.popleft())


def _wait(client: Client, future: Future, progress: Progress) -> None:
    """Dask itself would wait for a worker forever, and without a word."""
    last_staffed = time.monotonic()
    while not future.done():
        with suppress(TimeoutError, CancelledError):
            future.exception(timeout=POLL_SECONDS)
        if future.done() or client.scheduler_info().get("workers"):
            last_staffed = time.monotonic()
        elif time.monotonic() - last_staffed < WORKER_SECONDS:
            progress("Waiting for a Dask worker", 0, 1)
        else:
            raise InputError(
                f"The Dask cluster has had no worker for {WORKER_SECONDS:g} s: start one with "
                "`dask worker`, and try again."
            )


def _result(future: Future) -> Any:
    try:
        return future.result()
    except KilledWorker:
        raise InputError(
            "The Dask workers died each time that they ran one of the tasks: their logs say "
            "whether it ran out of memory or crashed."
        ) from None
    except CancelledError:
        raise InputError(
            "The connection to the Dask scheduler was lost, or it dropped the work: try again."
        ) from None
    except RuntimeError as error:
        # Dask gives this error no type of its own.
        if "deserialization of the task graph" not in str(error):
            raise
        raise InputError(
            "The Dask scheduler cannot load the work: install the same Splitproof, and the code "
            "of your own estimators, on the scheduler and on every worker."
        ) from None
