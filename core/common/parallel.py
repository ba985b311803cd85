"""One way to run independent tasks: on local threads, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress, silent

Task = TypeVar("Task")
Result = TypeVar("Result")

# Each thread holds a block of a file or a whole column, so more threads cost memory.
MAX_THREADS = 4
CONNECT_SECONDS = 5
_on_cluster: ContextVar[bool] = ContextVar("on_cluster", default=False)


def thread_count() -> int:
    return min(MAX_THREADS, os.cpu_count() or 1)


def each(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    stage: str = "",
    progress: Progress = silent,
    *,
    portable: bool = False,
    threads: int | None = None,
) -> list[Result]:
    """`work` on every task, with the results in the tasks' order.

    Portable work goes to the cluster when there is one. It must pickle, take absolute
    paths, and be safe to run twice.
    """
    progress(stage, 0, len(tasks))
    results: list[Result] = []
    pool = ThreadPoolExecutor(threads or thread_count())
    try:
        if portable and _on_cluster.get():
            from joblib import Parallel, delayed

            outcomes = Parallel(n_jobs=-1, backend="dask")(delayed(work)(task) for task in tasks)
        else:
            outcomes = pool.map(work, tasks)
        for outcome in outcomes:
            results.append(outcome)
            progress(stage, len(results), len(tasks))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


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
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answered at {scheduler!r} within {CONNECT_SECONDS} s: check the "
            "address, or start one with `dask scheduler`."
        ) from None
    token = _on_cluster.set(True)
    try:
        with client:
            yield
    finally:
        _on_cluster.reset(token)
