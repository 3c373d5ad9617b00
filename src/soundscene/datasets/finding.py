"""Find the table that lists a folder's clips, or its tables of corrections."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from soundscene.audio import find_audio, is_audio_name
from soundscene.datasets.project_files import TABLE_FILE, is_project
from soundscene.datasets.table import read_beginning
from soundscene.errors import DatasetError

# Where a folder's table lies: our own, and those of TUT, ESC-50, UrbanSound8K and FSD50K.
TABLES = (
    *("meta.csv", "meta.tsv", "meta.txt", "meta/esc50.csv", "esc50.csv"),
    *("metadata/UrbanSound8K.csv", "UrbanSound8K.csv", "FSD50K.ground_truth/dev.csv"),
)

_REVIEWED_HEADING = re.compile(r'(^|[\t;,|])[ "]*reviewed[ "]*([\t;,|\r]|$)', re.I | re.M)


def is_review_table(path: Path) -> bool:
    """Whether it has a column named reviewed, even if it cannot be read."""
    return bool(_REVIEWED_HEADING.search(read_beginning(path)))


def review_tables(folder: Path) -> list[Path]:
    """A project's labels; or else the tables, at any depth, that have a column named reviewed."""
    if is_project(folder):
        return [folder / TABLE_FILE]
    tables = (
        path for path in find_audio([folder]).others if path.suffix.lower() in (".csv", ".tsv")
    )
    return [path for path in tables if path.name[0] != "." and is_review_table(path)]


def find_table(folder: Path) -> Path | None:
    if own := _tables_in([folder]):
        return own[0]
    # Unzipping often leaves the dataset one level down, where it would pass for a class.
    subfolders = [path for path in folder.iterdir() if path.is_dir() and path.name[0] not in "._"]
    below = _tables_in(subfolders)
    if below and len(subfolders) > 1:
        raise DatasetError(f"{folder} holds datasets but is not one. Name {below[0].parent}.")
    return below[0] if below else None


def _tables_in(folders: Iterable[Path]) -> list[Path]:
    named = ((folder, name) for folder in sorted(folders) for name in TABLES)
    return [table for folder, name in named if (table := _table_at(folder, name))]


def _table_at(path: Path, name: str) -> Path | None:
    for part in name.casefold().split("/"):
        entries = sorted(os.listdir(path)) if path.is_dir() else []
        if not (spelled := next((entry for entry in entries if entry.casefold() == part), None)):
            return None
        path /= spelled
    # A meta.txt may as well hold notes.
    return path if path.suffix.lower() != ".txt" or _names_recordings(path) else None


def _names_recordings(path: Path) -> bool:
    firsts = re.findall(r'^"?([^\t,;"\n]+)"?[\t,;]', read_beginning(path), re.MULTILINE)
    return any(map(is_audio_name, firsts))
