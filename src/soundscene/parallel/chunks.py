"""Items travel to other processes in chunks, so that small ones are worth sending."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")

PATIENCE_SECONDS = 0.02


class Done(NamedTuple):
    results: list[Any]
    seconds: float  # of processor time
    records: tuple[logging.LogRecord, ...] = ()


def take_chunk(items: Iterator[Item], size: int) -> list[Item]:
    """Up to `size` items. Those that come slowly do not wait for each other."""
    chunk, deadline = [], time.monotonic() + PATIENCE_SECONDS
    for item in items:
        chunk.append(item)
        if len(chunk) >= size or time.monotonic() > deadline:
            break
    return chunk


def run_chunk(function: Callable[[Item], Any], chunk: Sequence[Item]) -> Done:
    began = time.thread_time()
    return Done([function(item) for item in chunk], time.thread_time() - began)
