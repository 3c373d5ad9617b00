"""This machine's worker processes. They are kept between maps, and leave when they are idle.

loky starts them without running the main script again, so that needs no `__main__` guard.
"""

import gc
import logging
import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from queue import SimpleQueue
from typing import Any

from soundscene.parallel.chunks import Done, run_chunk

IDLE_SECONDS = 10
LARGEST_PARCEL_BYTES = 2**20
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Without this, a new Python would import any `random.py` that lies among the recordings.
SAFE_PATH = {"PYTHONSAFEPATH": "1"}
# After a kill, a tracker removes the pool's semaphores, and would call them leaked.
QUIET_TRACKER = {"PYTHONWARNINGS": "ignore:resource_tracker"}
# loky replaces workers that were idle or grew, and ours have no children for it to look for.
NO_NEWS = "A worker stopped while|A worker was restarted|Failed to kill subprocesses"

_lock = threading.Lock()
_pool: "Pool | None" = None
_allowed = True
_records: SimpleQueue[logging.LogRecord] = SimpleQueue()  # in a worker: what it has logged


class Pool:
    def __init__(self, size: int) -> None:
        from multiprocessing import resource_tracker

        from loky import ProcessPoolExecutor

        self._setting, self._used = _setting(size), time.monotonic()
        warnings.filterwarnings("ignore", NO_NEWS, module="loky")
        with _environment(SAFE_PATH | QUIET_TRACKER):
            self._executor = ProcessPoolExecutor(
                size,
                timeout=IDLE_SECONDS,
                initializer=_begin,
                initargs=(os.getpid(),),
                env=ONE_THREAD | SAFE_PATH,
            )
            if os.name == "posix":
                resource_tracker.ensure_running()  # Starting it unblocks Ctrl-C, so it comes first.
        with _deaf_to_ctrl_c():
            self._executor.submit(int)
        _watch_this_process()

    def submit(self, function: bytes, chunk: bytes) -> Future[Done]:
        self._used = time.monotonic()
        with _deaf_to_ctrl_c():  # Workers that have left are started again.
            return self._executor.submit(_work, function, chunk)

    def fits(self, size: int) -> bool:
        return time.monotonic() - self._used < IDLE_SECONDS and self._setting == _setting(size)

    def stop(self) -> None:
        self._used = -IDLE_SECONDS
        self._executor.shutdown(kill_workers=True)


def running_pool(size: int, *, start: bool = False) -> Pool | None:
    """None also where none can start: in a daemon or a deleted folder, or without semaphores."""
    global _pool
    with _lock, suppress(OSError, AssertionError, RuntimeError):
        if _allowed and _pool and _pool.fits(size):
            return _pool
        if _allowed and start:
            _pool = Pool(size)
            return _pool
    return None


def stop_processes() -> None:
    if _pool:
        _pool.stop()


def keep_in_this_process() -> None:
    """From now on. Each worker would take a context of its own on a GPU."""
    global _allowed
    _allowed = False


def parcel(thing: object) -> bytes | None:
    """Pickled; None if that fails, or if it is large or holds arrays, which threads just share."""
    import cloudpickle

    arrays: list[pickle.PickleBuffer] = []
    try:
        content = cloudpickle.dumps(thing, 5, arrays.append)
    except Exception:  # An object's own `__reduce__` may raise anything.
        return None
    return None if arrays or len(content) > LARGEST_PARCEL_BYTES else content


def _setting(size: int) -> object:
    """What workers inherit. Those of another working folder would read other files."""
    return size, os.getcwd(), dict(os.environ)


@cache
def _watch_this_process() -> None:
    # Not `atexit`, which runs only after loky has waited for results that nobody will take.
    threading._register_atexit(stop_processes)  # type: ignore[attr-defined]
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_disown)


def _disown() -> None:
    """A forked child must not use its parent's workers, stop them or wait for them."""
    from multiprocessing import process

    global _lock, _pool
    _lock, _pool = threading.Lock(), None
    process._children.clear()  # type: ignore[attr-defined]


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A new process inherits this, and so prints no traceback if Ctrl-C comes while it starts."""
    mask = getattr(signal, "pthread_sigmask", None)
    before = mask(signal.SIG_BLOCK, {signal.SIGINT}) if mask else set()
    try:
        yield
    finally:
        if mask:
            mask(signal.SIG_SETMASK, before)


def _begin(parent: int) -> None:
    from logging.handlers import QueueHandler

    def leave_with_parent() -> None:
        while os.getppid() == first_parent:
            time.sleep(0.2)
        os._exit(1)

    # On Windows a launcher stands between the two.
    first_parent = parent if os.name == "posix" else os.getppid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()
    logger = logging.getLogger("soundscene")
    logger.addHandler(QueueHandler(_records))
    logger.setLevel(logging.INFO)


def _work(function: bytes, chunk: bytes) -> Done:
    done = run_chunk(_unpacked(function), pickle.loads(chunk))
    return done._replace(records=tuple(_records.get() for _ in range(_records.qsize())))


@lru_cache(maxsize=2)
def _unpacked(function: bytes) -> Callable[[Any], Any]:
    unpacked = pickle.loads(function)
    gc.freeze()  # loky collects garbage every second, and need not look through the modules.
    return unpacked
