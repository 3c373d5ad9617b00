"""Progress and time left: a bar on a terminal, a log line now and then elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 20

Advance = Callable[..., None]


@contextmanager
def progress(
    description: str, total: float, *, done: float = 0, shown: bool = True
) -> Iterator[Advance]:
    """Yield `advance(amount=1, note="")`, to be called as the work gets done."""
    if not (shown and log.isEnabledFor(logging.INFO)):
        yield lambda amount=1, note="": None
        return
    show = _bar if sys.stderr.isatty() else _lines
    yield from show(description, total, done)


def _bar(description: str, total: float, done: float) -> Iterator[Advance]:
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left  {task.fields[note]}", markup=False),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total, completed=int(done), note="")
        yield lambda amount=1, note="": bar.update(task, advance=amount, note=note)


def _lines(description: str, total: float, done: float) -> Iterator[Advance]:
    began = shown = time.monotonic()
    done_before = done

    def advance(amount: float = 1, note: str = "") -> None:
        nonlocal done, shown
        done += amount
        now = time.monotonic()
        if now - shown >= SECONDS_BETWEEN_LINES and done_before < done < total:
            shown = now
            left = timedelta(seconds=round((now - began) * (total - done) / (done - done_before)))
            log.info("%s: %.0f%%, %s left  %s", description, 100 * done / total, left, note)

    yield advance
