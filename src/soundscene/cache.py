"""The cache on disk, for whatever can be made again: planes, vectors and converted encoders.

Every entry ends in a checksum, and a missing or damaged one is simply made again. So the cache
can be shared between runs, emptied at any time, or be out of space, and results stay the same.
"""

import functools
import logging
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import isfinite
from pathlib import Path

from platformdirs import user_cache_path
from xxhash import xxh3_128_hexdigest

from soundscene.checksums import verified, with_checksum
from soundscene.errors import SoundsceneError, UsageError
from soundscene.files import new_file

log = logging.getLogger(__name__)

VERSION = 2  # goes up whenever the same audio and settings would give other contents
DEFAULT_LIMIT_GB = 20


def cache_key(*parts: object) -> str:
    return xxh3_128_hexdigest(repr((VERSION, *parts)).encode())


def cache_root() -> Path:
    return Path(os.environ.get("SOUNDSCENE_CACHE") or user_cache_path("soundscene")).absolute()


class Cache:
    def __init__(self) -> None:
        self.folder = cache_root() / "features"
        limit = os.environ.get("SOUNDSCENE_CACHE_GB", DEFAULT_LIMIT_GB)
        try:
            self.limit_bytes = float(limit) * 1e9
        except ValueError:
            self.limit_bytes = -1
        if not (isfinite(self.limit_bytes) and self.limit_bytes >= 0):
            raise UsageError(f"SOUNDSCENE_CACHE_GB must be a number of gigabytes, not {limit}.")

    def touch(self, key: str) -> bool:
        """Mark an entry as used now. False if there is none."""
        try:
            os.utime(self._path(key))
        except OSError:
            return os.path.exists(self._path(key))
        return True

    def get(self, key: str) -> memoryview | None:
        try:
            with open(self._path(key), "rb", buffering=0) as file:
                entry = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except (OSError, ValueError):
            return None
        return verified(entry, key)

    def put(self, key: str, content: bytes) -> None:
        try:
            with new_file(self._path(key), overwrite=True) as draft:
                draft.write_bytes(with_checksum(content, key))
        except SoundsceneError:
            _warn_once(self.folder)

    @contextmanager
    def trimmed_after(self) -> Iterator[None]:
        try:
            yield
        finally:
            self.trim()

    def trim(self) -> None:
        """Drop the entries that were used longest ago, until the rest fit the limit."""
        excess = sum(size for _, size, _ in self._entries()) - self.limit_bytes
        for _, size, name in sorted(self._entries()) if excess > 0 else ():
            with suppress(OSError):
                os.unlink(name)
            if (excess := excess - size) <= 0:
                break

    def _entries(self) -> Iterator[tuple[float, int, str]]:
        for folder in self.folder.glob("??/"):
            with suppress(OSError), os.scandir(folder) as entries:  # Another run may be trimming.
                for entry in entries:
                    if ".entry" in entry.name:
                        status = entry.stat()
                        yield status.st_mtime, status.st_size, entry.path

    def _path(self, key: str) -> str:
        return f"{self.folder}{os.sep}{key[:2]}{os.sep}{key}.entry"


@functools.cache
def _warn_once(folder: Path) -> None:
    log.warning(
        "Cannot write to the feature cache in %s, so training may be slower. "
        "Set SOUNDSCENE_CACHE to a folder with room.",
        folder,
    )
