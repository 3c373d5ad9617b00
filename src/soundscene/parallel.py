"""Work on many items through one executor: local threads, or a Dask cluster."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from threadpoolctl import threadpool_limits

from soundscene.errors import SoundsceneError, UsageError

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

IN_FLIGHT_PER_WORKER = 3
CONNECT_SECONDS = 10


def thread_count(threads: int | None) -> int:
    """`threads`, or one for each core that this process may use."""
    if threads is None:
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return len(cores) if cores else os.cpu_count() or 1
    if threads < 1:
        raise UsageError(f"The number of threads must be at least 1, not {threads}.")
    return threads


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """`map`, in parallel and in order. With a Dask `scheduler`, function and items must pickle.

    `Executor.map` would submit every item at once, and its memory would grow with the input.
    """
    threads = thread_count(threads)
    if threads == 1 and scheduler is None:
        yield from map(function, items)
        return
    with _cluster(scheduler) if scheduler else _local(threads) as (executor, workers):
        pending: deque[Future[Result]] = deque()
        try:
            for item in items:
                pending.append(executor.submit(function, item))
                if len(pending) >= IN_FLIGHT_PER_WORKER * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def _local(threads: int) -> Iterator[tuple[Executor, int]]:
    executor = ThreadPoolExecutor(threads)
    try:
        with threadpool_limits(1, user_api="blas"):
            yield executor, threads
    finally:
        # Work is left only after an error or Ctrl-C, and it may be hours of audio.
        executor.shutdown(wait=False)


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise UsageError(
            '--scheduler needs Dask. In the soundscene folder, run: pip install ".[cluster]"'
        ) from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SoundsceneError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        if not client.nthreads():
            log.warning("The scheduler at %s has no workers yet: waiting for one.", address)
            client.wait_for_workers(1)
        try:
            yield client.get_executor(pure=False), max(2, sum(client.nthreads().values()))
        except (CancelledError, KilledWorker) as error:
            raise SoundsceneError(
                f"The cluster at {address} stopped, or one file killed its workers. "
                "What was written so far is kept."
            ) from error
