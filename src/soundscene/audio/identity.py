"""Open a recording's bytes, and remember what was learned from them while they stay the same."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import BinaryIO, TypeVar

import xxhash

from soundscene.errors import AudioError
from soundscene.files import PathLike

Learned = TypeVar("Learned")


def name_of(path: PathLike) -> str:
    """The path as it can stand in a message of one line."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in os.fspath(path))


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Report what the system refuses as a failure to read `path`."""
    try:
        yield
    except FileNotFoundError as error:
        raise AudioError(f"{name_of(path)} does not exist. Check the path.") from error
    except OSError as error:
        raise AudioError(
            f"{name_of(path)} cannot be read: {error.strerror or error}. "
            "Check the path, its permissions and its drive."
        ) from error


def open_bytes(path: PathLike) -> BinaryIO:
    with reading(path):
        mode = os.stat(path).st_mode
        if stat.S_ISDIR(mode):
            os.scandir(path).close()
            raise AudioError(f"{name_of(path)} is a folder. Name a recording in it.")
        if not stat.S_ISREG(mode):  # Opening a pipe would wait for ever.
            raise AudioError(f"{name_of(path)} is a pipe or a device. Save the audio to a file.")
        return open(path, "rb")


def read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def size_of(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def remembered(
    files: int,
) -> Callable[[Callable[[BinaryIO], Learned]], Callable[[BinaryIO], Learned]]:
    """Keep a function's results for the last `files` files, by path, size and time of change."""

    def decorate(learn: Callable[[BinaryIO], Learned]) -> Callable[[BinaryIO], Learned]:
        @lru_cache(files)
        def slot(*version: object) -> list[Learned]:
            return []

        def recall(file: BinaryIO) -> Learned:
            now = os.fstat(file.fileno())
            path = os.path.abspath(file.name)
            known = slot(path, now.st_size, now.st_mtime_ns, now.st_ctime_ns)
            if not known:
                known.append(learn(file))
            return known[0]

        return recall

    return decorate


def file_digest(path: PathLike) -> str:
    """The XXH3 128-bit hash of the file's bytes, in hexadecimal."""
    with open_bytes(path) as file, reading(path):
        return _digest(file)


@remembered(files=2**18)
def _digest(file: BinaryIO) -> str:
    digest = xxhash.xxh3_128()
    while chunk := file.read(2**18):
        digest.update(chunk)
    return digest.hexdigest()
