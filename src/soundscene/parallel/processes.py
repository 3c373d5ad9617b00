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
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from queue import SimpleQueue
from typing import Any

from soundscene.parallel.chunks import Done, run_chunk

IDLE_SECONDS = 10
LARGEST_PARCEL_BYTES = 2**20
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Without this, a new Python would import any `random.py` that lies among the recordings.
SAFE_PATH = {"PYTHONSAFEPATH": "1"}

_lock = threading.Lock()
_pool: "Pool | None" = None
_allowed = True
_records: SimpleQueue[logging.LogRecord] = SimpleQueue()  # in a worker: what it has logged


class Pool:
    def __init__(self, size: int) -> None:
        from loky import ProcessPoolExecutor

        self._setting, self._used = _setting(size), time.monotonic()
        with ExitStack() as stack:
            stack.enter_context(_safe_path())
            self._executor = ProcessPoolExecutor(
                size,
                timeout=IDLE_SECONDS,
                initializer=_begin,
                initargs=(os.getpid(),),
                env=ONE_THREAD | SAFE_PATH,
            )
            stack.enter_context(_deaf_to_ctrl_c())
            self._executor.submit(int)

    def submit(self, function: bytes, chunk: bytes) -> Future[Done]:
        self._used = time.monotonic()
        return self._executor.submit(_work, function, chunk)

    def fits(self, size: int) -> bool:
        return time.monotonic() - self._used < IDLE_SECONDS and self._setting == _setting(size)

    def stop(self) -> None:
        self._used = -IDLE_SECONDS
        self._executor.shutdown(kill_workers=True)


def running_pool(size: int, *, start: bool = False) -> Pool | None:
    """None also where no process can be started, as in a daemon or without semaphores."""
    global _pool
    with _lock:
        if _allowed and _pool and _pool.fits(size):
            return _pool
        if _allowed and start:
            with suppress(OSError, AssertionError, RuntimeError):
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
    return size, os.getpid(), os.getcwd(), dict(os.environ)


@contextmanager
def _safe_path() -> Iterator[None]:
    added = SAFE_PATH.keys() - os.environ.keys()
    os.environ.update({name: SAFE_PATH[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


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
