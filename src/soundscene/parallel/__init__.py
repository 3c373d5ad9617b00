"""The one executor: threads at first, worker processes where they pay, or a Dask cluster."""

from soundscene.parallel.processes import keep_in_this_process, stop_processes
from soundscene.parallel.workers import ALL_CORES, ONE_CORE, Workers, thread_count

__all__ = [
    "ALL_CORES",
    "ONE_CORE",
    "Workers",
    "keep_in_this_process",
    "stop_processes",
    "thread_count",
]
