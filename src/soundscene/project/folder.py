"""`project.json`: the project's format, and where its recordings are."""

import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from soundscene.audio import find_audio
from soundscene.datasets.project_files import PROJECT_FILE
from soundscene.errors import AudioError, DatasetError, UsageError
from soundscene.files import DESKTOP_FILES, PathLike, new_file, relative_path

FORMAT_VERSION = 1


class ProjectFile(BaseModel):
    format_version: int
    audio: list[str] = []  # files and folders, relative to the project so that both can be moved


def open_folder(folder: Path, audio: Sequence[PathLike]) -> list[str]:
    """Make the project, or add `audio` to it. Returns the absolute path of all that it names."""
    is_new = not (folder / PROJECT_FILE).exists()
    if is_new:
        _check_new(folder, audio)
    for path in audio:
        if not os.path.exists(path):
            raise AudioError(f"{path} does not exist. Check the path.")
    if is_new and not find_audio(audio).files:
        raise AudioError(f"There are no recordings in {', '.join(map(str, audio))}.")
    before = [] if is_new else _read(folder / PROJECT_FILE).audio
    given = (relative_path(_real(path), folder) for path in audio)
    if (named := list(dict.fromkeys([*before, *given]))) != before:
        content = ProjectFile(format_version=FORMAT_VERSION, audio=named).model_dump_json(indent=2)
        with new_file(folder / PROJECT_FILE, overwrite=True, durable=True) as draft:
            draft.write_text(content + "\n", encoding="utf-8")
    return [os.path.normpath(folder / path) for path in named]


def _real(path: PathLike) -> str:
    """A link to a file keeps its own name, which may hold the time."""
    parent, name = os.path.split(os.path.abspath(path))
    real = (
        os.path.realpath(path)
        if os.path.isdir(path)
        else os.path.join(os.path.realpath(parent), name)
    )
    if not real.isprintable():
        raise UsageError(f"{real!a} has characters that a project cannot store. Rename it.")
    return real


def _check_new(folder: Path, audio: Sequence[PathLike]) -> None:
    if folder.is_file():
        raise UsageError(f"{folder} is a file, not a project. Choose another name.")
    if not audio:
        raise UsageError(f"{folder} is not a project yet. Name the recordings to start it with.")
    if folder.is_dir() and any(path.name not in DESKTOP_FILES for path in folder.iterdir()):
        raise UsageError(f"{folder} holds other files, and is not a project. Name a new folder.")


def _read(path: Path) -> ProjectFile:
    try:
        project = ProjectFile.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise DatasetError(f"{path} cannot be understood ({cause}). Restore it.") from error
    if project.format_version > FORMAT_VERSION:
        raise DatasetError(
            f"{path.parent} has format {project.format_version}, and this soundscene reads up to "
            f"{FORMAT_VERSION}. Upgrade soundscene."
        )
    return project
