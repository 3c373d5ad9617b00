"""Open a recording's bytes, wherever they are held, and name them."""

import io
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO

import xxhash

from soundscene.audio.file_view import SCAN_BYTES, FileView, cached_per_file
from soundscene.errors import AudioError
from soundscene.files import PathLike

File = PathLike | bytes | bytearray | memoryview | IO[bytes]

UNNAMED = "The file"
IN_MEMORY_BYTES = 2**26


def name_of(path: PathLike) -> str:
    """The path as it can stand in a message of one line."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in os.fspath(path))


def is_file(source: object) -> bool:
    """Whether this is a path, a file's bytes or a file object, rather than samples."""
    if isinstance(source, memoryview):
        return source.format == "B"
    return isinstance(source, str | os.PathLike | bytes | bytearray) or hasattr(source, "read")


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


@contextmanager
def open_file(file: File) -> Iterator[FileView]:
    if isinstance(file, str | os.PathLike):
        with _open_path(file) as stream:
            now = os.fstat(stream.fileno())
            version = os.path.abspath(file), now.st_mtime_ns, now.st_ctime_ns
            yield FileView(stream, name_of(file), now.st_size, version)
    elif isinstance(file, bytes | bytearray | memoryview):
        content = bytes(file)
        yield FileView(io.BytesIO(content), UNNAMED, len(content))
    else:
        path = getattr(file, "name", None)
        name = name_of(path) if isinstance(path, str | os.PathLike) else UNNAMED
        # Decoders seek all the time, which a download cannot and a zipped file does slowly.
        with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as copy:
            _copy(file, copy, name)
            yield FileView(copy, name, copy.tell())


def file_digest(path: PathLike) -> str:
    """The XXH3 128-bit hash of the file's bytes, in hexadecimal."""
    with open_file(path) as file, reading(path):
        return _digest(file)


def _open_path(path: PathLike) -> BinaryIO:
    with reading(path):
        mode = os.stat(path).st_mode
        if stat.S_ISDIR(mode):
            os.scandir(path).close()
            raise AudioError(f"{name_of(path)} is a folder. Name a recording in it.")
        if not stat.S_ISREG(mode):  # Opening a pipe would wait for ever.
            raise AudioError(f"{name_of(path)} is a pipe or a device. Save the audio to a file.")
        return open(path, "rb")


def _copy(file: IO[bytes], copy: IO[bytes], name: str) -> None:
    """All of a file that can seek, which is left where it stood; the rest of any other."""
    if getattr(file, "closed", False) or isinstance(file, io.TextIOBase):
        raise AudioError(f"{name} is not open for reading bytes. Open it with mode 'rb'.")
    with reading(name):
        position = file.tell() if getattr(file, "seekable", bool)() else None
        if position is not None:
            file.seek(0)
        shutil.copyfileobj(file, copy)
        if position is not None:
            file.seek(position)


@cached_per_file(files=2**18)
def _digest(file: FileView) -> str:
    digest = xxhash.xxh3_128()
    for offset in range(0, file.size, SCAN_BYTES):
        digest.update(file.read_at(offset, SCAN_BYTES))
    return digest.hexdigest()
