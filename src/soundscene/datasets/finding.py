"""Find the table that lists a folder's clips."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from soundscene.audio import is_audio_name
from soundscene.datasets.table import read_beginning
from soundscene.errors import DatasetError

# Where a folder's table lies: our own, and those of TUT, ESC-50, UrbanSound8K and FSD50K.
TABLES = (
    *("meta.csv", "meta.tsv", "meta.txt", "meta/esc50.csv", "esc50.csv"),
    *("metadata/UrbanSound8K.csv", "UrbanSound8K.csv", "FSD50K.ground_truth/dev.csv"),
)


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
