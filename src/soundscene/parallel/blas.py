"""Keep BLAS to one thread while ours take the cores."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)  # Finding them takes milliseconds.
_lock = threading.RLock()  # The garbage collector may end one map while another begins.
_limit = ExitStack()
_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it is lifted by whichever map ends last."""
    global _users
    try:
        with _lock:
            _users += 1
            if _users == 1:
                _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
