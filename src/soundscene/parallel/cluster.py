"""Connect to a Dask cluster."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

from soundscene.errors import SoundsceneError, UsageError

log = logging.getLogger(__name__)

CONNECT_SECONDS = 10


@contextmanager
def cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """Its executor, and how many tasks it runs at once."""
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
