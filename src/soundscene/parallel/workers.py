"""Where work runs, and an ordered map over it."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, Generic, NamedTuple, TypeVar

from soundscene.errors import UsageError
from soundscene.parallel.blas import one_blas_thread
from soundscene.parallel.chunks import Done, Supply, run_chunk, take_chunk
from soundscene.parallel.cluster import cluster
from soundscene.parallel.processes import Pool, parcel, running_pool

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

IN_FLIGHT_PER_WORKER = 3
CHUNK_SECONDS, LARGEST_CHUNK = 0.1, 256
# Processes pay if they save more than they take to start, against what threads would gain.
START_SECONDS, GAIN_OF_THREADS = 0.5, 1.5


def thread_count(threads: int | None) -> int:
    """`threads`, or one for each core that this process may use, within a container's limit."""
    if threads is None:
        from loky import cpu_count

        return cpu_count()
    if threads < 1:
        raise UsageError(f"The number of threads must be at least 1, not {threads}.")
    return threads


@dataclass(frozen=True)
class Workers:
    """So many of this machine's cores, by default all; or the Dask cluster at `scheduler`."""

    threads: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.threads is not None:
            thread_count(self.threads)

    @cached_property
    def cores(self) -> int:
        return thread_count(self.threads)

    @property
    def cores_for_a_moment(self) -> int:
        """Without asking for a container's limit, which takes longer than scoring a clip."""
        allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        return self.threads or len(allowed) or os.cpu_count() or 1

    @property
    def is_one_core(self) -> bool:
        return not self.scheduler and self.cores == 1

    def on(self, scheduler: str | None) -> "Workers":
        return self if scheduler == self.scheduler else Workers(self.threads, scheduler)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """`map`, in parallel, in order and in bounded memory. A cluster needs both to pickle.

        `function` may run in another process, and again here if it fails there.
        """
        if self.is_one_core:
            return (function(item) for item in items)
        return _Map(self, function, items).results()

    def share(
        self, function: Callable[["Workers", Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """`map`, where each item gets one core to work with, and a lone item gets them all."""
        rest = Supply(items)
        first = list(islice(rest, 2))
        if len(first) < 2 and not self.scheduler:
            yield from (function(self, item) for item in first)
        else:
            again = items if isinstance(items, Sequence) else chain(first, rest)
            yield from self.map(partial(function, ONE_CORE), again)
        rest.raise_error()

    def expect(self, seconds: float) -> None:
        """Work of about so long on one core is coming: start the processes now, if they pay."""
        if not self.scheduler and _pays(seconds, self.cores):
            running_pool(self.cores, start=True)


ONE_CORE, ALL_CORES = Workers(1), Workers()


class _Task(NamedTuple):
    chunk: list[Any]
    future: Future[Done]
    pool: Pool | None = None


class _Map(Generic[Item, Result]):
    """Begins on threads, which cost nothing to start, and times them to see if processes pay."""

    def __init__(
        self, workers: Workers, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> None:
        self._workers, self._function, self._items = workers, function, Supply(items)
        self._total = len(items) if isinstance(items, Sized) else None
        self._threads, self._width = ThreadPoolExecutor(workers.cores), workers.cores
        self._pending: deque[_Task] = deque()
        self._taken, self._seconds = 0, 0.0
        self._latest: deque[float] = deque(maxlen=8)  # seconds for an item
        self._pool = None if workers.scheduler else running_pool(self._width)
        self._stays_here = False

    def results(self) -> Iterator[Result]:
        with ExitStack() as stack:
            stack.enter_context(one_blas_thread())
            if address := self._workers.scheduler:
                self._cluster, self._width = stack.enter_context(cluster(address))
            stack.callback(self._abandon)
            while chunk := take_chunk(self._items, self._chunk_size()):
                self._taken += len(chunk)
                self._pending += self._submitted(chunk)
                while len(self._pending) >= IN_FLIGHT_PER_WORKER * self._width:
                    yield from self._next_results()
            while self._pending:
                yield from self._next_results()
        self._items.raise_error()

    def _chunk_size(self) -> int:
        if not (self._latest and (self._pool or self._workers.scheduler)):
            return 1
        size = min(CHUNK_SECONDS / max(*self._latest, 1e-6), LARGEST_CHUNK)
        if self._total:  # Smaller towards the end, so that all finish together.
            size = min(size, (self._total - self._taken) / (2 * self._width))
        return max(1, int(size))

    def _submitted(self, chunk: list[Item]) -> list[_Task]:
        if self._workers.scheduler:
            return [_Task(chunk, self._cluster.submit(run_chunk, self._function, chunk))]
        if not self._stays_here and (self._pool or _pays(self._seconds_left(), self._width)):
            if (items := parcel(chunk)) and self._parcel:
                self._pool = self._pool or running_pool(self._width, start=True)
                with suppress(RuntimeError, OSError):  # It is broken, stopped or cannot restart.
                    if pool := self._pool:
                        return [_Task(chunk, pool.submit(self._parcel, items), pool)]
            self._pool, self._stays_here = None, True
        return [_Task([i], self._threads.submit(run_chunk, self._function, [i])) for i in chunk]

    @cached_property
    def _parcel(self) -> bytes | None:
        return parcel(self._function)

    def _seconds_left(self) -> float:
        """Of an unknown number of items, as much again. The first ones also load what they need."""
        if self._total is None or len(self._latest) <= min(self._width, 4):
            return self._seconds if self._total is None else 0.0
        return sorted(self._latest)[(len(self._latest) - 1) // 2] * (self._total - self._taken)

    def _next_results(self) -> list[Result]:
        chunk, future, pool = self._pending[0]
        if pool and (error := future.exception()):
            # What failed in a worker is done again here, where a true fault has its traceback.
            if isinstance(error, BrokenExecutor):
                log.warning("A worker process died, perhaps for lack of memory. Going on without.")
            pool.stop()
            lost, self._pending, self._pool, self._stays_here = self._pending, deque(), None, True
            for task in lost:
                self._pending += self._submitted(task.chunk) if task.pool else [task]
            return []
        done = future.result()
        self._pending.popleft()
        self._seconds += done.seconds
        self._latest.append(done.seconds / len(chunk))
        for record in done.records:
            if (logger := logging.getLogger(record.name)).isEnabledFor(record.levelno):
                logger.handle(record)
        return done.results

    def _abandon(self) -> None:
        """Work is left only after an error or Ctrl-C, and it may be hours of audio."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for _, future, pool in self._pending:
            if not pool:
                future.cancel()
            elif not future.done():
                pool.stop()


def _pays(seconds: float, cores: int) -> bool:
    return seconds / GAIN_OF_THREADS - seconds / cores > START_SECONDS
