"""The recordings that a table names, whether or not it has labels for them."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from soundscene.datasets.clip_table import COLUMNS
from soundscene.datasets.file_column import file_names, read_file_list
from soundscene.datasets.frames import Frame, frames_apart, read_frame
from soundscene.datasets.paths import absolute_paths
from soundscene.datasets.table import Table
from soundscene.errors import DatasetError
from soundscene.files import PathLike, relative_path

log = logging.getLogger(__name__)

TABLE_ENDINGS = (".csv", ".tsv", ".txt")
_COLUMNS = {role: COLUMNS[role] for role in ("file", "start")}


def with_listed_files(audio: PathLike | Frame | Iterable[PathLike | Frame]) -> list[PathLike]:
    """The paths, with the files that each table or DataFrame names in its place."""
    paths, frames = frames_apart(audio)
    files: list[PathLike] = []
    for path in paths:
        try:
            files += _of_table(Path(path)) if _is_table(path) else [path]
        except DatasetError as error:
            if len(paths) == 1:
                raise
            # A wildcard may have taken in a file of notes. It fails alone, like any other.
            log.warning("%s", error)
            files.append(path)
    for frame in frames:
        files += _files(read_frame(frame, _COLUMNS, required=["file"]), Path())
    return files


def _is_table(path: object) -> bool:
    if not isinstance(path, str | os.PathLike):
        return False
    return Path(path).suffix.lower() in TABLE_ENDINGS and os.path.isfile(path)


def _of_table(path: Path) -> list[str]:
    return _files(read_file_list(path, _COLUMNS), path.parent)


def _files(table: Table, folder: Path) -> list[str]:
    """Each once. They are relative to the working folder, if `folder` and their names are."""
    if not table.rows:
        raise DatasetError(f"{table.path} has a header but no rows.")
    if any(table.cells("start")):
        log.warning("%s has spans, but whole files are taken. `evaluate` scores spans.", table.path)
    names, root = file_names(table), folder.resolve()
    paths = dict(zip(absolute_paths(names, root), names, strict=True))
    return [
        path if os.path.isabs(name) else _from(folder, root, path) for path, name in paths.items()
    ]


def _from(folder: Path, root: Path, path: str) -> str:
    """`path` by way of `folder`, as the user spelled that, unless a link leads elsewhere."""
    spelled = os.path.normpath(folder / relative_path(path, root))
    return spelled if os.path.realpath(spelled) == os.path.realpath(path) else path
