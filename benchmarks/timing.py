"""Time several ways of doing one thing side by side."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    """The median and the quartiles of some runs, in seconds."""

    median: float
    low: float
    high: float

    def __str__(self) -> str:
        scale, unit = (1, "s") if self.median >= 1 else (1000, "ms")
        median, low, high = (scale * value for value in (self.median, self.low, self.high))
        return f"{median:.2f} {unit} ({low:.2f}–{high:.2f})"


def side_by_side(
    contenders: Mapping[str, Callable[[], object]],
    *,
    runs: int = 9,
    pause: float = 0.0,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, Timing]:
    """Time each contender `runs` times (at least 2), after one run to warm up.

    They take turns, so that a change in the machine's load falls on all alike. A `pause` before
    each turn lets the last one's idle threads stop spinning.
    """
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(runs + 1):
        for name, work in contenders.items():
            time.sleep(pause)
            before = clock()
            work()
            seconds[name].append(clock() - before)
    return {name: _summary(times[1:]) for name, times in seconds.items()}


def table_row(work: str, baseline: Timing, ours: Timing) -> str:
    """A row of a Markdown table: the work, both timings, and the ratio of their medians."""
    return f"| {work} | {baseline} | {ours} | {baseline.median / ours.median:.1f}× |"


def _summary(seconds: list[float]) -> Timing:
    low, median, high = statistics.quantiles(seconds, n=4, method="inclusive")
    return Timing(median, low, high)
