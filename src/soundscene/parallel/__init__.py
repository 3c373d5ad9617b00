"""The one executor: threads at first, worker processes where they pay, or a Dask cluster."""

from soundscene.parallel.processes import keep_in_this_process, stop_processes
from soundscene.parallel.workers import ONE_CORE, Workers, ordered_map, thread_count

__all__ = [
    "ONE_CORE",
    "Workers",
    "keep_in_this_process",
    "ordered_map",
    "stop_processes",
    "thread_count",
]
