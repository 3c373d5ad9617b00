"""The bytes of a file, or of a part of one, and a cache for what is computed from them."""

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import IO, TypeVar

Value = TypeVar("Value")

SCAN_BYTES = 2**18
LONGEST_MATCH_BYTES = 64


@dataclass(frozen=True)
class FileView:
    """Offsets count from `start`. `version` changes with the bytes, and is None without a path."""

    stream: IO[bytes]
    name: str
    size: int
    version: Hashable = None
    start: int = 0

    def read_at(self, offset: int, count: int) -> bytes:
        if offset >= self.size:
            return b""
        self.stream.seek(self.start + offset)
        return self.stream.read(min(count, self.size - offset))

    def part(self, start: int, stop: int) -> "FileView":
        return replace(self, start=self.start + start, size=max(min(stop, self.size) - start, 0))

    def find(self, pattern: re.Pattern[bytes], start: int = 0) -> Iterator[int]:
        """The offset of each match from `start` on."""
        for base in range(start, self.size, SCAN_BYTES):
            matches = pattern.finditer(self.read_at(base, SCAN_BYTES + LONGEST_MATCH_BYTES))
            yield from (base + match.start() for match in matches if match.start() < SCAN_BYTES)


def cached_per_file(
    files: int,
) -> Callable[[Callable[[FileView], Value]], Callable[[FileView], Value]]:
    """Keep a function's results for the last `files` files, while their bytes stay the same."""

    def decorate(compute: Callable[[FileView], Value]) -> Callable[[FileView], Value]:
        @lru_cache(files)
        def slot(*version: Hashable) -> list[Value]:
            return []

        def cached(file: FileView) -> Value:
            known = [] if file.version is None else slot(file.version, file.start, file.size)
            if not known:
                known.append(compute(file))
            return known[0]

        return cached

    return decorate
