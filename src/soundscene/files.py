"""Write files and folders so that they appear whole or not at all, and replace nothing unasked."""

import io
import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from soundscene.errors import SoundsceneError, UsageError

PathLike = str | os.PathLike[str]

DESKTOP_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


def refuse_existing(path: PathLike, *, overwrite: bool) -> None:
    """Raise if writing to `path` would replace something. An empty folder is nothing."""
    path = Path(path)
    if overwrite or not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    raise UsageError(f"{path} already exists. Choose another name, or pass --overwrite.")


def refuse_foreign(folder: PathLike, own_names: str, kind: str) -> None:
    """Raise unless every file in `folder` is one that we write, by the pattern `own_names`.

    Replacing a folder deletes all that is in it, and --overwrite does not ask for that much.
    """
    folder = Path(folder)
    if Path.cwd().is_relative_to(folder.resolve()):
        raise UsageError(f"{folder} is, or holds, the working folder. Name a new folder inside it.")
    if folder.is_file():
        raise UsageError(f"{folder} is a file, not {kind}. Choose another name.")
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if not (path.is_dir() or path.name in DESKTOP_FILES or re.fullmatch(own_names, name)):
            raise UsageError(
                f"{folder} already exists and holds {name}, which is no part of {kind}. "
                "Choose another name, or move that out."
            )


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Report a full disk or a read-only folder as a failure to write `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SoundsceneError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def new_file(path: PathLike, *, overwrite: bool = False, durable: bool = False) -> Iterator[Path]:
    """Yield a draft path to write; it takes the place of `path` when the block ends well.

    A `durable` one is on the disk by then, so that a power cut cannot leave an empty file.
    """
    refuse_existing(path, overwrite=overwrite)
    target = Path(path).resolve()
    draft = _beside(target, "draft")
    with writing(path):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            if durable:
                with draft.open("rb+") as file:
                    os.fsync(file.fileno())
            refuse_existing(path, overwrite=overwrite)
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()


@contextmanager
def new_folder(path: PathLike, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a draft folder to fill; it takes the place of `path` when the block ends well."""
    refuse_existing(path, overwrite=overwrite)
    target = Path(path).resolve()
    draft, old = _beside(target, "draft"), _beside(target, "replaced")
    with writing(path):
        try:
            draft.mkdir(parents=True)
            yield draft
            refuse_existing(path, overwrite=overwrite)
            if target.exists():
                target.rename(old)
            draft.rename(target)
            shutil.rmtree(old, ignore_errors=True)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def growing_file(path: PathLike | None, *, overwrite: bool = False) -> Iterator[TextIO]:
    """Text that is written line by line, so a kill keeps what was done. None is standard output."""
    if path is None:
        with writing("standard output"):
            yield sys.stdout
        return
    refuse_existing(path, overwrite=overwrite)
    with writing(path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        raw = _Growing(path, "w" if overwrite else "x")
        with io.TextIOWrapper(
            io.BufferedWriter(raw), "utf-8", "backslashreplace", newline="", line_buffering=True
        ) as file:
            yield file


def stamp(path: PathLike) -> list[int]:
    """What changes whenever a file does; empty where there is none."""
    try:
        found = os.stat(path)
    except OSError:
        return []
    return [found.st_size, found.st_mtime_ns, found.st_ctime_ns]


def numbered_names(path: Path) -> Iterator[Path]:
    """`path`, and then names to use if it is taken: walk-2.html, walk-3.html, ..."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


def relative_path(path: PathLike, folder: PathLike) -> str:
    """With forward slashes: from `folder`, or in full where that is on another drive."""
    try:
        return os.path.relpath(path, folder).replace(os.sep, "/")
    except ValueError:
        return os.path.abspath(path).replace(os.sep, "/")


def below_one_folder(files: Sequence[str]) -> tuple[str, list[str]]:
    """The folder that holds all the files, and their paths from it.

    Files on several drives have none. Their paths then begin with the drive, as in D/walk.wav.
    """
    paths = [os.path.abspath(file) for file in files]
    try:
        root = os.path.commonpath([os.path.dirname(path) for path in paths])
    except ValueError:
        return "", [path.replace(":", "", 1).replace(os.sep, "/").lstrip("/") for path in paths]
    return root, [relative_path(path, root) for path in paths]


class _Growing(io.FileIO):
    """Stops when someone else has saved the file: writing on would spoil their work, or be lost."""

    def write(self, data: Any) -> int:
        with suppress(FileNotFoundError):
            now, own = os.stat(self.name), os.fstat(self.fileno())
            if stat.S_ISREG(own.st_mode) and (now.st_ino, now.st_size) != (own.st_ino, self.tell()):
                raise SoundsceneError(
                    f"{self.name} was changed by another program while it was being written, and "
                    "is left as that saved it. Run the command again with another --out."
                )
        return super().write(data)


def _beside(path: Path, role: str) -> Path:
    # In the same folder, because a rename is atomic only within one file system.
    return path.with_name(f".{path.name[:100]}.{role}-{secrets.token_hex(4)}")
