"""One way to run independent tasks: on local threads, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from threading import Event
from typing import Any

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress, silent

# Each thread holds a block of a file or a whole column, so more threads cost memory.
MAX_THREADS = 4
CONNECT_SECONDS = 5
_client: ContextVar[Any] = ContextVar("dask_client", default=None)


def thread_count() -> int:
    chosen = os.environ.get("SPLITPROOF_THREADS", "")
    return max(1, int(chosen)) if chosen.isdecimal() else min(MAX_THREADS, os.cpu_count() or 1)


def stream[Task, Result](
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    stage: str = "",
    progress: Progress = silent,
    *,
    portable: bool = False,
    threads: int | None = None,
) -> Iterator[Result]:
    """`work` on every task, yielding the results in the tasks' order.

    Portable work goes to the cluster when there is one. It must pickle, take absolute
    paths, and be safe to run twice.
    """
    progress(stage, 0, len(tasks))
    threads = threads or thread_count()
    with ThreadPoolExecutor(threads) as pool:
        if portable and (client := _client.get()):
            from splitproof.core.common.remote import results

            run: Callable[..., Iterator[Result]] = partial(results, client, progress)
        else:
            # Work on the caller's own thread stops at once on Ctrl-C.
            run = pool.map if min(threads, len(tasks)) > 1 else map
        for done, outcome in enumerate(run(work, tasks), 1):
            progress(stage, done, len(tasks))
            yield outcome


def each[Task, Result](
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    stage: str = "",
    progress: Progress = silent,
    *,
    portable: bool = False,
    threads: int | None = None,
) -> list[Result]:
    """All the results of `stream`."""
    return list(stream(work, tasks, stage, progress, portable=portable, threads=threads))


@contextmanager
def beside[Result](work: Callable[[Progress], Result]) -> Iterator[Callable[[], Result]]:
    """Does `work` on another thread during the block, and yields a way to wait for its result.

    Once the block has ended, the work stops when it next reports progress.
    """
    is_over = Event()

    def stop_if_over(stage: str, done: int, total: int) -> None:
        if is_over.is_set():
            raise CancelledError

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(work, stop_if_over).result
        finally:
            is_over.set()


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Sends portable work to the Dask scheduler at this address; None keeps it local."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask: run `pip install '.[cluster]'` in the Splitproof folder."
        ) from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except OSError, ValueError:
        raise InputError(
            f"No Dask scheduler answered at {scheduler!r} within {CONNECT_SECONDS} s: check the "
            "address, or start one with `dask scheduler`."
        ) from None
    token = _client.set(client)
    try:
        with client:
            yield
    finally:
        _client.reset(token)
