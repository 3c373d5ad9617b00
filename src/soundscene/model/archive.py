"""Read a file of a zipped model folder. Nothing is extracted."""

import os
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from soundscene.errors import ModelError

MAX_BYTES = 2**31  # No ONNX graph is larger.


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and os.path.isfile(path)


def read_archived(path: Path, name: str, *, beside: str) -> bytes:
    """`name` from the archive's one folder, at any depth, that holds a file called `beside`."""
    try:
        with zipfile.ZipFile(path) as archive:
            # Windows PowerShell writes backslashes.
            entries = {PurePosixPath(e.filename.replace("\\", "/")): e for e in archive.infolist()}
            folders = [entry.parent for entry in entries if entry.name == beside]
            if len(folders) != 1:
                found = f"{len(folders)} models" if folders else f"no {beside}"
                raise ModelError(f"{path} holds {found}. Zip one model folder.")
            if not (entry := entries.get(folders[0] / name)):
                raise ModelError(f"{path} lacks {name}. Zip the whole model folder.")
            if entry.file_size > MAX_BYTES:
                raise ModelError(f"{path} is refused: {name} is larger than any model's file.")
            return archive.read(entry)
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror or error}.") from error
    # A password or an unknown compression is a RuntimeError.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ModelError(
            f"Cannot unzip {path} ({error}). Copy it again, or unzip it and give the folder."
        ) from error
