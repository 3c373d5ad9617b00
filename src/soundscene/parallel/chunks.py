"""Items travel to other processes in chunks, so that small ones are worth sending."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")

PATIENCE_SECONDS = 0.02


class Done(NamedTuple):
    results: list[Any]
    seconds: float  # of processor time
    records: tuple[logging.LogRecord, ...] = ()


class Supply(Iterator[Item]):
    """Ends at an error and keeps it, so that the items before it still get their results."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._items = iter(items)
        self._error: Exception | None = None

    def __next__(self) -> Item:
        try:
            return next(self._items)
        except StopIteration:
            raise
        except Exception as error:
            self._items, self._error = iter(()), error
            raise StopIteration from None

    def raise_error(self) -> None:
        if self._error is not None:
            raise self._error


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
